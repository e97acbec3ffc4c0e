"""Uneven ground: height maps, generated landscapes, and flat takes warped onto them."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional

from locolib.errors import InputError
from locolib.motion.contacts import clearance
from locolib.motion.kinematics import two_bone_ik
from locolib.motion.rig import FPS, feet
from locolib.motion.rotations import rotate, unit

PATCH = 13  # points along each side of what RTN sees
PATCH_SIZE = 2.06  # metres


@dataclass(frozen=True, eq=False)
class Ground:
    """A height map in metres: `heights[row, column]` is at `origin + cell * (column, row)` in x and z."""

    heights: Any  # [z, x]: a tensor, an array or nested lists, kept as a tensor
    origin: tuple[float, float] = (0.0, 0.0)
    cell: float = 0.04

    def __post_init__(self) -> None:
        try:
            heights = torch.as_tensor(self.heights, dtype=torch.float32)
        except (TypeError, ValueError):
            heights = torch.empty(0)
        if heights.ndim != 2 or min(heights.shape) < 2 or not heights.isfinite().all() or not self.cell > 0:
            raise InputError("A height map needs at least 2 x 2 finite heights and a cell size above zero.")
        object.__setattr__(self, "heights", heights)

    def to(self, device: str | torch.device) -> "Ground":
        return replace(self, heights=self.heights.to(device))

    def under(self, points: Float[Tensor, "*batch 3"]) -> Float[Tensor, "*batch"]:
        """The ground's height below each point. Beyond the map, its edge carries on."""
        return heights_under(self.heights[None], self.origin, self.cell, points)[0]

    def patch(self, root: Float[Tensor, "*batch 3"]) -> Float[Tensor, "*batch 169"]:
        """Heights relative to the root, on a grid around it that keeps to the world's axes."""
        line = torch.linspace(-PATCH_SIZE / 2, PATCH_SIZE / 2, PATCH, device=root.device)
        z, x = torch.meshgrid(line, line, indexing="ij")
        return self.under(root.unsqueeze(-2) + torch.stack([x, 0 * x, z], -1).flatten(0, 1)) - root[..., 1:2]

    def around(self, points: Float[Tensor, "*batch 3"], margin: float = 1.5) -> "Ground":
        """The part of the map within `margin` metres of the box that holds these points."""
        cells = (points.reshape(-1, 3)[:, ::2] - points.new_tensor(self.origin)) / self.cell
        x, z = (cells.amin(0) - margin / self.cell).clamp(min=0).long().tolist()
        right, far = (cells.amax(0) + margin / self.cell).long().tolist()
        origin = (self.origin[0] + x * self.cell, self.origin[1] + z * self.cell)
        return Ground(self.heights[z : far + 1, x : right + 1], origin, self.cell)


def heights_under(
    maps: Float[Tensor, "map z x"],
    origin: tuple[float, float],
    cell: float,
    points: Float[Tensor, "*batch 3"],
) -> Float[Tensor, "map *batch"]:
    """Bilinear heights below the same points in several maps."""
    x = (points[..., 0] - origin[0]) * (2 / cell / (maps.shape[2] - 1)) - 1
    z = (points[..., 2] - origin[1]) * (2 / cell / (maps.shape[1] - 1)) - 1
    grid = torch.stack([x, z], -1).reshape(1, 1, -1, 2)
    return functional.grid_sample(maps[None], grid, padding_mode="border", align_corners=True).view(
        -1, *x.shape
    )


def landscape(seed: int, cells: int = 1024, cell: float = 0.04) -> Ground:
    """Generated ground, centred on the origin: fractal hills, in places cut into steps of 14 cm."""
    generator = torch.Generator().manual_seed(seed)

    def noise(wavelength: float) -> Tensor:
        coarse = torch.randn(1, 1, *[round(cells * cell / wavelength) + 2] * 2, generator=generator)
        return functional.interpolate(coarse, (cells, cells), mode="bicubic", align_corners=True)[0, 0]

    hills = 0.3 * noise(3.0) + 0.08 * noise(1.2) + 0.025 * noise(0.5)
    levels = hills / 0.14
    steps = 0.14 * (levels.floor() + (12 * (levels - levels.floor() - 0.5)).sigmoid())
    corner = -(cells - 1) * cell / 2
    return Ground(hills.lerp(steps, (6 * noise(4.0)).sigmoid()), (corner, corner), cell)


def smoothed(values: Float[Tensor, "batch time channel"], reach: int) -> Float[Tensor, "batch time channel"]:
    """A triangular blur over time, `reach` frames each way and twice."""
    for _ in range(2):
        padded = functional.pad(values.mT, (reach, reach), mode="replicate")
        values = functional.avg_pool1d(padded, 2 * reach + 1, 1).mT
    return values


def lifts(
    soles: Float[Tensor, "batch time 2 2 3"], ground: Ground, fps: float = FPS
) -> tuple[Float[Tensor, "batch time 2"], Float[Tensor, "batch time"]]:
    """How far each ankle and the hips must rise for a flat take to walk on this ground.

    A planted foot takes the height under it, a swinging one clears what it passes, and the hips follow
    the lower of the two.
    """
    under = ground.under(soles)
    standing = under[..., 0].maximum(under[..., 1] - 0.04)
    reach = max(1, round(fps / 15))
    clearing = smoothed(functional.max_pool1d(standing.mT, 2 * reach + 1, 1, reach).mT, reach).maximum(
        standing
    )
    speed = torch.gradient(soles, dim=1)[0].norm(dim=-1).amin(-1) * fps
    ankles = standing.lerp(clearing, smoothed((speed - 0.3).clamp(0, 1), 1) ** 2)
    return ankles, smoothed(ankles.amin(-1, keepdim=True), 2 * reach)[..., 0]


def warped(positions: Float[Tensor, "batch time 21 3"], ground: Ground) -> Float[Tensor, "batch time 21 3"]:
    """Takes from a flat floor moved onto `ground`, with every bone at its length."""
    ankles, hips = lifts(feet(positions), ground)
    raised = positions + functional.pad(hips[..., None, None], (1, 1))
    hip, knee, ankle, toe = raised[..., -8:, :].unflatten(-2, (2, 4)).unbind(-2)
    target = ankle + functional.pad((ankles - hips.unsqueeze(-1)).unsqueeze(-1), (1, 1))
    upper, lower = two_bone_ik(
        hip, knee, ankle, target, unit(hip[..., :1, :] - hip[..., 1:, :]).expand_as(hip)
    )
    new_knee = hip + rotate(upper, knee - hip)
    new_ankle = new_knee + rotate(lower, ankle - knee)
    slope = (ground.under(toe) - ankles).clamp(-0.04, 0.04)
    foot = unit(toe - ankle + functional.pad(slope.unsqueeze(-1), (1, 1))) * (toe - ankle).norm(
        dim=-1, keepdim=True
    )
    legs = torch.stack([hip, new_knee, new_ankle, new_ankle + foot], -2).flatten(-3, -2)
    return torch.cat([raised[..., :-8, :], legs], -2)


def sole_heights(positions: Float[Tensor, "*batch 21 3"], ground: Ground) -> Float[Tensor, "*batch 2 2"]:
    """How far heels and toes are above the ground, in metres."""
    return clearance(feet(positions)) - ground.under(feet(positions))
