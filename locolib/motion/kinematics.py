"""Forward kinematics and its inverse for two bones, over any leading batch axes."""

from functools import lru_cache
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from locolib.motion.rotations import axes_to_matrix, compose, rotate, unit


class Pose(NamedTuple):
    """Joints in the world, at one frame or many."""

    rotations: Float[Tensor, "*batch joint 3 3"]
    positions: Float[Tensor, "*batch joint 3"]  # metres


class _Tree(NamedTuple):
    levels: list[Tensor]  # the joints at each depth
    level_parents: list[Tensor]  # where each one's parent stands in the level above
    order: Tensor  # where each joint stands among the joined levels
    parents: Tensor  # with 0 for a root
    is_root: Tensor
    ancestry: Tensor  # [joint, other] is 1 where other is the joint or above it


@lru_cache(maxsize=32)
@torch.inference_mode(False)
def _tree(parents: tuple[int, ...], device: torch.device) -> _Tree:
    levels: list[list[int]] = []
    depth, slot = [0] * len(parents), [0] * len(parents)
    ancestry = torch.eye(len(parents))
    for joint, parent in enumerate(parents):
        if parent >= 0:
            depth[joint] = depth[parent] + 1
            ancestry[joint] += ancestry[parent]
        if depth[joint] == len(levels):
            levels.append([])
        slot[joint] = len(levels[depth[joint]])
        levels[depth[joint]].append(joint)
    indices = [torch.tensor(level, device=device) for level in levels]
    above = [torch.tensor([slot[parents[joint]] for joint in level], device=device) for level in levels]
    links = torch.tensor(parents, device=device)
    return _Tree(
        indices, above, torch.cat(indices).argsort(), links.clamp(min=0), links < 0, ancestry.to(device)
    )


def _parent_rotations(parents: tuple[int, ...], world: Tensor) -> Tensor:
    tree = _tree(parents, world.device)
    identity = torch.eye(3, device=world.device, dtype=world.dtype)
    return torch.where(tree.is_root[:, None, None], identity, world.index_select(-3, tree.parents))


def world_rotations(
    parents: tuple[int, ...], local: Float[Tensor, "*batch joint 3 3"]
) -> Float[Tensor, "*batch joint 3 3"]:
    """Chain each joint's rotation onto its parent's, a whole depth of the tree at a time."""
    tree = _tree(parents, local.device)
    chained = [local.index_select(-3, tree.levels[0])]
    for joints, above in zip(tree.levels[1:], tree.level_parents[1:], strict=True):
        chained.append(compose(chained[-1].index_select(-3, above), local.index_select(-3, joints)))
    return torch.cat(chained, -3).index_select(-3, tree.order)


def local_rotations(
    parents: tuple[int, ...], world: Float[Tensor, "*batch joint 3 3"]
) -> Float[Tensor, "*batch joint 3 3"]:
    """The inverse of `world_rotations`."""
    return compose(_parent_rotations(parents, world).mT, world)


def place_joints(
    parents: tuple[int, ...],
    world: Float[Tensor, "... joint 3 3"],
    translations: Float[Tensor, "... joint 3"],
) -> Float[Tensor, "... joint 3"]:
    """World positions from world rotations: each joint is the sum of the bones that lead to it."""
    bones = rotate(_parent_rotations(parents, world), translations)
    # Mixed precision on a GPU would round this product to millimetres; it leaves doubles alone.
    exact = torch.float64 if bones.is_cuda else bones.dtype
    ancestry = _tree(parents, world.device).ancestry
    return (bones.mT.to(exact) @ ancestry.to(exact).T).mT.to(bones.dtype)


def forward_kinematics(
    parents: tuple[int, ...],
    local: Float[Tensor, "... joint 3 3"],
    translations: Float[Tensor, "... joint 3"],
) -> Pose:
    """The world pose of parent-relative rotations and translations."""
    world = world_rotations(parents, local)
    return Pose(world, place_joints(parents, world, translations))


def two_bone_ik(
    hip: Float[Tensor, "*batch 3"],
    knee: Float[Tensor, "*batch 3"],
    ankle: Float[Tensor, "*batch 3"],
    target: Float[Tensor, "*batch 3"],
    hinge: Float[Tensor, "*batch 3"],
) -> tuple[Float[Tensor, "*batch 3 3"], Float[Tensor, "*batch 3 3"]]:
    """The world turns of the upper and lower bone that bring the ankle to `target`, or nearest to it.

    A bent limb keeps its plane. A straight one has none, so it bends about `hinge` (for a knee, the left).
    """
    upper, lower = knee - hip, ankle - knee
    upper_length, lower_length = upper.norm(dim=-1, keepdim=True), lower.norm(dim=-1, keepdim=True)
    normal = torch.linalg.cross(unit(upper), unit(lower)) + 0.05 * hinge
    aim, old_aim = unit(target - hip), unit(ankle - hip)
    reach = (target - hip).norm(dim=-1, keepdim=True).clamp(min=1e-4).minimum(upper_length + lower_length)
    along = ((reach**2 + upper_length**2 - lower_length**2) / (2 * reach)).clamp(-upper_length, upper_length)
    aside = (upper_length**2 - along**2).clamp(min=1e-12).sqrt()
    # The knee stays on the side where it was, so a target at the ankle changes nothing.
    old_aside = upper - old_aim * (upper * old_aim).sum(-1, keepdim=True)
    side = old_aside + (aside - old_aside.norm(dim=-1, keepdim=True)).clamp(min=0) * unit(
        torch.linalg.cross(old_aim, normal)
    )
    new_upper = along * aim + aside * unit(torch.linalg.cross(aim, torch.linalg.cross(side, old_aim)))
    bones = torch.stack([upper, lower, new_upper, reach * aim - new_upper], -2)
    frames = axes_to_matrix(torch.cat([bones, normal.unsqueeze(-2).expand_as(bones)], -1))
    turns = compose(frames[..., 2:, :, :], frames[..., :2, :, :].mT)
    return turns[..., 0, :, :], turns[..., 1, :, :]
