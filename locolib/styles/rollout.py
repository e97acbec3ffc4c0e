"""Following commands that are all known beforehand, which is several times faster than `step` by `step`.

Only three small parts of a step need the frame before: easing the command, the network, and holding the
feet. Each runs as a loop of its own, and all that lies between them is done for many frames at once.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from locolib.graphs import Loop, Runner, Tensors
from locolib.motion.footlock import FootLock, hold_feet, shift_feet, sliding
from locolib.motion.kinematics import Pose
from locolib.motion.rig import feet
from locolib.styles.adapters import Adapters
from locolib.styles.controller import WARM_UP, Frame, State, decode, faded, start, stride
from locolib.styles.features import BODY_OUT, PAST, trajectory_features
from locolib.styles.graph import BANK, with_bank
from locolib.styles.network import Backbone
from locolib.styles.plan import Plan, eased

_FRAMES_AT_ONCE = 1024  # of one character; more would leave the cache


def _ease(
    network: Backbone, lags: Tensor, root: Tensor, fade: Tensor, command: Tensor, mix: Tensor
) -> Tensors:
    lags, root = eased(lags, root, command)
    fade = faded(fade, mix)
    return {
        "next_lags": lags,
        "next_root": root,
        "next_fade": fade,
        "plans": lags,
        "roots": root,
        "fades": fade,
    }


def _stride(network: Backbone, adapters: Adapters, **frame: Tensor) -> Tensors:
    outputs, phase = stride(network, adapters, **frame)
    return {"next_body": outputs[:, BODY_OUT], "next_phase": phase, "outputs": outputs}


def _hold(network: Backbone, **frame: Tensor) -> Tensors:
    shift, drift = hold_feet(**frame)
    return {"next_shift": shift, "next_drift": drift, "shifts": shift}


EASE = Loop(
    "controller-ease",
    _ease,
    {"lags": (1, 3, 3), "root": (1, 3), "fade": (1, 2, "style"), "command": (1, 3), "mix": (1, "style")},
    carried=("lags", "root", "fade"),
)
STRIDE = Loop(
    "controller-stride",
    with_bank(_stride),
    {"body": (1, 126), "phase": (1,), "path": (1, 48), "stillness": (1,), "mix": (1, "style"), **BANK},
    carried=("body", "phase"),
    fixed=tuple(BANK),
)
HOLD = Loop(
    "controller-hold",
    _hold,
    {"shift": (1, 2, 3), "drift": (1, 2, 3), "slide": (1, 2, 3), "grip": (1, 2, 1)},
    carried=("shift", "drift"),
)


class Loops(NamedTuple):
    """The three loops, ready to run with one network and bank of styles."""

    ease: Runner
    stride: Runner
    hold: Runner

    @staticmethod
    def in_torch(network: Backbone, adapters: Adapters) -> "Loops":
        any_bank = replace(STRIDE, function=partial(_stride, adapters=adapters))
        return Loops(*(partial(loop.in_torch, network) for loop in (EASE, any_bank, HOLD)))

    @staticmethod
    def fastest(network: Backbone, adapters: Adapters) -> "Loops":
        """For one character: ONNX Runtime wherever the shipped graphs fit."""
        bank = adapters.state_dict()
        if not STRIDE.accepts(**bank):
            return Loops.in_torch(network, adapters)
        return Loops(EASE.fastest(network), partial(STRIDE.fastest(network), **bank), HOLD.fastest(network))


@torch.no_grad()
def roll_out(
    network: Backbone,
    adapters: Adapters,
    commands: Float[Tensor, "batch time 3"],
    mix: Float[Tensor, "batch #time style"],
    *,
    foot_lock: bool = True,
    phase: Float[Tensor, " batch"] | None = None,
    tick: Callable[[int], object] = lambda frames: None,
    loops: Loops | None = None,
) -> Frame:
    """Follow commands over time. The first `WARM_UP` of them settle the pose and give no frame."""
    loops = loops or Loops.in_torch(network, adapters)
    commands, mix = commands.transpose(0, 1), mix.expand(-1, commands.shape[1], -1).transpose(0, 1)
    state, spans = start(network, commands[0], mix[0]), []
    state = state if phase is None else state._replace(phase=phase)
    length = max(32, _FRAMES_AT_ONCE // commands.shape[1])
    for some, shares in zip(commands.split(length), mix.split(length), strict=True):
        state, frames = _span(loops, state, some, shares, foot_lock)
        spans.append((*frames.pose, *frames[1:]))
        tick(len(some))
    rotations, positions, *rest = (
        torch.cat(parts).unflatten(0, commands.shape[:2])[WARM_UP:].transpose(0, 1).contiguous()
        for parts in zip(*spans, strict=True)
    )
    return Frame(Pose(rotations, positions), *rest)


def _span(loops: Loops, state: State, commands: Tensor, mix: Tensor, foot_lock: bool) -> tuple[State, Frame]:
    """`step` for each of [time, batch] commands. The frames come with those two axes as one."""
    count = commands.shape[1]

    def timed(rows: Tensor) -> Tensor:
        return rows.unflatten(0, (-1, count))

    *_, lags, roots, fades = loops.ease(
        lags=state.plan.lags, root=state.plan.trail[:, -1], fade=state.mix, command=commands, mix=mix
    ).values()
    trails = torch.cat([state.plan.trail[:, 1:].transpose(0, 1), roots]).unfold(0, PAST + 1, 1).mT
    plans = Plan(lags.flatten(0, 1), trails.flatten(0, 1))
    path, stillness = trajectory_features(plans.trajectory()), plans.stillness()
    body, phase, outputs = loops.stride(
        body=state.body, phase=state.phase, path=timed(path), stillness=timed(stillness), mix=fades[:, :, 1]
    ).values()
    frames, lock = decode(outputs.flatten(0, 1), roots.flatten(0, 1), stillness), state.lock
    if foot_lock:
        animated = timed(feet(frames.pose.positions))
        slide, grip = sliding(animated.diff(dim=0, prepend=lock.feet[None]), timed(frames.contacts))
        shift, drift, shifts = loops.hold(shift=lock.shift, drift=lock.drift, slide=slide, grip=grip).values()
        frames = frames._replace(pose=shift_feet(frames.pose, shifts.flatten(0, 1)))
        lock = FootLock(animated[-1], shift, drift)
    return State(Plan(lags[-1], trails[-1]), body, phase, fades[-1], lock), frames
