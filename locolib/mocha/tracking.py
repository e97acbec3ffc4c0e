"""The front of the stream: bridging dropouts, and seeing each pose from the way that the body faces."""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from locolib.mocha.bodies import at_parents
from locolib.motion.kinematics import Pose
from locolib.motion.root import Root
from locolib.motion.rotations import axes_to_matrix, matrix_to_axes

FOLLOW = 0.35  # part of the way that the facing moves towards the hips and chest each frame
COAST = 0.85  # part of its velocity that a lost point keeps each frame
REJOIN = 0.75  # part of its error that a found point keeps each frame
LEAP = 0.6  # metres in one frame that no body part covers
PATIENCE = 15  # frames after which a point that leapt is believed

# Joint j's forward and up axes, then the bone that leads to it in metres, all in the facing frame.
Posture = Float[Tensor, "*batch 21 9"]


class Observation(NamedTuple):
    """One frame of the source on the book's rig."""

    pose: Pose  # in the world
    root: Root
    posture: Float[Tensor, "batch 21 9"]


class Track(NamedTuple):
    """Each tracked point's two axes and its position, which is from the hips for all but the hips."""

    value: Float[Tensor, "batch point 9"]
    velocity: Float[Tensor, "batch point 9"]
    error: Float[Tensor, "batch point 9"]  # of the guess, when the point came back
    lost: Float[Tensor, "batch point 1"]  # for this many frames

    @staticmethod
    def at(frame: Pose) -> "Track":
        value = _channels(frame)
        return Track(value, value * 0, value * 0, value[..., :1] * 0)


def _channels(frame: Pose) -> Tensor:
    hips = frame.positions[:, :1]
    return torch.cat(
        [matrix_to_axes(frame.rotations), torch.cat([hips, frame.positions[:, 1:] - hips], 1)], -1
    )


def bridge(track: Track, frame: Pose) -> tuple[Track, Pose]:
    """The frame with its lost points coasting, and easing back once they are found.

    A point is lost when it is NaN or has leapt away, as a tracker that reports zeros does, and all are
    lost with the hips.
    """
    raw = _channels(frame)
    guess = track.value + COAST * track.velocity
    leap = (raw + track.error - guess)[..., 6:].norm(dim=-1, keepdim=True)
    seen = raw.sum(-1, keepdim=True).isfinite() & ((leap < LEAP) | (track.lost >= PATIENCE))
    seen = seen & seen[:, :1]
    raw = torch.where(seen, raw, guess)
    error = REJOIN * torch.where(track.lost > 0, guess - raw, track.error)
    value = torch.where(seen, raw + error, guess)
    hips = value[:, :1, 6:]
    pose = Pose(axes_to_matrix(value[..., :6]), torch.cat([hips, value[:, 1:, 6:] + hips], 1))
    return Track(value, value - track.value, error, torch.where(seen, 0.0, track.lost + 1)), pose


def leftward(rotations: Float[Tensor, "*batch 21 3 3"]) -> Float[Tensor, "*batch 3"]:
    """The left of the hips plus that of the chest. They twist against each other, so the sum is steady."""
    return rotations[..., 0, :, 0] + rotations[..., 2, :, 0]


def floor_under(points: Float[Tensor, "*batch 3"]) -> Float[Tensor, "*batch 3"]:
    return points - torch.nn.functional.pad(points[..., 1:2], (1, 1))


def root_under(hips: Float[Tensor, "*batch 3"], left: Float[Tensor, "*batch 3"]) -> Root:
    """The frame on the floor under the hips whose +X is `left`."""
    return Root(floor_under(hips), torch.atan2(-left[..., 2], left[..., 0]))


def posture_of(local: Pose) -> Posture:
    """A pose in the facing frame, without where it is."""
    bones = local.positions - at_parents(local.positions)
    return torch.cat([matrix_to_axes(local.rotations), bones], -1)


def observe(left: Float[Tensor, "batch 3"], pose: Pose) -> tuple[Float[Tensor, "batch 3"], Observation]:
    """Turn the running `left` towards this pose's, and see the pose from there."""
    left = left.lerp(leftward(pose.rotations), FOLLOW)
    root = root_under(pose.positions[:, 0], left)
    return left, Observation(pose, root, posture_of(root.to_local(pose)))
