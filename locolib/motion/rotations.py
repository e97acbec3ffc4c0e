"""The few rotation-matrix helpers that roma lacks, or that a real-time step needs in fewer operations."""

import torch
from jaxtyping import Float
from torch import Tensor


def compose(
    first: Float[Tensor, "*#batch 3 3"], second: Float[Tensor, "*#batch 3 3"]
) -> Float[Tensor, "*batch 3 3"]:
    """`first @ second`. A GPU's matrix kernels are slow at this size, so there it is spelled out."""
    if first.is_cuda:
        return (first.unsqueeze(-1) * second.unsqueeze(-3)).sum(-2)
    return first @ second


def rotate(rotation: Float[Tensor, "... 3 3"], vector: Float[Tensor, "... 3"]) -> Float[Tensor, "... 3"]:
    """Apply rotations to vectors; their leading axes broadcast."""
    return (rotation * vector.unsqueeze(-2)).sum(-1)


def unit(vector: Float[Tensor, "*batch axis"]) -> Float[Tensor, "*batch axis"]:
    """The vector's direction, or zero for a zero vector."""
    return vector / vector.norm(dim=-1, keepdim=True).clamp(min=1e-9)


def yaw_matrix(yaw: Float[Tensor, "*batch"]) -> Float[Tensor, "*batch 3 3"]:
    """A turn about the vertical. A positive yaw takes +Z towards +X, which is to the left."""
    cos, sin, zero = yaw.cos(), yaw.sin(), torch.zeros_like(yaw)
    return torch.stack([cos, zero, sin, zero, zero + 1, zero, -sin, zero, cos], -1).unflatten(-1, (3, 3))


def wrap(angle: Float[Tensor, "*batch"]) -> Float[Tensor, "*batch"]:
    """The same angle within -pi to pi."""
    return angle - 2 * torch.pi * torch.round(angle / (2 * torch.pi))


def matrix_to_axes(rotation: Float[Tensor, "*batch 3 3"]) -> Float[Tensor, "*batch 6"]:
    """A rotation's forward (Z) and up (Y) axes: six numbers with no jumps, for networks."""
    return torch.cat([rotation[..., 2], rotation[..., 1]], -1)


def axes_to_matrix(axes: Float[Tensor, "*batch 6"]) -> Float[Tensor, "*batch 3 3"]:
    """The rotation with these rough forward and up axes, by Gram-Schmidt."""
    forward = unit(axes[..., :3])
    left = unit(torch.linalg.cross(axes[..., 3:], forward))
    return torch.stack([left, torch.linalg.cross(forward, left), forward], -1)
