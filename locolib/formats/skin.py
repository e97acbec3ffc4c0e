"""A mesh of capsules, bound to a skeleton at rest."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

_AROUND = 12  # vertices in a ring
_CAP = np.radians([90, 67.5, 45, 22.5, 0])  # the latitudes of a round end's rings


class Ball(NamedTuple):
    """One end of a capsule, carried by a joint."""

    joint: int
    centre: Float[np.ndarray, "3"]  # metres, in the world
    radius: float


class Mesh(NamedTuple):
    vertices: Float[np.ndarray, "vertex 3"]
    normals: Float[np.ndarray, "vertex 3"]
    joints: Int[np.ndarray, " vertex"]  # each vertex follows one joint
    triangles: Int[np.ndarray, "triangle 3"]


def capsule_mesh(capsules: list[tuple[Ball, Ball]]) -> Mesh:
    """Two half spheres for each pair of balls, joined by a cone."""
    latitude = np.concatenate([-_CAP, _CAP[::-1]])[:, None]
    longitude = np.linspace(0, 2 * np.pi, _AROUND, endpoint=False)
    sphere = np.stack(
        np.broadcast_arrays(
            np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)
        ),
        -1,
    ).reshape(2, -1, 3)
    grid = np.arange(sphere.size // 3).reshape(-1, _AROUND)
    turned = np.roll(grid, -1, 1)
    # A pole is a ring of no width, so half of the triangles that would touch it have no area.
    below, above = (
        np.stack([grid[:-1], turned[:-1], turned[1:]], -1),
        np.stack([grid[:-1], turned[1:], grid[1:]], -1),
    )
    triangles = np.concatenate([below[1:], above[:-1]]).reshape(-1, 3)
    parts = []
    for index, ends in enumerate(capsules):
        normals = sphere @ _frame_along(ends[1].centre - ends[0].centre)
        vertices = [ball.centre + ball.radius * half for ball, half in zip(ends, normals, strict=True)]
        joints = np.repeat([ball.joint for ball in ends], sphere.shape[1])
        parts.append(
            (np.concatenate(vertices), normals.reshape(-1, 3), joints, triangles + index * grid.size)
        )
    return Mesh(*map(np.concatenate, zip(*parts, strict=True)))


def _frame_along(direction: np.ndarray) -> np.ndarray:
    """Three right-handed axes as rows, the last of them along `direction`."""
    length = np.linalg.norm(direction)
    along = direction / length if length > 1e-9 else np.array([0.0, 1.0, 0.0])
    across = np.cross(np.eye(3)[np.abs(along).argmin()], along)
    across /= np.linalg.norm(across)
    return np.stack([across, np.cross(along, across), along])
