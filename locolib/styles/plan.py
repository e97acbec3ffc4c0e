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
        lags, root = eased(self.lags, self.trail[:, -1], command)
        return Plan(lags, torch.cat([self.trail[:, 1:], root[:, None]], 1))

    def stillness(self) -> Float[Tensor, " batch"]:
        """0 at 0.1 m/s or in a slow turn, 1 when the root has just come to rest, and 2 when it has stayed."""
        motion = torch.cat([self.lags[:, 1, :2], self.lags[:, 0, 2:] - self.lags[:, 2, 2:]], 1)
        lately = (self.trail[:, -1] - self.trail[:, SPACING]).norm(dim=1)
        return (1.25 - motion.norm(dim=1) / 0.08).clamp(0, 1) * (2.2 - lately / 0.08).clamp(1, 2)

    def trajectory(self) -> Float[Tensor, "batch 12 3"]:
        """The past, and the future if the first lag held still. A sudden command so reaches it gradually."""
        travel, turn = _constants(self.lags.device).travel, _constants(self.lags.device).turn
        future = torch.cat(
            [self.trail[:, -1:, :2] + travel @ self.lags[..., :2], turn @ self.lags[..., 2:]], -1
        )
        return torch.cat([self.trail[:, ::SPACING], future], 1)


def eased(
    lags: Float[Tensor, "batch 3 3"], root: Float[Tensor, "batch 3"], command: Command
) -> tuple[Float[Tensor, "batch 3 3"], Float[Tensor, "batch 3"]]:
    """The lags and the root's x, z and yaw, one frame later. The yaw takes the short way round."""
    constants = _constants(command.device)
    laps = ((command - lags[:, 0]) / math.tau).round()
    lags = constants.ease @ torch.cat([(command - laps * constants.lap)[:, None], lags], 1)
    return lags, root * constants.kept + lags[:, 2] * constants.added


def command_for(
    speed: Float[Tensor, "..."] | float,
    heading: Float[Tensor, "*batch"],
    facing: Float[Tensor, "..."] | float = 0.0,
) -> Float[Tensor, "*batch 3"]:
    """Travel along `heading` at metres a second, with the body `facing` radians to the left of it."""
    return torch.stack([speed * heading.sin(), speed * heading.cos(), heading + facing], -1)


def turning_gain(rate: float) -> float:
    """The part of its speed that a velocity keeps through the lags, when it turns at radians a frame."""
    return (EASE**2 / (1 - 2 * (1 - EASE) * math.cos(rate) + (1 - EASE) ** 2)) ** 1.5


def lag_matrix(count: int, ease: float) -> Float[Tensor, "lag value"]:
    """Lags in a row, each in terms of the goal and of all the lags a frame ago."""
    rows = list(torch.eye(count + 1))
    for lag in range(1, count + 1):
        rows[lag] = rows[lag].lerp(rows[lag - 1], ease)
    return torch.stack(rows[1:])


class _Constants(NamedTuple):
    ease: Tensor  # from the command and the lags to the next lags
    travel: Tensor  # from the lags to each future point's distance
    turn: Tensor  # and its yaw
    lap: Tensor  # only the yaw wraps
    kept: Tensor  # x and z add up from frame to frame, while the yaw is the last lag's own
    added: Tensor


@cache
@torch.inference_mode(False)
def _constants(device: torch.device) -> _Constants:
    ease = lag_matrix(3, EASE)
    held = ease @ torch.eye(3)[[0, 0, 1, 2]]
    ahead = torch.stack([held.matrix_power(frame)[2] for frame in range(1, FUTURE + 1)])
    sampled = slice(SPACING - 1, None, SPACING)
    vectors = map(torch.tensor, ([0.0, 0.0, math.tau], [1.0, 1.0, 0.0], [1 / FPS, 1 / FPS, 1.0]))
    constants = (ease, ahead.cumsum(0)[sampled] / FPS, ahead[sampled], *vectors)
    return _Constants(*(each.to(device) for each in constants))
