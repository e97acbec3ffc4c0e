"""What a joint's name suggests. Exporters disagree about names, so these only break ties."""

import re
import unicodedata
from functools import lru_cache

_WORDS = {
    "leg": r"leg|thigh|femur|knee|shin|calf|tibia|foot|ankle|足|ひざ|膝",
    "arm": r"arm(?!ature)|shoulder|shldr|humerus|elbow|radius|hand|wrist|腕|ひじ|肘|手",
    "bend": r"knee|shin|calf|tibia|lo(w|wer)? ?leg|elbow|(fore|lo|low|lower) ?arm|radius|ひざ|膝|ひじ|肘",
    "end": r"foot|ankle|wrist|hand( [lr])?$|足首|手首",
    "toe": r"toe|ball|つま先",
    "neck": r"neck|(?<![手足])首",
    "head": r"\bhead\b|頭",
    "twist": r"twist|roll|捩",
    "marker": r"\b(end|nub|top|tip|site)\b|先$",
    "helper": r"\b(ik|mch|vis|pole|target|ctrl|heel|prop|weapon|hair|skirt|wing|tail|cape)\b|髪|スカート",
    "left": r"left|\b(l|lf|lft|links|gauche)\b|\bl(femur|tibia|foot|humerus|radius|hand|thigh|shin)|左",
    "right": r"right|\b(r|rt|rgt|rechts|droite?)\b|\br(femur|tibia|foot|humerus|radius|hand|thigh|shin)|右",
}
_WORD_BREAK = re.compile(r"[\W_\d]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


@lru_cache(maxsize=32)
def hints(names: tuple[str, ...]) -> tuple[frozenset[str], ...]:
    """For each name, the kinds of joint that it suggests: "leg", "bend", "twist", "left" and so on."""
    split = [_WORD_BREAK.sub(" ", unicodedata.normalize("NFKC", name)).lower().split() for name in names]
    # A word that nearly every joint has is a namespace, and may well be "Armature" or "LeftPlayer".
    namespace = {word for word in split[len(split) // 2] if sum(word in w for w in split) > 0.8 * len(split)}
    phrases = [" ".join(word for word in words if word not in namespace) for words in split]
    return tuple(
        frozenset(kind for kind, pattern in _WORDS.items() if re.search(pattern, phrase))
        for phrase in phrases
    )
