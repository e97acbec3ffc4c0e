"""Which of a skeleton's joints plays each of the 21 parts of the book's rig."""

from dataclasses import dataclass

import numpy as np

from locolib.errors import InputError
from locolib.motion.clip import Clip
from locolib.motion.hints import hints
from locolib.motion.limbs import Limb, find_limbs
from locolib.motion.mapping import PartMapping, read_mapping
from locolib.motion.rig import LEGS, NAMES, RIG, joints
from locolib.motion.survey import Survey, direction

_LEG_PARTS = ("UpperLeg", "LowerLeg", "Foot")
_ARM_PARTS = ("UpperArm", "LowerArm", "Hand")
_LIMB_PARTS = joints(*_LEG_PARTS, *_ARM_PARTS)


@dataclass(frozen=True)
class Roles:
    """For each part in `rig.NAMES`, the index of the joint that plays it, or -1. Ask as `roles["Foot_L"]`."""

    joints: tuple[int, ...]

    def __getitem__(self, part: str) -> int:
        return self.joints[NAMES.index(part)]

    def of(self, *parts: str) -> list[int]:
        """Several joints. A part with no side, such as "Foot", gives the left one and then the right."""
        return [self.joints[part] for part in joints(*parts)]

    @property
    def legs(self) -> list[list[int]]:
        """Each leg's hip, knee, ankle and toe, with the ankle again where there is no toe."""
        legs = [[self.joints[part] for part in leg] for leg in LEGS]
        return [[hip, knee, ankle, max(ankle, toe)] for hip, knee, ankle, toe in legs]

    def leg_length(self, survey: Survey) -> float:
        """Hip to knee to ankle, in the surveyed clip's units."""
        return sum(survey.distance(a, b) + survey.distance(b, c) for a, b, c, _ in self.legs) / 2


def find_roles(clip: Clip, mapping: PartMapping | None = None) -> Roles:
    """The parts of a humanoid in any units, axes and pose. Anything else is refused with the reason."""
    if mapping is None and clip.skeleton.roles is not None:
        return Roles(clip.skeleton.roles)
    return surveyed_roles(Survey(clip), mapping)


def surveyed_roles(survey: Survey, mapping: PartMapping | None = None) -> Roles:
    """`find_roles`, for a caller that has the survey already."""
    skeleton = survey.skeleton
    if mapping is None and skeleton.roles is not None:
        return Roles(skeleton.roles)
    if mapping is None and skeleton is RIG:
        return Roles(tuple(range(len(RIG))))
    given = {} if mapping is None else read_mapping(mapping, skeleton)
    found = {} if given.keys() >= set(_LIMB_PARTS) else _sided_limbs(survey, given)
    found |= given
    legs, arms = (
        [Limb(*(found[part] for part in joints(*parts)[side::2])) for side in (0, 1)]
        for parts in (_LEG_PARTS, _ARM_PARTS)
    )
    _check_limbs(survey, legs + arms)
    leg_length = survey.distance(*legs[0][:2]) + survey.distance(*legs[0][1:])
    others = _spine_and_head(survey, legs, arms, leg_length)
    for side, leg, arm in zip("LR", legs, arms, strict=True):
        others[f"Toes_{side}"] = _toe(survey, leg)
        others[f"Shoulder_{side}"] = _collar(survey, arm, survey.fork(arms[0].top, arms[1].top), leg_length)
    # A joint that the user has given one part is not also guessed to play another.
    others = {
        name: joint
        for name, joint in others.items()
        if joint not in given.values() or name in ("Hips", "Chest")
    }
    played = tuple(found.get(part, others.get(name, -1)) for part, name in enumerate(NAMES))
    for joint in given.values():
        if joint >= 0 and played.count(joint) > 1 and joint != played[0]:
            raise InputError(f"The mapping leaves the joint {skeleton.names[joint]!r} with two parts.")
    for foot, toes in zip(joints("Foot"), joints("Toes"), strict=True):
        if played[toes] >= 0 and not survey.carries(played[foot], played[toes]):
            raise InputError(
                f"The mapping gives {NAMES[toes]} a joint that does not hang from {NAMES[foot]}."
            )
    return Roles(played)


