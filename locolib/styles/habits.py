"""How real walks depart from their typical stride, whatever the style: in turns, and from moment to moment.

A departure is a rotation vector for each of the 21 joints, then shifts of the hips and the two ankles.
"""

from collections.abc import Sequence
from typing import NamedTuple

import roma
import torch
from jaxtyping import Float
from torch import Tensor

from locolib.styles.features import NOW, Samples
from locolib.styles.stride import Stride, posture_points, posture_rotations, postures, ridge, waves

MODES, WINDOW = 48, 40  # ways to vary, and the frames over which one is measured


class Habits(NamedTuple):
    lean: Float[Tensor, "15 72"]  # from the bend of the path to the lean, the look and the feet's angle
    variation: Float[Tensor, "mode 5 72"]  # principal components, each a function of the phase

    @staticmethod
    def of(walks: Sequence[tuple[Stride, Samples]]) -> "Habits":
        """From consecutive samples of several styles, each with its own stride."""
        pieces = []
        for stride, samples in walks:
            actual, usual = postures(samples), stride.at(samples.phase)
            turns = roma.rotmat_to_rotvec(posture_rotations(actual) @ posture_rotations(usual).mT)
            shifts = (posture_points(actual) - posture_points(usual)) * torch.tensor([1.0, 0.0, 1.0])
            pieces.append((samples.inputs[:, :48], samples.phase, torch.cat([turns, shifts], 1).flatten(1)))
        trajectory, phase, departure = (torch.cat(column) for column in zip(*pieces, strict=True))
        bend = _bend(trajectory, phase)
        lean = ridge(bend, departure, torch.full((15,), 2e-3))

        basis, rest = (
            each.unfold(0, WINDOW, WINDOW).mT for each in (waves(phase, 2), departure - bend @ lean)
        )
        series = ridge(basis, rest, torch.full((5,), 2e-2)).flatten(1)
        spread, modes = torch.linalg.eigh(series.T @ series / len(series))
        return Habits(lean, (modes * spread.relu().sqrt()).T[-MODES:].unflatten(1, (5, 72)))

    def departure(
        self,
        trajectory: Float[Tensor, "count time 48"],
        phase: Float[Tensor, "count time"],
        whims: Float[Tensor, "count time mode"],
    ) -> Float[Tensor, "count time 24 3"]:
        """On this trajectory, with `whims` standard deviations of each way to vary."""
        varied = (whims.unsqueeze(-1) * waves(phase, 2).unsqueeze(-2)).flatten(-2) @ self.variation.flatten(
            0, 1
        )
        return (_bend(trajectory, phase) @ self.lean + varied).unflatten(-1, (24, 3))


def _bend(
    trajectory: Float[Tensor, "*batch 48"], phase: Float[Tensor, "*batch"]
) -> Float[Tensor, "*batch 15"]:
    """The turn ahead, the turn behind and the sideways pull, each varying with the phase."""
    x, _, sin, _ = trajectory.unflatten(-1, (4, 12)).unbind(-2)
    signs = torch.stack([sin[..., NOW + 3], sin[..., NOW - 3], 5 * (x[..., NOW + 2] + x[..., NOW - 2])], -1)
    return (signs.tanh().unsqueeze(-1) * waves(phase, 2).unsqueeze(-2)).flatten(-2)
