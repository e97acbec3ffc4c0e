"""Layers whose weights run round a closed Catmull-Rom spline as the gait cycles."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

POINTS = 4  # control points on the spline


def spline_weights(phase: Float[Tensor, "*batch"]) -> Float[Tensor, "*batch 4"]:
    """How much each control point counts at a phase, in cycles. Point k is met at phase k / 4."""
    offset = POINTS * phase.unsqueeze(-1) - torch.arange(POINTS, device=phase.device)
    distance = (offset - POINTS * torch.round(offset / POINTS)).abs()
    near = (1.5 * distance - 2.5) * distance * distance + 1
    far = ((2.5 - 0.5 * distance) * distance - 4) * distance + 2
    return torch.where(distance < 1, near, far)


def uniform(*shape: int, inputs: int) -> Tensor:
    """Starting weights that keep the size of a signal with this many inputs."""
    return (2 * torch.rand(shape) - 1) * inputs**-0.5


class PhaseLinear(nn.Module):
    """`x W(p) + b(p)`. With one control point it is a plain linear layer."""

    def __init__(self, inputs: int, outputs: int, points: int = POINTS) -> None:
        super().__init__()
        self.weight = nn.Parameter(uniform(points, inputs, outputs, inputs=inputs))
        self.bias = nn.Parameter(torch.zeros(points, outputs))

    def forward(
        self, x: Float[Tensor, "batch inputs"], blend: Float[Tensor, "batch point"]
    ) -> Float[Tensor, "batch outputs"]:
        # The layer is linear in its control points, so blend copies of the input and multiply once.
        stacked = (blend.unsqueeze(-1) * x.unsqueeze(1)).flatten(1)
        return torch.addmm(blend @ self.bias, stacked, self.weight.flatten(0, 1))


class PerSamplePhaseLinear(PhaseLinear):
    """The same layer as first published, building a weight matrix for each sample: the slow reference."""

    def forward(
        self, x: Float[Tensor, "batch inputs"], blend: Float[Tensor, "batch point"]
    ) -> Float[Tensor, "batch outputs"]:
        # Like the original, gather each sample's own four control points, and then mix them.
        points = (blend.argmax(1) + torch.arange(POINTS, device=x.device)[:, None]) % POINTS
        weights = sum(blend.gather(1, k[:, None])[..., None] * self.weight[k] for k in points)
        return (x.unsqueeze(1) @ weights).squeeze(1) + blend @ self.bias


class FactoredPhaseLinear(nn.Module):
    """A phase layer in CP form, `(x B * g(p)) A + b(p)`: only `rank` gains and the bias follow the phase."""

    def __init__(self, inputs: int, outputs: int, rank: int) -> None:
        super().__init__()
        self.down = nn.Parameter(uniform(inputs, rank, inputs=inputs))
        self.gain = nn.Parameter(1 + uniform(POINTS, rank, inputs=1))
        self.up = nn.Parameter(uniform(rank, outputs, inputs=rank))
        self.bias = nn.Parameter(torch.zeros(POINTS, outputs))

    def forward(
        self, x: Float[Tensor, "batch inputs"], blend: Float[Tensor, "batch point"]
    ) -> Float[Tensor, "batch outputs"]:
        return torch.addmm(blend @ self.bias, (x @ self.down) * (blend @ self.gain), self.up)
