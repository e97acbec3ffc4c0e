"""Fixed gaps on which the bare network is validated, before seams and feet are finished."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from locolib.datasets import Take
from locolib.metrics import gap_ratio
from locolib.motion.rig import FPS
from locolib.transitions.context import Context, context_at, find_slots
from locolib.transitions.curves import to_curves
from locolib.transitions.filler import Filler
from locolib.transitions.windows import thinned

# Frames in the gap, and whether one pose a second is all that is known.
TRIALS = {"5": (5, False), "15": (15, False), "30": (30, False), "45": (45, False), "keys": (29, True)}


class Trial(NamedTuple):
    context: Context
    truth: Float[Tensor, "gap time 87"]  # from edge to edge


def trials(groups: Mapping[str, Sequence[Take]], device: str = "cpu", most: int = 400) -> dict[str, Trial]:
    found = {}
    for group, takes in groups.items():
        curves = [to_curves(take.clip) for take in takes]
        for name, (gap, bare) in TRIALS.items():
            places = [(take, start) for take in curves for start in range(9, len(take) - gap - 10, 17)]
            if places:
                parts = [_trial(take, start, gap, bare) for take, start in thinned(places, most)]
                *context, truth = (torch.cat(part).to(device) for part in zip(*parts, strict=True))
                found[f"{group}, {name}"] = Trial(Context(*context), truth)
    return found


def _trial(curves: Tensor, start: int, gap: int, bare: bool) -> tuple[Tensor, ...]:
    since = torch.arange(len(curves)) - start
    known = since % (gap + 1) == 0 if bare else (since <= 0) | (since > gap)
    frames, found = find_slots(known, torch.tensor([[start, start + gap + 1]]), FPS)
    return *context_at(curves[frames], frames, found, FPS), curves[None, start : start + gap + 2]


@torch.no_grad()
def gap_ratios(filler: Filler, trials: Mapping[str, Trial], **options: Any) -> dict[str, float]:
    """The `options` go to `Filler.fill`."""
    ratios = {}
    for name, (context, truth) in trials.items():
        progress = torch.linspace(0, 1, truth.shape[1], device=truth.device).expand(len(truth), -1)
        filled = filler.fill(context, progress, **options)[0]
        ratios[name] = float(gap_ratio(filler.body.pose(filled).positions, filler.body.pose(truth).positions))
    return ratios
