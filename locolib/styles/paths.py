"""Commands that take a character through a list of points."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from locolib.errors import InputError
from locolib.formats.table import read_table
from locolib.motion.rig import FPS
from locolib.styles.cues import LONGEST
from locolib.styles.style import FASTEST_TURN, STRONGEST_PULL

Points = str | Path | Sequence[Sequence[float]] | np.ndarray | Tensor

ACCELERATION = 2.0  # metres a second squared
SETTLE = 40  # frames from the last command to standing still
_GRAIN = 0.02  # metres
_UNITS = {"": 1.0, "m": 1.0, "metres": 1.0, "meters": 1.0, "cm": 0.01, "mm": 0.001}


def path_points(path: Points) -> Float[Tensor, "point 2"]:
    """The x and z, in metres, of a CSV file's rows or of a list of pairs."""
    if isinstance(path, str | Path):
        units, rows = read_table(path, ("x", "z"))
        if strange := set(units.values()) - set(_UNITS):
            raise InputError(f"{path} gives its points in {strange.pop()!r}; use m, cm or mm.")
        path = [[row.number(axis) * _UNITS[units[axis]] for axis in "xz"] for row in rows]
    problem = InputError("A path is one or more points, each a pair of finite numbers x, z in metres.")
    try:
        points = torch.as_tensor(np.asarray(path, dtype=np.float64))
    except (TypeError, ValueError) as error:
        raise problem from error
    if points.ndim != 2 or points.shape[1] != 2 or not len(points) or not points.isfinite().all():
        raise problem
    return points


def path_commands(
    points: Float[Tensor, "point 2"], speed: float, facing: float = 0.0
) -> Float[Tensor, "time 3"]:
    """From rest at the origin, through every point, to rest at the last. Tight bends slow the walk down.

    The place on the path is kept by time, not by nearness, so a path may cross or retrace itself.
    """
    corners = np.concatenate([np.zeros((1, 2)), points.numpy()])
    along = np.concatenate([[0], np.hypot(*np.diff(corners, axis=0).T).cumsum()])
    if along[-1] < 5 * _GRAIN:
        raise InputError("The path must lead at least 0.1 m from the origin, where every walk starts.")
    if along[-1] > speed * LONGEST:
        raise InputError(
            f"A path of {along[-1]:.4g} m takes longer than the {LONGEST:g} s allowed at {speed:.2f} m/s; "
            "its points must be in metres."
        )

    def at(distance: np.ndarray) -> np.ndarray:
        return np.stack([np.interp(distance, along, axis) for axis in corners.T], -1)

    def heading(start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        return np.arctan2(*(at(stop) - at(start)).T)

    distance = np.linspace(0, along[-1], round(along[-1] / _GRAIN) + 1)
    inner = distance.clip(_GRAIN, along[-1] - _GRAIN)
    bend = (
        np.abs(np.angle(np.exp(1j * (heading(inner, inner + 0.8) - heading(inner - 0.8, inner))))) / 0.8
        + 1e-6
    )
    limit = np.minimum(speed, 0.9 * np.minimum(FASTEST_TURN / bend, np.sqrt(STRONGEST_PULL / bend))) ** 2
    limit[[0, -1]] = 0
    # Squared speed may change by at most `gain` with distance, braking as well as speeding up.
    gain = 2 * ACCELERATION * distance
    speeds = np.sqrt(
        np.minimum(
            np.minimum.accumulate(limit - gain) + gain,
            np.minimum.accumulate((limit + gain)[::-1])[::-1] - gain,
        ).clip(0)
    )
    seconds = np.concatenate([[0], (2 * np.diff(distance) / (speeds[1:] + speeds[:-1])).cumsum()])
    reached = np.interp(np.arange(np.ceil(seconds[-1] * FPS) + SETTLE) / FPS, seconds, distance)
    velocity = np.diff(at(reached), axis=0) * FPS
    yaw = heading(reached[1:] - 0.15, reached[1:] + 0.15) + facing
    return torch.from_numpy(np.column_stack([velocity, yaw])).float()
