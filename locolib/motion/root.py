"""The root frame: a point on the floor under the hips, with +Z where the body faces."""

import math
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from locolib.motion.kinematics import Pose
from locolib.motion.rig import FPS, joints
from locolib.motion.rotations import compose, rotate, wrap, yaw_matrix

_LEFT_ARM, _RIGHT_ARM, _LEFT_LEG, _RIGHT_LEG = joints("UpperArm", "UpperLeg")


class Root(NamedTuple):
    """A root frame, or one for each frame of a clip."""

    position: Float[Tensor, "*batch 3"]  # metres, y = 0
    yaw: Float[Tensor, "*batch"]  # radians; along a clip it keeps counting past a full turn

    def to_local(self, pose: Pose) -> Pose:
        """A world pose as this frame sees it."""
        back = yaw_matrix(-self.yaw).unsqueeze(-3)
        return Pose(compose(back, pose.rotations), rotate(back, pose.positions - self.position.unsqueeze(-2)))

    def to_world(self, pose: Pose) -> Pose:
        """The inverse of `to_local`."""
        turn = yaw_matrix(self.yaw).unsqueeze(-3)
        return Pose(compose(turn, pose.rotations), rotate(turn, pose.positions) + self.position.unsqueeze(-2))


def facing(positions: Float[Tensor, "*batch 21 3"]) -> Float[Tensor, "*batch"]:
    """The yaw at right angles to the shoulders and hips, from one frame alone."""
    left = positions[..., _LEFT_ARM, :] + positions[..., _LEFT_LEG, :]
    across = left - positions[..., _RIGHT_ARM, :] - positions[..., _RIGHT_LEG, :]
    return torch.atan2(-across[..., 2], across[..., 0])


def unwrap(angles: Float[Tensor, "*batch time"]) -> Float[Tensor, "*batch time"]:
    """Angles over time with their jumps of a full turn removed."""
    return torch.cat([angles[..., :1], wrap(angles.diff(dim=-1))], -1).cumsum(-1)


def smooth(signal: Float[Tensor, "*batch time"], sigma: float) -> Float[Tensor, "*batch time"]:
    """A Gaussian blur of `sigma` frames that fits a line at each frame, so a trend survives at the ends."""
    if sigma == 0 or signal.shape[-1] < 3:
        return signal
    reach = math.ceil(3.5 * sigma)
    lag = torch.arange(-reach, reach + 1, device=signal.device, dtype=torch.float64)
    bell = torch.exp(-0.5 * (lag / sigma) ** 2)
    kernels = torch.stack([bell, bell * lag, bell * lag**2], -1)

    def moments(values: Tensor) -> tuple[Tensor, ...]:
        return (torch.nn.functional.pad(values, (reach, reach)).unfold(-1, len(lag), 1) @ kernels).unbind(-1)

    mass, centre, spread = moments(lag.new_ones(signal.shape[-1]))
    total, tilt, _ = moments(signal.double())
    return ((spread * total - centre * tilt) / (mass * spread - centre**2)).to(signal.dtype)


def root_path(positions: Float[Tensor, "*batch time 21 3"], *, fps: float = FPS, blur: float = 1 / 3) -> Root:
    """Each frame's root, blurred by `blur` seconds so that the sway of a stride stays in the pose.

    With `blur=0` no frame looks at a later one.
    """
    x, z, yaw = smooth(
        torch.stack([positions[..., 0, 0], positions[..., 0, 2], unwrap(facing(positions))]), blur * fps
    )
    return Root(torch.stack([x, torch.zeros_like(x), z], -1), yaw)
