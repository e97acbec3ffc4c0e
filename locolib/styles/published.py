"""The run-time loop as published, to measure ours against: the network moves the root, and feet are free."""

import torch
from jaxtyping import Float
from torch import Tensor

from locolib.motion.rig import FPS
from locolib.motion.rotations import rotate, wrap, yaw_matrix
from locolib.styles import features
from locolib.styles.adapters import Adapters, Mix
from locolib.styles.controller import WARM_UP, Frame, decode, stacked, start
from locolib.styles.features import FUTURE, PAST, SPACING, as_root, placed_at, seen_from
from locolib.styles.network import Backbone

COMMAND_EASE = 0.44
TRAVEL_BIAS, FACING_BIAS = 0.75, 1.25  # how soon along the future path the command outweighs the forecast


@torch.no_grad()
def published_roll_out(
    network: Backbone, adapters: Adapters, commands: Float[Tensor, "batch time 3"], mix: Mix
) -> Frame:
    """Follow commands over time. The first `WARM_UP` of them give no frame."""
    state = start(network, commands[:, 0], mix)
    goal, body, phase = commands[:, 0], state.body, state.phase
    ahead = torch.arange(1, FUTURE + 1, device=commands.device)[:, None]
    trail = state.plan.trail
    future = trail[:, -1:] + ahead * (trail[:, -1:] - trail[:, -2:-1])
    travel_share, facing_share = (1 - (1 - ahead / PAST) ** bias for bias in (TRAVEL_BIAS, FACING_BIAS))
    frames = []
    for command in commands.unbind(1):
        goal = goal + COMMAND_EASE * torch.cat(
            [command[:, :2] - goal[:, :2], wrap(command[:, 2:] - goal[:, 2:])], 1
        )
        now = trail[:, -1:]
        moves = future.diff(dim=1, prepend=now)[..., :2].lerp(goal[:, None, :2] / FPS, travel_share)
        yaws = future[..., 2:] + facing_share * wrap(goal[:, None, 2:] - future[..., 2:])
        path = torch.cat([trail, torch.cat([now[..., :2] + moves.cumsum(1), yaws], -1)], 1)
        inputs = torch.cat([features.trajectory_features(path[:, ::SPACING]), body], 1)
        outputs = network.predict(inputs, phase, adapters, mix)

        # Half the predicted position, half the last one carried on by the predicted velocity.
        last = as_root(seen_from(trail[:, -1], trail[:, -2]))
        before = (
            rotate(yaw_matrix(last.yaw)[:, None], body[:, :63].unflatten(1, (21, 3))) + last.position[:, None]
        )
        carried = before.flatten(1) + outputs[:, features.VELOCITIES]
        outputs[:, features.POSITIONS] = (outputs[:, features.POSITIONS] + carried) / 2
        frames.append(decode(outputs, trail[:, -1], torch.ones_like(phase)))

        now = placed_at(trail[:, -1], outputs[:, : features.TURN.stop])[:, None]
        trail = torch.cat([trail[:, 1:], now], 1)
        x, z = outputs[:, features.NEXT_POINTS].chunk(2, 1)
        forecast = torch.stack([x, z, torch.atan2(*outputs[:, features.NEXT_FACINGS].chunk(2, 1))], 1)
        dense = torch.nn.functional.interpolate(forecast, FUTURE + 1, mode="linear", align_corners=True)
        future = placed_at(now, dense.mT[:, 1:])
        body, phase = outputs[:, features.BODY_OUT], (phase + outputs[:, features.PHASE_STEP.start]) % 1
    return stacked(frames[WARM_UP:])
