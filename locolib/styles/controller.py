"""The run-time loop: one pure, batched step from a command to a pose with planted feet."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from locolib.motion.contacts import firmed
from locolib.motion.footlock import FootLock, lock_feet
from locolib.motion.kinematics import Pose, place_joints
from locolib.motion.rig import PARENTS, RIG
from locolib.motion.rotations import axes_to_matrix
from locolib.styles.adapters import Adapters, Mix
from locolib.styles.features import (
    AXES,
    BODY_IN,
    BODY_OUT,
    CONTACTS,
    PHASE_STEP,
    POSITIONS,
    STANDING,
    as_root,
    trajectory_features,
)
from locolib.styles.network import Backbone
from locolib.styles.plan import Command, Plan

STYLE_EASE = 0.2  # of each of the two lags through which a change of style passes
WARM_UP = 40  # frames for the pose to settle from nothing


class State(NamedTuple):
    plan: Plan
    body: Float[Tensor, "batch 126"]  # the last frame's joint positions and velocities, in its root frame
    phase: Float[Tensor, " batch"]  # cycles
    mix: Float[Tensor, "batch 2 style"]  # the asked-for mix after one and two lags
    lock: FootLock


class Frame(NamedTuple):
    """What a step gives, or many stacked."""

    pose: Pose  # in the world
    root: Float[Tensor, "*batch 3"]  # x, z, yaw
    contacts: Float[Tensor, "*batch 2 2"]  # 0 to 1 for each ankle and toe
    standing: Float[Tensor, "*batch"]  # 0 to 1


def start(network: Backbone, command: Command, mix: Mix) -> State:
    """Characters at the origin in the data's mean pose. Step them `WARM_UP` times before showing them."""
    body = network.input_mean[BODY_IN].expand(len(command), -1)
    lock = FootLock.at(body[:, :63].unflatten(1, (21, 3)))
    return State(
        Plan.steady(command), body, torch.zeros_like(command[:, 0]), torch.stack([mix, mix], 1), lock
    )


def step(
    network: Backbone, state: State, command: Command, adapters: Adapters, mix: Mix, *, foot_lock: bool = True
) -> tuple[State, Frame]:
    """Advance every character by a thirtieth of a second.

    The root is held to the plan, not to the network's forecast, so errors of speed and turn cannot add up.
    What is left of them shows at the feet, where the lock takes it out.
    """
    plan = state.plan.advanced(command)
    eased = state.mix[:, 0].lerp(mix, STYLE_EASE)
    mixes = torch.stack([eased, state.mix[:, 1].lerp(eased, STYLE_EASE)], 1)
    inputs = torch.cat([trajectory_features(plan.trajectory()), state.body], 1)
    outputs = network.predict(inputs, state.phase, adapters, mixes[:, 1])

    frame, lock = decode(outputs, plan.trail[:, -1], plan.stillness()), state.lock
    if foot_lock:
        lock, pose = lock_feet(lock, frame.pose, frame.contacts)
        frame = frame._replace(pose=pose)
    phase = state.phase + outputs[:, PHASE_STEP.start] * (1 - frame.standing)
    return State(plan, outputs[:, BODY_OUT], phase - phase.floor(), mixes, lock), frame


def decode(
    outputs: Float[Tensor, "batch 285"],
    root: Float[Tensor, "batch 3"],
    stillness: Float[Tensor, " batch"] | float = 1.0,
) -> Frame:
    """The predicted rotations on the rig's own bones, set down at `root`.

    `stillness` caps the standing. Standing slows the phase, and slow legs look like standing, so without a
    cap a slow walk could talk itself to a halt.
    """
    rotations = axes_to_matrix(outputs[:, AXES].unflatten(1, (21, 6)))
    bones = place_joints(PARENTS, rotations, RIG.offsets.to(outputs.device))
    positions = bones + (outputs[:, None, POSITIONS.start : POSITIONS.start + 3] - bones[:, :1])
    standing = firmed(outputs[:, STANDING.start]) * stillness
    contacts = firmed(outputs[:, CONTACTS]).maximum(standing[:, None])
    return Frame(
        as_root(root).to_world(Pose(rotations, positions)), root, contacts.unflatten(1, (2, 2)), standing
    )


def stacked(frames: list[Frame]) -> Frame:
    """Frames in order, as one with the axes [batch, time, ...]."""
    rotations, positions, *rest = (
        torch.stack(column, 1)
        for column in zip(*((*frame.pose, *frame[1:]) for frame in frames), strict=True)
    )
    return Frame(Pose(rotations, positions), *rest)


@torch.no_grad()
def roll_out(
    network: Backbone,
    adapters: Adapters,
    commands: Float[Tensor, "batch time 3"],
    mix: Float[Tensor, "batch #time style"],
    *,
    foot_lock: bool = True,
    phase: Float[Tensor, " batch"] | None = None,
    tick: Callable[[], object] = lambda: None,
) -> Frame:
    """Follow commands over time. The first `WARM_UP` of them settle the pose and give no frame."""
    mix = mix.expand(-1, commands.shape[1], -1)
    state, frames = start(network, commands[:, 0], mix[:, 0]), []
    state = state if phase is None else state._replace(phase=phase)
    for command, share in zip(commands.unbind(1), mix.unbind(1), strict=True):
        state, frame = step(network, state, command, adapters, share, foot_lock=foot_lock)
        frames.append(frame)
        tick()
    return stacked(frames[WARM_UP:])