def _check_limbs(survey: Survey, limbs: list[Limb]) -> None:
    for limb in limbs:
        steps = (limb[:2], limb[1:])
        if not all(survey.carries(*step) and survey.distance(*step) > 0 for step in steps):
            names = ", ".join(repr(survey.skeleton.names[joint]) for joint in limb)
            raise InputError(f"The mapping makes a limb of {names}, which do not hang from one another.")
    if any(survey.carries(a.top, b.top) for i, a in enumerate(limbs) for b in limbs[:i] + limbs[i + 1 :]):
        raise InputError("The mapping hangs one limb from another, or uses one limb twice.")


def _sided_limbs(survey: Survey, given: dict[int, int]) -> dict[int, int]:
    """The twelve limb joints by part."""
    favoured = {given[part] for part in _LIMB_PARTS if part in given}
    legs, arms = (not favoured and _our_limbs(survey)) or [
        pair.limbs for pair in find_limbs(survey, favoured)
    ]
    # With no rotations, a rig whose bones all lie along one axis is a heap, and its shape says nothing.
    trunk = direction(survey.middle(arms[0].top, arms[1].top) - survey.middle(legs[0].top, legs[1].top))
    is_posed = all((survey.aim(leg.end, leg.top) * trunk).sum(-1).mean() > 0.7 for leg in legs)
    trust = 0.1 if survey.is_at_rest and not is_posed else 1.0
    across = survey.aim(legs[1].top, legs[0].top)
    if not _first_is_left(survey, legs, trust * _bends_forward(survey, legs, across), given, "leg"):
        legs, across = legs[::-1], -across
    alongside = float((survey.aim(arms[1].top, arms[0].top) * across).sum(-1).mean())
    if not _first_is_left(survey, arms, trust * alongside, given, "arm"):
        arms = arms[::-1]
    found = [limb[place] for pair in (legs, arms) for place in range(3) for limb in pair]
    return dict(zip(_LIMB_PARTS, found, strict=True))


def _our_limbs(survey: Survey) -> list[tuple[Limb, ...]]:
    """The legs and arms of a skeleton that has the book's own names and links, which saves a search."""
    names = survey.skeleton.names
    if names[-len(NAMES) :] != NAMES or survey.lengths[1 - len(NAMES) :].min() <= 0:
        return []
    first = len(names) - len(NAMES)
    if [parent - first for parent in survey.parents[first + 1 :]] != list(RIG.parents[1:]):
        return []
    return [
        tuple(Limb(*(first + part for part in joints(*parts)[side::2])) for side in (0, 1))
        for parts in (_LEG_PARTS, _ARM_PARTS)
    ]


def _bends_forward(survey: Survey, legs: tuple[Limb, ...], across: np.ndarray) -> float:
    """Positive if `across` points to the left, given that knees and toes point forward."""
    vote = 0.0
    for leg in legs:
        thigh, shin = survey.aim(leg.top, leg.bend), survey.aim(leg.bend, leg.end)
        foot = direction(survey.extremity(leg.end, _toe(survey, leg), 0.2 * survey.distance(*leg[1:])))
        vote += float(((np.cross(thigh, shin) + np.cross(foot, shin)) * across).sum(-1).mean()) / 2
    return vote


def _first_is_left(
    survey: Survey, limbs: tuple[Limb, ...], shape: float, given: dict[int, int], kind: str
) -> bool:
    """A mapping outranks clear geometry, which outranks names: a mirrored export keeps its old names."""
    named = hints(survey.skeleton.names)
    sides = {joint: NAMES[part][-2:] for part, joint in given.items()}
    signed = [(sign, joint) for sign, limb in zip((1, -1), limbs, strict=True) for joint in limb]
    mapped = sum(sign * {"_L": 1, "_R": -1}.get(sides.get(joint, ""), 0) for sign, joint in signed)
    called = sum(sign * (("left" in named[joint]) - ("right" in named[joint])) for sign, joint in signed)
    vote = mapped or shape + 0.4 * np.sign(called)
    if abs(vote) < 0.04:
        part = "Foot_L" if kind == "leg" else "Hand_L"
        raise InputError(
            f"Neither names, toes nor bent knees tell which {kind} is the left one: give {part} in a mapping."
        )
    return bool(vote > 0)


