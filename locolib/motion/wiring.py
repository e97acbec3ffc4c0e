"""Which joints answer to which parts of the book's rig, when a skeleton has more joints than it, or fewer."""

import numpy as np

from locolib.motion.alignment import Alignment, trunk_top
from locolib.motion.rig import NAMES, PARENTS, joints
from locolib.motion.roles import Roles
from locolib.motion.skeleton import Skeleton
from locolib.motion.survey import Survey

_SPINE = joints("Hips", "Spine", "Chest", "Neck", "Head")


def _has(skeleton: Skeleton, joint: int, kind: str) -> bool:
    """Whether the file can turn or move a joint freely. What we write moves only its first joint."""
    if skeleton.spelling is None or not skeleton.spelling.channels:
        return kind == "rotation" or joint == 0
    return sum(kind in channel for channel in skeleton.spelling.channels[joint]) == 3


def base_joint(survey: Survey, roles: Roles) -> int:
    """The joint that turns the whole body."""
    line = survey.lines[roles["Hips"]]
    carriers = [j for j in line if all(survey.carries(j, part) for part in roles.of("UpperLeg", "UpperArm"))]
    turning = [joint for joint in carriers if _has(survey.skeleton, joint, "rotation")]
    return (turning or carriers or line)[-1]


def moving_joint(survey: Survey, base: int) -> int:
    """The joint that carries the body about: the one that does so in the file, or else one that could."""
    line = survey.lines[base]
    travel = np.ptp(survey.translations[:, list(line)], axis=0).max(-1)
    moving = [joint for joint, metres in zip(line, travel, strict=True) if metres > 1e-3]
    return (moving or [j for j in line if _has(survey.skeleton, j, "position")] or line)[-1]


def spine_places(survey: Survey, roles: Roles, base: int) -> dict[int, float]:
    """Where each joint from the pelvis to the head lies along the book's spine: 0 is Hips and 4 is Head."""
    played = [roles.joints[part] for part in _SPINE]
    top = next(joint for joint in reversed(played) if joint >= 0)
    line = [base, *survey.between(base, top)]
    anchors = {line.index(joint): place for place, joint in enumerate(played) if joint in line}
    for place, pair in ((2, "UpperArm"), (0, "UpperLeg")):
        # Whatever carries both legs is pelvis, and whatever carries both arms is chest.
        fork = survey.fork(*roles.of(pair))
        anchors |= {line.index(fork): place} if fork in line else {}
    anchors[0] = 0
    steps = sorted(anchors)
    along = np.interp(range(len(line)), steps, np.maximum.accumulate([anchors[step] for step in steps]))
    places = dict(zip(line, along.tolist(), strict=True)) | {roles["Hips"]: 0.0}
    places |= {
        joint: float(place) for place, joint in enumerate(played) if joint >= 0 and joint not in places
    }
    return {
        joint: place
        for joint, place in places.items()
        if joint in played or joint == base or _has(survey.skeleton, joint, "rotation")
    }


def back_joints(survey: Survey, roles: Roles, core: list[int]) -> list[int]:
    """The joints that lead to the top of the trunk and to neither leg."""
    legs = {joint for hip in roles.of("UpperLeg") for joint in survey.lines[hip]}
    leading = {joint for top in trunk_top(roles) for joint in survey.lines[top][:-1]}
    back = [joint for joint in core if joint in leading - legs]
    return back if back and survey.carries(back[0], survey.fork(*roles.of("UpperArm"))) else []


def reading_weights(survey: Survey, roles: Roles) -> np.ndarray:
    """[part, joint]: where each part takes its rotation from. An upper limb's is its last twist joint."""
    weights = np.zeros((len(NAMES), len(survey.parents)))
    for part, joint in enumerate(roles.joints):
        weights[part, joint] = joint >= 0
    for upper, lower in zip(joints("UpperArm", "UpperLeg"), roles.of("LowerArm", "LowerLeg"), strict=True):
        weights[upper] = np.arange(weights.shape[1]) == survey.parents[lower]
    for part, name in enumerate(NAMES):
        if roles[name] < 0:  # it follows its parent, or lies between its neighbours on the spine
            weights[part] = weights[PARENTS[part]] + (weights[part + 1] if name in ("Spine", "Neck") else 0)
    return weights


def driving_weights(
    survey: Survey, roles: Roles, core: list[int], along: dict[int, float], alignment: Alignment
) -> tuple[np.ndarray, np.ndarray]:
    """Which parts turn each core joint, and its alignment. One that plays no part rides on its parent."""
    weights = np.zeros((len(survey.parents) + 1, len(NAMES)))  # the last row is the world's
    neutral = np.concatenate([alignment.neutral.rotations[0], np.eye(3)[None]])
    frames = {-1: np.eye(3)}
    for joint in core:
        parent = survey.parents[joint]
        if joint in along:
            weights[joint, _SPINE] = np.maximum(1 - np.abs(np.arange(len(_SPINE)) - along[joint]), 0)
        elif joint in roles.joints:
            weights[joint, roles.joints.index(joint)] = 1
        else:
            weights[joint] = weights[parent]
        riding = neutral[joint].T @ neutral[parent] @ frames[parent]
        frames[joint] = alignment.frames.get(joint, riding)
    return weights[core], np.stack([frames[joint] for joint in core])
