"""The path that a command asks for: eased, remembered, and foreseen.

A command passes through three first-order lags. That is linear, so the future is one small matrix product,
and no distance is lost: the root ends exactly where the commanded velocities sum to.
"""

import math
from functools import cache
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from locolib.motion.rig import FPS
from locolib.motion.rotations import wrap
from locolib.styles.features import FUTURE, PAST, SPACING

EASE = 0.21  # the part of the way that each lag closes in a frame
DELAY = 3 * (1 - EASE) / EASE  # frames by which the root trails its command

# Velocity along world x and z in metres a second, then the yaw to face in radians.
Command = Float[Tensor, "batch 3"]


class Plan(NamedTuple):
    lags: Float[Tensor, "batch 3 3"]  # the command after one, two and three lags
    trail: Float[Tensor, "batch 31 3"]  # the root's x, z and yaw over the last second; the last is now

    @staticmethod
    def steady(command: Command) -> "Plan":
        """At the origin, after a long time under this command."""
        seconds = torch.arange(-PAST, 1, device=command.device)[:, None] / FPS
        trail = torch.cat([command[:, None, :2] * seconds, command[:, None, 2:].expand(-1, PAST + 1, 1)], -1)
        return Plan(command[:, None].repeat(1, 3, 1), trail)

    def advanced(self, command: Command) -> "Plan":
        """One frame later."""
        ease, _, _ = _matrices(command.device)
        heading = self.lags[:, 0, 2:]
        goal = torch.cat([command[:, :2], heading + wrap(command[:, 2:] - heading)], 1)
        lags = ease @ torch.cat([goal[:, None], self.lags], 1)
        now = torch.cat([self.trail[:, -1:, :2] + lags[:, 2:, :2] / FPS, lags[:, 2:, 2:]], -1)
        return Plan(lags, torch.cat([self.trail[:, 1:], now], 1))

    def stillness(self) -> Float[Tensor, " batch"]:
        """1 when the root is at rest, falling to 0 by 0.1 m/s or by a slow turn."""
        motion = torch.cat([self.lags[:, 1, :2], self.lags[:, 0, 2:] - self.lags[:, 2, 2:]], 1)
        return (1.25 - motion.norm(dim=1) / 0.08).clamp(0, 1)

    def trajectory(self) -> Float[Tensor, "batch 12 3"]:
        """The past, and the future if the first lag held still. A sudden command so reaches it gradually."""
        _, travel, turn = _matrices(self.lags.device)
        future = torch.cat(
            [self.trail[:, -1:, :2] + travel @ self.lags[..., :2], turn @ self.lags[..., 2:]], -1
        )
        return torch.cat([self.trail[:, ::SPACING], future], 1)


def turning_gain(rate: float) -> float:
    """The part of its speed that a velocity keeps through the lags, when it turns at radians a frame."""
    return (EASE**2 / (1 - 2 * (1 - EASE) * math.cos(rate) + (1 - EASE) ** 2)) ** 1.5


@cache
@torch.inference_mode(False)
def _matrices(device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    rows = list(torch.eye(4))  # the command and the three lags, each in terms of their values a frame ago
    for lag in (1, 2, 3):
        rows[lag] = rows[lag].lerp(rows[lag - 1], EASE)
    ease = torch.stack(rows[1:])
    held = ease @ torch.eye(3)[[0, 0, 1, 2]]
    ahead = torch.stack([held.matrix_power(frame)[2] for frame in range(1, FUTURE + 1)])
    sampled = slice(SPACING - 1, None, SPACING)
    return ease.to(device), (ahead.cumsum(0)[sampled] / FPS).to(device), ahead[sampled].to(device)
