"""What the network reads and predicts at each frame, all in the root frame.

A point of a trajectory is (x, z, yaw). Velocities are metres a frame.
"""

from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from locolib.motion.clip import Clip
from locolib.motion.contacts import clearance, contact_weights
from locolib.motion.kinematics import Pose
from locolib.motion.phase import Gait, find_gait
from locolib.motion.rig import feet
from locolib.motion.root import Root, root_path
from locolib.motion.rotations import matrix_to_axes, rotate, yaw_matrix

PAST, FUTURE, SPACING = 30, 25, 5  # frames of trajectory around the present, and between its points
NOW = PAST // SPACING


def _blocks(*sizes: int) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


# The trajectory's x, z and facing x, z; then the last frame's joint positions and velocities.
INPUT_BLOCKS = _blocks(12, 12, 12, 12, 63, 63)
OUTPUT_BLOCKS = _blocks(2, 1, 1, 12, 12, 63, 63, 126, 4, 1)
TRAVEL, TURN, PHASE_STEP, NEXT_POINTS, NEXT_FACINGS, POSITIONS, VELOCITIES, AXES, CONTACTS, STANDING = (
    OUTPUT_BLOCKS
)
INPUTS, OUTPUTS = INPUT_BLOCKS[-1].stop, OUTPUT_BLOCKS[-1].stop
BODY_IN, BODY_OUT = slice(INPUT_BLOCKS[4].start, INPUTS), slice(POSITIONS.start, VELOCITIES.stop)


class Samples(NamedTuple):
    """Frames to learn from."""

    inputs: Float[Tensor, "sample 174"]
    outputs: Float[Tensor, "sample 285"]
    phase: Float[Tensor, " sample"]

    def rows(self, which: Tensor | slice) -> "Samples":
        return Samples(*(column[which] for column in self))

    def to(self, device: str | torch.device) -> "Samples":
        return Samples(*(column.to(device) for column in self))

    @staticmethod
    def joined(parts: Iterable["Samples"]) -> "Samples":
        return Samples(*(torch.cat(columns) for columns in zip(*parts, strict=True)))


def as_root(point: Float[Tensor, "*batch 3"]) -> Root:
    x, z, yaw = point.unbind(-1)
    return Root(torch.stack([x, torch.zeros_like(x), z], -1), yaw)


def seen_from(origin: Float[Tensor, "... 3"], points: Float[Tensor, "... 3"]) -> Float[Tensor, "... 3"]:
    """Trajectory points in the frame of another."""
    x, z, yaw = (points - origin).unbind(-1)
    cos, sin = origin[..., 2].cos(), origin[..., 2].sin()
    return torch.stack([cos * x - sin * z, sin * x + cos * z, yaw], -1)


def placed_at(origin: Float[Tensor, "... 3"], points: Float[Tensor, "... 3"]) -> Float[Tensor, "... 3"]:
    """The inverse of `seen_from`."""
    x, z, yaw = points.unbind(-1)
    cos, sin = origin[..., 2].cos(), origin[..., 2].sin()
    return origin + torch.stack([cos * x + sin * z, cos * z - sin * x, yaw], -1)


def trajectory_features(trajectory: Float[Tensor, "*batch 12 3"]) -> Float[Tensor, "*batch 48"]:
    """Where the root was, is and will be, seen from where it is."""
    x, z, yaw = seen_from(trajectory[..., NOW : NOW + 1, :], trajectory).unbind(-1)
    return torch.cat([x, z, yaw.sin(), yaw.cos()], -1)


def trajectories(root: Root) -> Float[Tensor, "time 12 3"]:
    """Each frame's trajectory. Takes are short, so the path carries on past each end at its last pace."""
    path = torch.stack([root.position[:, 0], root.position[:, 2], root.yaw], -1)

    def beyond(inward: Tensor, frames: int) -> Tensor:
        pace = seen_from(inward[1:16], inward[:-1][:15]).mean(0)
        yaws = inward[0, 2] + pace[2] * torch.arange(frames, device=path.device)
        facings = torch.nn.functional.pad(yaws[:, None], (2, 0))
        return inward[0] + (placed_at(facings, pace.expand(frames, 3)) - facings).cumsum(0)

    extended = torch.cat([beyond(path, PAST).flip(0), path, beyond(path.flip(0), FUTURE)])
    return extended.unfold(0, PAST + FUTURE + 1, 1)[..., ::SPACING].mT


def make_samples(
    pose: Pose,
    trajectory: Float[Tensor, "time 12 3"],
    phase: Float[Tensor, " time"],
    standing: Float[Tensor, " time"],
    contacts: Float[Tensor, "time 2 2"],
    usable: Bool[Tensor, " time"],
) -> Samples:
    """One sample for each usable frame that has two frames before it and one after."""
    now = trajectory[:, NOW]
    root = as_root(now)
    local = root.to_local(pose)
    moves = rotate(yaw_matrix(-root.yaw[1:, None]), pose.positions.diff(dim=0))
    body = torch.cat([local.positions[1:].flatten(1), moves.flatten(1)], 1)
    path = trajectory_features(trajectory)
    outputs = [
        seen_from(now[2:-1], now[3:]),
        phase[2:].diff()[:, None],
        path[3:].unflatten(1, (4, 12))[..., NOW:].flatten(1),
        body[1:-1],
        matrix_to_axes(local.rotations[2:-1]).flatten(1),
        contacts[2:-1].flatten(1),
        standing[2:-1, None],
    ]
    samples = Samples(torch.cat([path[2:-1], body[:-2]], 1), torch.cat(outputs, 1), phase[2:-1] % 1)
    return samples.rows(usable[2:-1])


class Labelled(NamedTuple):
    """A take on the book's rig at 30 fps, with everything that is found from it."""

    pose: Pose
    root: Root
    gait: Gait

    @staticmethod
    def of(clip: Clip) -> "Labelled":
        pose = clip.pose()
        return Labelled(pose, root_path(pose.positions), find_gait(feet(pose.positions)))

    def samples(self) -> Samples:
        """Its frames of regular stepping or of standing."""
        usable = self.gait.regular | (self.gait.standing > 0.1)
        soles = feet(self.pose.positions)
        contacts = contact_weights(soles, soles.roll(1, 0), clearance(soles))
        return make_samples(
            self.pose, trajectories(self.root), self.gait.phase, self.gait.standing, contacts, usable
        )
