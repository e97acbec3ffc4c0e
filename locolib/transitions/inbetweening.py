"""`locolib.inbetween` and `locolib.upsample`."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import torch

from locolib.errors import InputError
from locolib.formats import limits
from locolib.motion.clip import Clip
from locolib.motion.retarget import Calibration
from locolib.motion.survey import calibration_frames, picked
from locolib.transitions.context import LONGEST_GAP
from locolib.transitions.filler import Filler
from locolib.transitions.filling import calibrated, fill_unknown
from locolib.transitions.gaps import known_frames
from locolib.transitions.ground import Ground
from locolib.transitions.seams import interpolated
from locolib.transitions.uneven import fill_on_ground
from locolib.transitions.weights import load_filler

FASTEST_FPS = 1000.0
MOST_POSES = limits.POSES // 4  # frames times joints that upsampling makes


def inbetween(
    clip: Clip,
    gaps: Iterable,
    *,
    seed: int | None = None,
    ground: Ground | None = None,
    filler: Filler | None = None,
) -> Clip:
    """The clip with each gap `(start, stop)` made afresh. Its frames are never read, and no others change.

    With no `seed` the motion is the likeliest one; each seed gives a variation. On a `ground`, the feet
    follow that height map. `filler` replaces the shipped network, and runs on its own device.
    """
    home, clip = clip.rotations.device, clip.to("cpu")
    known = known_frames(gaps, len(clip), clip.fps)
    if known.all():
        return clip.to(home)
    bridge = calibrated(clip, known)
    fill = partial(_fill_take, bridge=bridge, filler=filler or load_filler(), seed=seed)
    if ground is None:
        return fill(clip, known).to(home)
    return fill_on_ground(clip, known, bridge, ground.to("cpu"), fill).to(home)


def _fill_take(
    clip: Clip, known: torch.Tensor, bridge: Calibration, filler: Filler, seed: int | None
) -> Clip:
    """An added T-pose at the start would look like a violent movement, so it is kept out of the context."""
    usable = known.clone()
    if known[1] and calibration_frames(interpolated(clip, known, torch.arange(min(8, len(clip))))):
        usable[0] = False
    return fill_unknown(clip, usable, bridge, filler, seed)


def upsample(keys: Clip, fps: float, *, seed: int | None = None, filler: Filler | None = None) -> Clip:
    """Motion at `fps` from the first key to the last. A key that falls on a frame is kept exactly."""
    if len(keys) < 2:
        raise InputError(
            f"Upsampling needs at least two keys, and there is {'one' if len(keys) else 'none'}."
        )
    if 1 / keys.fps > LONGEST_GAP * 1.002:
        raise InputError(f"The keys are {1 / keys.fps:.3g} seconds apart, and the most is {LONGEST_GAP:g}.")
    if not keys.fps * 0.998 <= fps <= FASTEST_FPS:
        raise InputError(
            f"The new rate must be from the keys' own {keys.fps:.4g} fps up to {FASTEST_FPS:g}, not {fps:g}."
        )
    # Files round their frame time. If keys still fall between frames, fill a finer grid that holds them.
    ratio = fps / keys.fps
    on_frames = math.isclose(ratio, round(ratio), rel_tol=2e-3)
    stride = round(ratio) if on_frames else 2 * math.ceil(ratio)
    count = (len(keys) - 1) * stride + 1
    if count * len(keys.skeleton) > MOST_POSES:
        most = MOST_POSES // len(keys.skeleton) // stride
        raise InputError(f"This rig can be upsampled to {fps:g} fps from at most {most:,} keys at a time.")

    home, keys = keys.rotations.device, keys.to("cpu")
    bridge = calibrated(keys, torch.ones(len(keys), dtype=torch.bool))
    spread = picked(keys, torch.arange(count) // stride)
    spread = replace(spread, fps=float(fps) if on_frames else keys.fps * stride)
    if stride > 1:
        spread = fill_unknown(
            spread, torch.arange(count) % stride == 0, bridge, filler or load_filler(), seed
        )
    return replace(spread.resampled(float(fps)), fps=float(fps)).to(home)
