"""Finding two arms and two legs in a hierarchy, by their shape.

A limb is two long straight spans with a joint between them. Limbs that mirror each other make a pair, and
the two pairs that best make a body win. Scores are logarithms of length, so units do not matter, and names
only add to them.
"""

import math
from collections import defaultdict
from itertools import permutations
from typing import NamedTuple

import numpy as np

from locolib.errors import InputError
from locolib.motion.hints import hints
from locolib.motion.survey import Survey

ARM_TO_LEG = 0.62  # a person's, from shoulder to wrist over hip to ankle
TRUNK_TO_LEG = 0.6
_MOST_LIMBS = 400
_MOST_PAIRS = 48
_PAIRS_A_FORK = 8
_LONGEST_SPAN = 6  # in joints: one bone and its twist joints


class Limb(NamedTuple):
    """Hip, knee and ankle, or shoulder, elbow and wrist."""

    top: int
    bend: int
    end: int


class Pair(NamedTuple):
    """Two limbs that mirror each other, in no particular order."""

    limbs: tuple[Limb, ...]
    fork: int
    length: float
    score: float
    middle: np.ndarray  # of the two tops, at each frame
    width: float


class _Span(NamedTuple):
    top: int
    end: int
    length: float
    cost: float


def find_limbs(survey: Survey, favoured: set[int]) -> tuple[Pair, Pair]:
    """The legs and the arms. Limbs are made of the `favoured` joints if they can be."""
    pairs = _pairs(survey, favoured)
    bodies = [
        (_body_score(survey, legs, arms, pairs), legs, arms)
        for legs, arms in permutations(pairs, 2)
        if legs.fork != arms.fork
        and 0.25 < arms.length / legs.length < 2.5
        and _apart(survey, *legs.limbs, *arms.limbs)
    ]
    score, legs, arms = max(bodies, key=lambda body: body[0], default=(-math.inf, None, None))
    if legs is None or arms is None or score == -math.inf:
        raise InputError(
            "This skeleton is not a humanoid: it lacks two legs and two arms, each with a joint in the "
            "middle, at the two ends of a trunk."
        )
    _refuse_quadrupeds(survey, legs, arms)
    return legs, arms


