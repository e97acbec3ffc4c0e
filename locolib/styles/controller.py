"""The run-time loop: one pure, batched step from a command to a pose with planted feet."""

from functools import cache
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from locolib.motion.contacts import firmed
from locolib.motion.footlock import FootLock, lock_feet
from locolib.motion.kinematics import Pose, place_joints
from locolib.motion.rig import PARENTS, RIG
from locolib.motion.rotations import axes_to_matrix, yaw_matrix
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
from locolib.styles.plan import Command, Plan, lag_matrix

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
    mixes, stillness = faded(state.mix, mix), plan.stillness()
    path = trajectory_features(plan.trajectory())
    outputs, phase = stride(network, adapters, state.body, state.phase, path, stillness, mixes[:, 1])
    frame, lock = decode(outputs, plan.trail[:, -1], stillness), state.lock
    if foot_lock:
        lock, pose = lock_feet(lock, frame.pose, frame.contacts)
        frame = frame._replace(pose=pose)
    return State(plan, outputs[:, BODY_OUT], phase, mixes, lock), frame


def faded(lags: Float[Tensor, "batch 2 style"], mix: Mix) -> Float[Tensor, "batch 2 style"]:
    """The mix after one and two lags, a frame later."""
    return _fading(mix.device) @ torch.cat([mix[:, None], lags], 1)


@cache
@torch.inference_mode(False)
def _fading(device: torch.device) -> Tensor:
    return lag_matrix(2, STYLE_EASE).to(device)


def stride(
    network: Backbone,
    adapters: Adapters,
    body: Float[Tensor, "batch 126"],
    phase: Float[Tensor, " batch"],
    path: Float[Tensor, "batch 48"],
    stillness: Float[Tensor, " batch"],
    mix: Mix,
) -> tuple[Float[Tensor, "batch 285"], Float[Tensor, " batch"]]:
    """The network's outputs, and the next phase."""
    outputs = network.predict(torch.cat([path, body], 1), phase, adapters, mix)
    phase = phase + outputs[:, PHASE_STEP.start] * (1 - _standing(outputs, stillness))
    return outputs, phase - phase.floor()


def _standing(outputs: Tensor, stillness: Tensor) -> Tensor:
    return firmed(outputs[:, STANDING.start]).clamp(stillness - 1, stillness)


def decode(
    outputs: Float[Tensor, "batch 285"],
    root: Float[Tensor, "batch 3"],
    stillness: Float[Tensor, " batch"],
) -> Frame:
    """The predicted rotations on the rig's own bones, set down at `root`.

    `stillness` caps the standing. Standing slows the phase, and slow legs look like standing, so without a
    cap a slow walk could talk itself to a halt. Above 1 it is a floor too, so that feet at rest never stir.
    """
    # Turning the axes takes one product for each character, where turning the finished pose takes 42.
    place, yaw = as_root(root)
    vectors = torch.cat([outputs[:, POSITIONS.start : POSITIONS.start + 3], outputs[:, AXES]], 1)
    hips, axes = (vectors.unflatten(1, (-1, 3)) @ yaw_matrix(yaw).mT).split([1, 42], 1)
    rotations = axes_to_matrix(axes.reshape(-1, 21, 6))
    bones = place_joints(PARENTS, rotations, RIG.offsets.to(outputs.device))
    positions = bones + (place[:, None] + hips - bones[:, :1])
    standing = _standing(outputs, stillness)
    contacts = firmed(outputs[:, CONTACTS]).maximum(standing[:, None])
    return Frame(Pose(rotations, positions), root, contacts.unflatten(1, (2, 2)), standing)


def stacked(frames: list[Frame]) -> Frame:
    """Frames in order, as one with the axes [batch, time, ...]."""
    rotations, positions, *rest = (
        torch.stack(column, 1)
        for column in zip(*((*frame.pose, *frame[1:]) for frame in frames), strict=True)
    )
    return Frame(Pose(rotations, positions), *rest)
