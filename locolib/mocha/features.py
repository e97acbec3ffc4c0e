"""The paper's two descriptions of a window: X in the last frame's root, and Y relative to each parent.

Both give every joint 15 numbers: position, two axes, velocity and angular velocity. Velocities look back
only, where the paper's look both ways.
"""

import torch
from jaxtyping import Float
from torch import Tensor

from locolib.mocha.bodies import at_parents
from locolib.motion.kinematics import Pose, local_rotations, place_joints, world_rotations
from locolib.motion.rig import FPS, NAMES, PARENTS
from locolib.motion.root import Root
from locolib.motion.rotations import axes_to_matrix, compose, matrix_to_axes

Window = Float[Tensor, "batch time 21 15"]
QUANTITIES = [3, 6, 3, 3]


def _rate(changes: Tensor) -> Tensor:
    return torch.cat([changes[:, :1], changes], 1) * FPS


def describe(
    rotations: Float[Tensor, "batch time 21 3 3"], positions: Float[Tensor, "batch time 21 3"]
) -> Window:
    """Rotations and positions, with their velocities."""
    turn = compose(rotations[:, 1:], rotations[:, :-1].mT)
    skew = (turn - turn.mT) / 2
    spin = torch.stack([skew[..., 2, 1], skew[..., 0, 2], skew[..., 1, 0]], -1)
    return torch.cat([positions, matrix_to_axes(rotations), _rate(positions.diff(dim=1)), _rate(spin)], -1)


def parent_relative(pose: Pose, last: Root, offsets: Float[Tensor, "batch 21 3"]) -> Window:
    """Y, from windows of world poses and the root of each one's last frame."""
    seen = Root(last.position[:, None], last.yaw[:, None]).to_local(pose)
    bones = offsets[:, None, 1:].expand(-1, pose.positions.shape[1], -1, -1)
    return describe(local_rotations(PARENTS, seen.rotations), torch.cat([seen.positions[:, :, :1], bones], 2))


def root_relative(y: Window) -> Window:
    """X from Y, by forward kinematics with velocities."""
    offsets, axes, velocities, spins = y.split(QUANTITIES, -1)
    world = world_rotations(PARENTS, axes_to_matrix(axes))
    positions, carried, spins = place_joints(PARENTS, world, torch.stack([offsets, velocities, spins]))
    # Each bone is also swung by its parent's spin, and carries everything below it along.
    swing = torch.linalg.cross(at_parents(spins), positions - at_parents(positions))
    unturned = torch.eye(3, device=y.device).expand(len(NAMES), 3, 3)
    return torch.cat(
        [positions, matrix_to_axes(world), carried + place_joints(PARENTS, unturned, swing), spins], -1
    )
