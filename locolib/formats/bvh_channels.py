"""Which column of a BVH row holds which angle or coordinate."""

import numpy as np
from jaxtyping import Float

from locolib.formats.bvh_hierarchy import POSITIONS, ROTATIONS, SCALES


def _axis_order(channels: tuple[str, ...]) -> list[int]:
    """A missing axis goes in the middle, where it leaves the others their full range."""
    given = [ROTATIONS.index(name) for name in channels if name in ROTATIONS] or [2, 0, 1]
    return given[:1] + [axis for axis in range(3) if axis not in given] + given[1:]


class Layout:
    """Column numbers by joint and axis, with -1 where a joint has no such channel."""

    def __init__(self, channels: tuple[tuple[str, ...], ...]) -> None:
        spellings = {names: _axis_order(names) for names in set(channels)}
        places = {
            names: [
                names.index(name) if name in names else -1
                for name in (*(ROTATIONS[axis] for axis in order), *POSITIONS, *SCALES)
            ]
            for names, order in spellings.items()
        }
        starts = np.cumsum([0, *map(len, channels)])
        local = np.array([places[names] for names in channels])
        columns = np.where(local < 0, -1, local + starts[:-1, None])
        self.width = int(starts[-1])
        self.orders = np.array([spellings[names] for names in channels])
        self.angle_columns, self.position_columns = columns[:, :3], columns[:, 3:6]
        self.scale_columns = columns[:, 6:][columns[:, 6:] >= 0]

    def angles(self, rows: Float[np.ndarray, "time column"]) -> Float[np.ndarray, "3 joint time"]:
        """Degrees, in each joint's own order of axes."""
        angles = rows.T[self.angle_columns.T]
        angles[self.angle_columns.T < 0] = 0
        return angles

    def translations(
        self, rows: Float[np.ndarray, "time column"], offsets: Float[np.ndarray, "joint 3"]
    ) -> Float[np.ndarray, "time joint 3"]:
        """A position channel replaces its coordinate of the offset."""
        translations = np.repeat(offsets[None].astype(rows.dtype), len(rows), 0)
        moving = self.position_columns >= 0
        translations[:, moving] = rows[:, self.position_columns[moving]]
        return translations

    def rows(
        self, angles: Float[np.ndarray, "time joint 3"], translations: Float[np.ndarray, "time joint 3"]
    ) -> Float[np.ndarray, "time column"]:
        rows = np.ones((len(angles), self.width))  # what stays is a scale
        for values, columns in ((angles, self.angle_columns), (translations, self.position_columns)):
            rows[:, columns[columns >= 0]] = values[:, columns >= 0]
        return rows