def _toe(survey: Survey, leg: Limb) -> int:
    """The joint under the ankle that is likeliest to be the ball of the foot."""
    named = hints(survey.skeleton.names)
    shin = survey.distance(leg.bend, leg.end)

    def cost(joint: int) -> float:
        misplaced = abs(survey.distance(leg.end, joint) / shin - 0.33)
        return misplaced + 0.5 * len(named[joint] & {"helper", "marker"}) - 0.3 * ("toe" in named[joint])

    candidates = [
        joint for joint in survey.below(leg.end) if 0.05 < survey.distance(leg.end, joint) / shin < 1
    ]
    return min(candidates, key=cost, default=-1)


def _collar(survey: Survey, arm: Limb, chest: int, leg_length: float) -> int:
    inner = reversed(survey.between(chest, arm.top))
    return next((joint for joint in inner if survey.distance(joint, arm.top) > 0.02 * leg_length), -1)


def _spine_and_head(survey: Survey, legs: list[Limb], arms: list[Limb], leg_length: float) -> dict[str, int]:
    named = hints(survey.skeleton.names)
    hips, fork = survey.fork(legs[0].top, legs[1].top), survey.fork(arms[0].top, arms[1].top)
    base = survey.middle(legs[0].top, legs[1].top)
    trunk = survey.middle(arms[0].top, arms[1].top) - base
    # 0 at the hip joints and 1 at the shoulders.
    height = (
        np.einsum("tjx,tx->tj", survey.points - base[:, None], trunk).sum(0) / (trunk**2).sum()
    ).tolist()
    spine = list(survey.between(survey.fork(hips, fork), fork))
    # Some rigs hang the collar bones from the neck.
    forks_at_neck = len(spine) > 1 and ("neck" in named[fork] or height[fork] > 1.08)
    upper = _neck_and_head(survey, fork, forks_at_neck, legs + arms, height, leg_length)
    if forks_at_neck:
        upper.insert(0, spine.pop())
    necks = upper[:-1]
    return {
        "Hips": hips,
        "Spine": min(spine[:-1], key=lambda joint: abs(height[joint] - 0.4), default=-1),
        "Chest": spine[-1] if spine else fork,
        "Neck": next((joint for joint in necks if height[joint] > 0.95), necks[-1] if necks else -1),
        "Head": upper[-1] if upper else -1,
    }


def _neck_and_head(
    survey: Survey, chest: int, is_neck: bool, limbs: list[Limb], height: list[float], leg_length: float
) -> list[int]:
    """The joints after the chest, as far as the head."""
    named = hints(survey.skeleton.names)
    branches = [c for c in survey.children[chest] if not any(survey.carries(c, limb.top) for limb in limbs)]
    candidates = [j for branch in branches for j in survey.below(branch) if "helper" not in named[j]]
    called_head = [joint for joint in candidates if "head" in named[joint] and "marker" not in named[joint]]
    if called_head:
        return list(survey.between(chest, min(called_head, key=lambda joint: len(survey.lines[joint]))))
    shoulders = [limb.top for limb in limbs[2:]]

    def centrality(joint: int) -> float:
        aside = abs(survey.distance(joint, shoulders[0]) - survey.distance(joint, shoulders[1]))
        return min(height[joint], 1.6) - 2 * aside / leg_length

    crown = max(candidates, key=centrality, default=-1)
    if crown < 0 or height[crown] < 0.9:
        return []
    line = list(survey.between(chest, crown))
    for place in range(0 if is_neck else 1, len(line) - 1):
        # The head is the joint that carries a face, or the long bone to the top of the skull.
        if len(survey.children[line[place]]) > 1 or survey.lengths[line[place + 1]] > 0.17 * leg_length:
            return line[: place + 1]
    return line
