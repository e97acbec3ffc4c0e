"""A solid figure of tapered capsules, fitted to any skeleton."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float

from locolib.errors import InputError
from locolib.motion import rig
from locolib.motion.clip import Clip
from locolib.motion.hints import hints
from locolib.motion.roles import find_roles
from locolib.motion.rotations import rotate
from locolib.view import palette

# A bone's radius at its start and end, in leg lengths, by the part that it leaves.
_RADII = {
    "Hips": (0.115, 0.10),
    "Spine": (0.10, 0.125),
    "Chest": (0.125, 0.055),
    "Neck": (0.045, 0.045),
    "Shoulder": (0.06, 0.062),
    "UpperArm": (0.058, 0.044),
    "LowerArm": (0.046, 0.031),
    "Hand": (0.036, 0.028),
    "UpperLeg": (0.09, 0.064),
    "LowerLeg": (0.066, 0.042),
    "Foot": (0.047, 0.042),
    "Toes": (0.042, 0.036),
}
_BRANCH_RADII = {"Shoulder": (0.118, 0.07), "UpperLeg": (0.108, 0.084)}  # by the part that it reaches
_SIDES = {"L": palette.LEFT, "R": palette.RIGHT, "": palette.TRUNK}


class Capsule(NamedTuple):
    start: int  # an index into the body's points
    end: int
    start_radius: float  # metres
    end_radius: float
    colour: str


@dataclass(frozen=True, eq=False)
class Body:
    """Capsules between moving points: the joints first, then end sites and the head's features."""

    points: Float[np.ndarray, "time point 3"]  # metres
    capsules: list[Capsule]
    feet: list[tuple[int, int]]  # the left and right ankle and toe; none on a non-humanoid
    facing: float  # yaw at the first frame, in radians

    def used_points(self) -> list[int]:
        """The points that a capsule touches. A root that stays at the origin is not among them."""
        return sorted({point for capsule in self.capsules for point in (capsule.start, capsule.end)})


def body_of(clip: Clip) -> Body:
    """Dress a clip: as a person if it is one, and otherwise with thicknesses that follow its bones."""
    clip = clip.to("cpu")
    skeleton, (rotations, positions) = clip.skeleton, clip.pose()
    owners = [joint for joint, _ in skeleton.tips]
    tips = positions.new_tensor([offset for _, offset in skeleton.tips]).reshape(-1, 3)
    ends = positions[:, owners] + rotate(rotations[:, owners], tips)
    points, parents = torch.cat([positions, ends], 1).detach().float().numpy(), [*skeleton.parents, *owners]
    if not np.isfinite(points).all():
        raise InputError("The motion holds NaN or infinity, so it cannot be shown.")
    # A link that stretches, such as one to a root left at the origin, is no bone: its length is set to 0.
    spans = np.linalg.norm(points - points[:, np.maximum(parents, 0)], axis=-1)
    lengths = spans[0] * (np.ptp(spans, axis=0) < 0.5 * spans[0])
    parts = _find_parts(clip)
    if not parts:
        return Body(points, _creature(points, parents, lengths, skeleton.names), [], 0.0)

    def bone(start: str, end: str) -> np.ndarray:
        return points[0, parts[end]] - points[0, parts[start]]

    leg = float(
        np.linalg.norm([bone("UpperLeg_L", "LowerLeg_L"), bone("LowerLeg_L", "Foot_L")], axis=1).sum()
    )
    left = bone("UpperLeg_R", "UpperLeg_L") + bone("UpperArm_R", "UpperArm_L")
    capsules = _person(parents, lengths, parts, leg)
    if "Head" in parts:
        head, chin = parts["Head"], points.shape[1]
        turns = rotations[:, head].detach().float().numpy()
        features = points[:, head, None] + leg * _face(turns, bone("Hips", "Head"), left)
        points = np.concatenate([points, features], 1, dtype=np.float32)
        capsules += [
            Capsule(chin, chin + 1, 0.088 * leg, 0.108 * leg, palette.TRUNK),
            Capsule(chin + 2, chin + 3, 0.04 * leg, 0.04 * leg, palette.VISOR),
        ]
    feet = [(parts[f"Foot_{side}"], parts.get(f"Toes_{side}", parts[f"Foot_{side}"])) for side in "LR"]
    return Body(points, capsules, feet, float(np.arctan2(-left[2], left[0])))


