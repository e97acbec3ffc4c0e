"""The back of the stream: carrying a posture over the floor on the character's own legs.

It all happens on the character's body scaled to the book's leg length, so no threshold depends on size.
"""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional as F

from locolib.mocha.bodies import size_of
from locolib.mocha.tracking import Observation
from locolib.motion.contacts import clearance, contact_weights
from locolib.motion.footlock import FootLock, lock_feet
from locolib.motion.kinematics import Pose, place_joints
from locolib.motion.rig import PARENTS, feet
from locolib.motion.rotations import axes_to_matrix, yaw_matrix

BRISK = 2.5  # radians a frame: a cut-off that removes only noise, and lags by under a frame
PACE_MEMORY = 0.96  # part of the evidence on pace that is kept each frame
PACE_PRIOR = 2e-4  # square metres of evidence that the character's stride is the source's
STEER = 0.4  # how quickly the hips answer a planted foot that would slide
SETTLE = 0.4  # and one that would float or sink
GRIP = 1.3  # gain on contacts, so that one foot is held before the other is let go

# World axes, contacts, travel, planted feet's travel from the hips, hip height, lowest foot from the hips.
_SIGNALS = [126, 4, 2, 2, 1, 1]


class Gesture(NamedTuple):
    """What a performer asks of the character's body in one frame."""

    axes: Float[Tensor, "batch 21 6"]  # each joint's forward and up, in the source's facing frame
    agility: Float[Tensor, "batch 1"]  # radians a frame: the fastest change that the body follows

    @staticmethod
    def brisk(axes: Float[Tensor, "batch 21 6"]) -> "Gesture":
        return Gesture(axes, torch.full_like(axes[:, 0, :1], BRISK))


class Ground(NamedTuple):
    """What grounding remembers. Feet are ankles and toes, in world axes."""

    source_hips: Float[Tensor, "batch 3"]
    source_feet: Float[Tensor, "batch 2 2 3"]  # from the hips
    smoothed: Float[Tensor, "batch 3 136"]  # the signals, and their first and second differences
    feet: Float[Tensor, "batch 2 2 3"]  # from the hips
    pace: Float[Tensor, "batch 2"]  # sums whose ratio is the character's stride over the source's
    push: Float[Tensor, "batch 2"]  # x and z added to each frame's travel
    lift: Float[Tensor, "batch 1"]
    position: Float[Tensor, "batch 2"]  # x and z
    lock: FootLock


def follow(
    state: Float[Tensor, "batch 3 signal"],
    target: Float[Tensor, "batch signal"],
    cutoff: Float[Tensor, "batch 1"],
) -> Float[Tensor, "batch 3 signal"]:
    """One implicit step of a third-order Butterworth filter, whose cut-off may change from frame to frame.

    It bounds the jerk that it passes by the cube of the cut-off, and lags by 2 / cut-off frames.
    """
    value, velocity, acceleration = state.unbind(1)
    velocity = velocity + acceleration
    value = value + velocity
    pull = cutoff * (cutoff * (cutoff * (target - value) - 2 * velocity) - 2 * acceleration)
    jerk = pull / (1 + cutoff * (2 + cutoff * (2 + cutoff)))
    return torch.stack([value, velocity, acceleration], 1) + jerk[:, None]


def _body(axes: Tensor, offsets: Tensor) -> Pose:
    """The character with its hips at the origin."""
    rotations = axes_to_matrix(axes.unflatten(1, (-1, 6)))
    return Pose(rotations, place_joints(PARENTS, rotations, F.pad(offsets[:, 1:], (0, 0, 1, 0))))


def _lowest(points: Tensor) -> Tensor:
    return clearance(points).flatten(1).amin(1, keepdim=True)


def _on_floor(xz: Tensor) -> Tensor:
    return F.pad(xz[..., None], (0, 1)).flatten(-2)[..., :3]


