"""Interpolation across unknown frames, and the smoothing of its joins, on any rig and at any rate."""

from dataclasses import replace

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from scipy.linalg import solveh_banded
from torch import Tensor

from locolib.motion.clip import Clip, slerp
from locolib.motion.rotations import unit
from locolib.transitions.curves import continuous
from locolib.transitions.gaps import near_gaps

MARGIN = 3  # frames on each side that a third difference across a seam touches
_TREND = 0.1  # seconds of known motion that a seam continues
_JITTER = 0.015  # seconds; faster wiggles in that motion are the sensor's, and are not continued
_LONGEST_REACH = 30.0  # frames; beyond it the equations lose their precision
_THIRD_DIFFERENCE = (-1.0, 3.0, -3.0, 1.0)


def seam_margin(fps: float) -> int:
    """How many known frames on each side of a gap `smooth_seams` wants."""
    return MARGIN + round(_TREND * fps)


def interpolated(clip: Clip, known: Bool[Tensor, " time"], frames: Int[Tensor, " frame"]) -> Clip:
    """These frames of the clip, each unknown one slerped between the known frames around it."""
    kept = known.nonzero()[:, 0]
    before, after = (
        kept[torch.searchsorted(kept, frames, right=True) - 1],
        kept[torch.searchsorted(kept, frames)],
    )
    amount = ((frames - before) / (after - before).clamp(min=1)).to(clip.rotations.dtype)[:, None, None]
    rotations = torch.where(
        amount == 0, clip.rotations[before], slerp(clip.rotations[before], clip.rotations[after], amount)
    )
    return replace(
        clip,
        rotations=rotations,
        translations=clip.translations[before].lerp(clip.translations[after], amount),
    )


def smooth_seams(clip: Clip, known: Bool[Tensor, " time"], reach: Float[Tensor, " time"]) -> Clip:
    """The unknown frames changed as little as it takes to meet the known ones without a jolt.

    The change cancels the third differences that straddle a seam and leaves those inside a gap as they
    are. It dies away over `reach` frames.
    """
    if len(clip) < len(_THIRD_DIFFERENCE):
        return clip
    signed = continuous(clip.rotations)
    values = torch.cat([signed, clip.translations], -1).flatten(1).double().numpy()
    # Known frames near a gap may give a little in the solve, though not in the result. Its edges may not.
    yielding = near_gaps(known, round(_TREND * clip.fps)) & ~near_gaps(known, 1)
    reach = torch.where(known, _JITTER * clip.fps, reach).clamp(max=_LONGEST_REACH)
    free = (~known | yielding).numpy()
    jolts = np.diff(values, 3, axis=0)
    jolts[np.convolve((~known).numpy(), np.ones(4), "valid") == 4] = 0

    # The normal equations are banded, so time grows only as the number of frames.
    bands, pull = np.zeros((4, len(free))), np.zeros_like(values)
    for first, weight in enumerate(_THIRD_DIFFERENCE):
        pull[first : first + len(jolts)] -= weight * jolts
        for distance, other in enumerate(_THIRD_DIFFERENCE[first:]):
            bands[distance, first : first + len(jolts)] += weight * other
    for distance in range(4):
        bands[distance] *= free & np.roll(free, -distance)
    bands[0] += np.where(free, reach.double().numpy() ** -6, 1.0)
    change = (
        torch.from_numpy(solveh_banded(bands, pull * free[:, None], lower=True))
        .to(signed)
        .view(len(clip), -1, 7)
    )
    change[known] = 0
    rotations = torch.where(known[:, None, None], clip.rotations, unit(signed + change[..., :4]))
    return replace(clip, rotations=rotations, translations=clip.translations + change[..., 4:])
