"""Finding ground that a take could have been captured on, after Holden, Komura and Saito (2017)."""

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional

from locolib.errors import InputError
from locolib.motion.contacts import clearance, detect_contacts
from locolib.motion.rig import feet
from locolib.transitions.ground import Ground, heights_under, smoothed

CELLS = 128
CELL = 0.04  # metres


def patch_library(ground: Ground, count: int = 1000, seed: int = 0) -> Float[Tensor, "patch 128 128"]:
    """Squares cut from a large map at random places, turns and flips, each with a mean height of zero."""
    generator = torch.Generator().manual_seed(seed)
    rows, columns = (
        torch.randint(size - CELLS + 1, (count,), generator=generator) for size in ground.heights.shape
    )
    patches = []
    for index, (row, column) in enumerate(zip(rows.tolist(), columns.tolist(), strict=True)):
        patch = ground.heights[row : row + CELLS, column : column + CELLS].rot90(index % 4)
        patches.append((patch.flip(0) if index % 8 < 4 else patch) - patch.mean())
    return torch.stack(patches)


def fit_ground(
    positions: Float[Tensor, "time 21 3"],
    library: Float[Tensor, "patch 128 128"],
    *,
    keep: int = 5,
    jumping: bool = False,
    bend: bool = True,
) -> list[Ground]:
    """The patches that best meet the planted feet and stay below the others, each then bent to touch."""
    planted = detect_contacts(feet(positions), level_ground=False).flatten()
    if not planted.any():
        raise InputError("No foot is ever planted in these frames, so no ground can be fitted to them.")
    points, soles = feet(positions).flatten(0, 2), clearance(feet(positions)).flatten()
    corner = points[planted].mean(0)[::2] - CELL * (CELLS - 1) / 2
    origin = (float(corner[0]), float(corner[1]))

    excess = heights_under(library, origin, CELL, points) - soles
    shift = excess[:, planted].mean(1, keepdim=True)
    excess = excess - shift
    airborne = excess.clamp(min=0) ** 2 + jumping * (-excess - 0.05).clamp(min=0) ** 2
    cost = 0.1 * excess[:, planted].square().mean(1) + airborne[:, ~planted].mean(1).nan_to_num()
    best = cost.argsort()[:keep]
    maps = library[best] - shift[best].unsqueeze(-1)
    if bend:
        line = torch.arange(CELLS) * CELL
        grid = torch.stack(torch.meshgrid(line + origin[0], line + origin[1], indexing="xy"), -1).flatten(
            0, 1
        )
        bends = _radial_basis(points[planted][:, ::2], -excess[best][:, planted].T, grid).T.view(
            -1, CELLS, CELLS
        )
        maps = maps + smoothed(smoothed(bends, 1).mT, 1).mT
    return [Ground(heights, origin, CELL) for heights in maps]


def _radial_basis(centres: Tensor, values: Tensor, points: Tensor) -> Tensor:
    """A ridge fit with a logistic kernel, which fades to nothing about a stride from any footfall."""

    def kernel(places: Tensor) -> Tensor:
        distance = torch.cdist(places, centres) / 0.12
        return 4 * functional.sigmoid(distance) * functional.sigmoid(-distance)

    return kernel(points) @ torch.linalg.solve(kernel(centres) + 0.1 * torch.eye(len(centres)), values)