def _signals(
    source: Observation, axes: Tensor, last_hips: Tensor, last_feet: Tensor
) -> tuple[Tensor, Tensor]:
    """The source's feet from its hips, and all that is smoothed. It is smoothed together to stay in step."""
    hips, points = source.pose.positions[:, 0], feet(source.pose.positions)
    from_hips, travel = points - hips[:, None, None], hips - last_hips
    # Heights count from the lowest foot, as captured floors slope and performers climb.
    lowest = _lowest(from_hips)
    heights = clearance(from_hips) - lowest[..., None]
    contacts = contact_weights(from_hips + travel[:, None, None], last_feet, heights).flatten(1)
    stance = _planted_move(contacts, from_hips - last_feet)
    world = (axes.reshape(axes.shape[0], -1, 3) @ yaw_matrix(source.root.yaw).mT).flatten(1)
    return from_hips, torch.cat([world, contacts, travel[:, ::2], stance, hips[:, 1:2], lowest], 1)


def _planted_move(contacts: Tensor, moves: Tensor) -> Tensor:
    """The mean move of the planted joints along the ground. It fades out with the last of them."""
    return (contacts[:, None] @ moves.flatten(1, 2))[:, 0, ::2] / contacts.sum(1, keepdim=True).clamp(min=1)


def start_ground(source: Observation, gesture: Gesture, offsets: Float[Tensor, "batch 21 3"]) -> Ground:
    """The character at rest in this gesture, where the source stands."""
    size = size_of(offsets)[:, None]
    hips = source.pose.positions[:, 0]
    from_hips, signals = _signals(
        source, gesture.axes, hips, feet(source.pose.positions) - hips[:, None, None]
    )
    body = _body(signals[:, : _SIGNALS[0]], offsets / size[..., None])
    points, zero = feet(body.positions), torch.zeros_like(hips[:, :2])
    smoothed, lift = F.pad(signals[:, None], (0, 0, 0, 2)), _lowest(from_hips) - _lowest(points)
    position = hips[:, ::2] / size
    return Ground(hips, from_hips, smoothed, points, zero, zero, lift, position, FootLock.at(body.positions))


def ground(
    state: Ground, source: Observation, gesture: Gesture, offsets: Float[Tensor, "batch 21 3"]
) -> tuple[Ground, Pose]:
    """The world pose of the body with `offsets` as it makes this gesture.

    The character turns as the source does. It travels as far as its planted foot pushes it, which is what
    gives an elder, a child and an ogre each a pace of their own.
    """
    size = size_of(offsets)[:, None, None]
    source_feet, signals = _signals(source, gesture.axes, state.source_hips, state.source_feet)
    smoothed = follow(state.smoothed, signals, gesture.agility)
    axes, contacts, travel, source_stance, height, source_lowest = smoothed[:, 0].split(_SIGNALS, 1)
    contacts = contacts.clamp(0, 1)
    grip = (GRIP * contacts).clamp(max=1).unflatten(1, (2, 2))
    body = _body(axes, offsets / size)
    points = feet(body.positions)

    stance = _planted_move(contacts, points - state.feet)
    pace = PACE_MEMORY * state.pace + (torch.stack([stance, source_stance], 1) * source_stance[:, None]).sum(
        -1
    )
    ratio = ((pace[:, :1] + PACE_PRIOR) / (pace[:, 1:] + PACE_PRIOR)).clamp(1 / 3, 3.0)
    push = state.push.lerp(ratio * source_stance - stance, STEER)
    lift = state.lift.lerp(source_lowest - _lowest(points), SETTLE)
    move = ratio * travel + push
    position = state.position + move

    # The lock works around the origin, so that it keeps its precision however far the stream walks.
    lock = state.lock._replace(feet=state.lock.feet - _on_floor(move)[:, None, None])
    standing = Pose(body.rotations, body.positions + F.pad(height + lift, (1, 1))[:, None])
    lock, pose = lock_feet(lock, standing, grip)
    state = Ground(
        source.pose.positions[:, 0], source_feet, smoothed, points, pace, push, lift, position, lock
    )
    return state, Pose(pose.rotations, (pose.positions + _on_floor(position)[:, None]) * size)