def _find_parts(clip: Clip) -> dict[str, int]:
    try:
        roles = find_roles(clip)
    except InputError:
        return {}
    return {name: joint for name, joint in zip(rig.NAMES, roles.joints, strict=True) if joint >= 0}


def _person(parents: list[int], lengths: np.ndarray, parts: dict[str, int], leg: float) -> list[Capsule]:
    """A thick bone from each part to the one above it, and thin ones for fingers, tails and the like."""
    names = {joint: name for name, joint in reversed(parts.items())}
    on_the_way = {above for joint in names for above in _ancestors(parents, joint)}
    capsules = []
    for joint in range(len(parents)):
        owner = next((above for above in _ancestors(parents, joint) if above in names), None)
        if owner is None or (joint in on_the_way and joint not in names):
            continue
        part, _, side = names[owner].partition("_")
        if joint in names:
            start, radii = (
                owner,
                _BRANCH_RADII.get(names[joint].partition("_")[0], _RADII.get(part, (0.05, 0.05))),
            )
        elif part == "Head" or not 0 < lengths[joint] < 0.4 * leg:
            continue
        elif part in ("Foot", "Toes") or (part == "Hand" and parents.count(owner) == 1):
            start, radii = parents[joint], _RADII[part]
        else:
            start, radii = parents[joint], (min(0.022, max(0.011, 0.25 * lengths[joint] / leg)), 0.011)
        capsules.append(Capsule(start, joint, radii[0] * leg, radii[1] * leg, _SIDES[side]))
    return capsules


def _face(
    turns: Float[np.ndarray, "time 3 3"], trunk: np.ndarray, left: np.ndarray
) -> Float[np.ndarray, "time 4 3"]:
    """The chin, the crown and the two ends of a visor, in leg lengths from the head's joint."""
    # Joint axes differ among rigs, but the head's up and left are nearly always two of them.
    up = _nearest_axis(turns[0].T @ trunk)
    across = turns[0].T @ left
    side = _nearest_axis(across - up * (across @ up))
    features = np.array([[0, 0.075, 0.02], [0, 0.145, 0.005], [0.04, 0.135, 0.086], [-0.04, 0.135, 0.086]])
    return features @ np.stack([side, up, np.cross(side, up)]) @ turns.swapaxes(1, 2)


def _nearest_axis(direction: np.ndarray) -> np.ndarray:
    axis = np.abs(direction).argmax()
    return np.eye(3)[axis] * np.sign(direction[axis])


def _creature(
    points: np.ndarray, parents: list[int], lengths: np.ndarray, names: tuple[str, ...]
) -> list[Capsule]:
    """Bones thicken with the length of all that they carry, and take a side from their joints' names."""
    bones = np.flatnonzero(lengths).tolist()
    if not bones:
        return [Capsule(joint, joint, 0.05, 0.05, palette.TRUNK) for joint in range(len(parents))]
    carried = np.zeros(len(parents))
    carried[bones] = lengths[bones]
    for joint in reversed(range(1, len(parents))):
        carried[parents[joint]] += carried[joint] * (parents[joint] >= 0)
    size = np.ptp(points[0, bones + [parents[joint] for joint in bones]], axis=0).max()
    radii = size * (0.006 + 0.04 * np.sqrt(carried / carried.max()))
    colours = [_SIDES["L" if "left" in hint else "R" if "right" in hint else ""] for hint in hints(names)]
    return [
        Capsule(parents[j], j, float(radii[j]), float(0.8 * radii[j]), colours[parents[j]]) for j in bones
    ]


def _ancestors(parents: list[int], joint: int) -> list[int]:
    chain = []
    while (joint := parents[joint]) >= 0:
        chain.append(joint)
    return chain