def _spans(survey: Survey) -> list[_Span]:
    """Runs of bones that stay straight and keep their length: one bone, with any twist joints along it."""
    named = hints(survey.skeleton.names)
    parents = np.array(survey.parents)
    points = survey.points[:: 1 + len(survey.points) // 24]
    ends = tops = np.arange(len(parents))
    paths = np.zeros(len(parents))
    lengths = survey.lengths.tolist()
    least = 0.35 * sorted(lengths)[-12:][0]  # fingers are no limbs, and a humanoid has a dozen longer bones
    skipping = 0.2 if survey.is_still else 0.08  # in one pose, an elbow may be straight by chance
    spans = []
    for _ in range(_LONGEST_SPAN):
        alive = parents[tops] >= 0
        ends, paths, tops = ends[alive], (paths + survey.lengths[tops])[alive], parents[tops][alive]
        chords = np.sort(np.linalg.norm(points[:, ends] - points[:, tops], axis=-1), axis=0)
        spare = len(chords) // 10
        shortest, longest = chords[spare], chords[-1 - spare]
        for index in np.flatnonzero((shortest > 0.85 * paths) & (longest < 1.2 * paths) & (paths > least)):
            top, end, path = int(tops[index]), int(ends[index]), float(paths[index])
            inner = survey.between(top, end)
            steps = [joint for joint in inner if lengths[joint] > 0.02 * path]
            skipped = [joint for joint in steps[1:] if "twist" not in named[survey.parents[joint]]]
            if skipped and shortest[index] < 0.99 * path:
                continue
            # Of joints at one spot, a bone starts at the last, and so it has no empty first step.
            late_start = lengths[inner[0]] < 0.02 * path and "twist" not in named[inner[0]]
            # Twist joints divide a bone evenly, and carry no fingers: else it is a hand on a straight wrist.
            overshoots = bool(skipped) and lengths[steps[-1]] < 0.6 * path / len(steps)
            overshoots |= any(len(survey.children[joint]) > 2 for joint in inner[:-1])
            cost = skipping * len(skipped) + 0.01 * len(inner) + 0.05 * late_start + 0.25 * overshoots
            spans.append(_Span(top, end, path, cost))
    return spans


def _limbs(survey: Survey, favoured: set[int]) -> list[tuple[float, float, float, Limb]]:
    """The likeliest limbs, each with its score and its two lengths."""
    named = hints(survey.skeleton.names)
    spans = _spans(survey)
    starting = defaultdict(list)
    for span in spans:
        starting[span.top].append(span)
    found = []
    for upper in spans:
        for lower in starting[upper.end]:
            imbalance = abs(math.log(upper.length / lower.length))
            if imbalance > 0.8:
                continue
            limb = Limb(upper.top, upper.end, lower.end)
            score = (
                math.log(upper.length + lower.length) - max(0.0, imbalance - 0.15) - upper.cost - lower.cost
            )
            score += 0.4 * ("bend" in named[limb.bend]) + 0.3 * ("end" in named[limb.end])
            score -= 0.4 * sum(bool(named[joint] & {"twist", "helper"}) for joint in limb)
            found.append((score + 2.0 * len(favoured.intersection(limb)), upper.length, lower.length, limb))
    return sorted(found, reverse=True)[:_MOST_LIMBS]


def _pairs(survey: Survey, favoured: set[int]) -> list[Pair]:
    found = _limbs(survey, favoured)
    if not found:
        return []
    scores = np.array([score for score, *_ in found])
    sizes = np.log([lengths for _, *lengths, _ in found])
    tops = survey.points[len(survey.points) // 2, [limb.top for *_, limb in found]]
    lengths = np.exp(sizes).sum(-1)
    widths = np.linalg.norm(tops[:, None] - tops, axis=-1) / lengths
    mismatch = np.abs(sizes[:, None] - sizes).max(-1)
    together = (scores[:, None] + scores) / 2 - 2 * mismatch
    firsts, seconds = np.nonzero(np.triu((mismatch < 0.35) & (widths > 0.02)))
    pairs: list[Pair] = []
    at_fork: dict[int, int] = defaultdict(int)
    for index in np.argsort(-together[firsts, seconds], kind="stable")[: 40 * _MOST_PAIRS]:
        a, b = firsts[index], seconds[index]
        first, second = found[a][-1], found[b][-1]
        fork = survey.fork(first.top, second.top)
        if fork in (-1, first.top, second.top) or at_fork[fork] == _PAIRS_A_FORK:
            continue
        stems = [survey.lengths[list(survey.between(fork, limb.top))].sum() for limb in (first, second)]
        lopsided = abs(stems[0] - stems[1]) / lengths[a]
        if lopsided < 0.25:
            at_fork[fork] += 1
            length = float(lengths[a] + lengths[b]) / 2
            score, ends = float(together[a, b] - 2 * lopsided), (first.top, second.top)
            pairs.append(
                Pair((first, second), fork, length, score, survey.middle(*ends), survey.distance(*ends))
            )
    return pairs[:_MOST_PAIRS]


def _apart(survey: Survey, *limbs: Limb) -> bool:
    tops = {limb.top for limb in limbs}
    return len(tops) == len(limbs) and all(tops.isdisjoint(survey.lines[top][:-1]) for top in tops)


def _body_score(survey: Survey, legs: Pair, arms: Pair, pairs: list[Pair]) -> float:
    trunk = float(np.linalg.norm(arms.middle - legs.middle, axis=-1).mean()) / legs.length
    ratio = arms.length / legs.length
    if not 0.15 < trunk < 4:
        return -math.inf
    score = legs.score + arms.score - 0.5 * max(0.0, abs(math.log(ratio / ARM_TO_LEG)) - 0.15)
    score -= 3 * max(0.0, 0.35 - arms.width / arms.length)  # so that collar bones are not upper arms
    score += 0.3 * (arms.width > legs.width) + 0.3 * (
        len(survey.lines[legs.fork]) <= len(survey.lines[arms.fork])
    )
    score -= max(0.0, abs(math.log(trunk / TRUNK_TO_LEG)) - 0.2)
    score += 0.25 * sum(bool(survey.children[leg.end]) or leg.end in survey.tips for leg in legs.limbs)
    # What hangs from beyond another such pair is hair or ears.
    back = set(survey.lines[arms.fork][:-1]) - set(survey.lines[legs.fork])
    score -= 0.5 * any(pair.fork in back and pair.length > 0.7 * arms.length for pair in pairs)
    named = hints(survey.skeleton.names)
    for pair, kind, other in ((legs, "leg", "arm"), (arms, "arm", "leg")):
        joints = [joint for limb in pair.limbs for joint in limb]
        score += 0.1 * sum((kind in named[joint]) - (other in named[joint]) for joint in joints)
    return score


def _refuse_quadrupeds(survey: Survey, legs: Pair, arms: Pair) -> None:
    """A person may crawl, but has arms shorter than the legs, and a trunk no longer than they are."""
    trunk = arms.middle - legs.middle
    length = np.linalg.norm(trunk, axis=-1, keepdims=True)
    hind, fore = (
        np.mean([survey.aim(limb.top, limb.end) for limb in pair.limbs], 0) for pair in (legs, arms)
    )
    across = np.abs((hind * trunk / length).sum(-1)) < 0.7
    on_all_fours = (across & ((hind * fore).sum(-1) > 0.4)).mean() > 0.7
    if arms.length > 0.85 * legs.length and (on_all_fours or length.mean() > 1.1 * legs.length):
        raise InputError(
            "This skeleton is not a humanoid: it has four limbs of much the same length under a long or "
            "level trunk, as a quadruped has."
        )
