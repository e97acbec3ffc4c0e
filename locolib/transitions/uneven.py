"""Filling gaps on a user's height map: flatten the context, fill on the level, and lift the result back."""

from collections.abc import Callable
from dataclasses import replace

import torch
from jaxtyping import Bool, Float
from torch import Tensor
from torch.nn import functional

from locolib.motion.clip import Clip
from locolib.motion.footlock import place_feet
from locolib.motion.retarget import Calibration
from locolib.transitions.gaps import edges_of, near_gaps
from locolib.transitions.ground import Ground, lifts
from locolib.transitions.seams import interpolated, smooth_seams

_CONTEXT = 1.5  # seconds


def fill_on_ground(
    clip: Clip,
    known: Bool[Tensor, " time"],
    bridge: Calibration,
    ground: Ground,
    fill: Callable[[Clip, Tensor], Clip],
) -> Clip:
    """`fill(clip, known)` works on a level floor."""
    rotations, translations = clip.rotations.clone(), clip.translations.clone()
    far = functional.pad(~near_gaps(known, round(_CONTEXT * clip.fps) + 1), (1, 1), value=True)
    for before, after in edges_of(far).tolist():
        frames = torch.arange(before, after - 1)
        given, draft = known[frames], interpolated(clip, known, frames)
        removed = _rises(draft, bridge, ground)
        level = fill(_raised(draft, bridge, -removed), given)
        added = _rises(level, bridge, ground)
        # Both lifts depend on the frames in the gap, so they differ a little at its edges.
        for first, last in edges_of(given).tolist():
            amount = torch.linspace(0, 1, last - first + 1)[1:-1, None]
            added[first + 1 : last] += (removed - added)[first].lerp((removed - added)[last], amount)
        lifted = _raised(level, bridge, added)
        lifted.rotations[given], lifted.translations[given] = (
            draft.rotations[given],
            draft.translations[given],
        )
        lifted = smooth_seams(lifted, given, torch.full((len(frames),), clip.fps / 30))
        rotations[frames], translations[frames] = lifted.rotations, lifted.translations
    return replace(clip, rotations=rotations, translations=translations)


def _rises(clip: Clip, bridge: Calibration, ground: Ground) -> Float[Tensor, "time 3"]:
    """Of the left ankle, the right ankle and the hips."""
    soles = clip.positions()[:, torch.tensor(bridge.roles.legs)[:, 2:]]
    ankles, hips = lifts(soles[None], ground, clip.fps)
    return torch.cat([ankles[0], hips[0, :, None]], -1)


def _raised(clip: Clip, bridge: Calibration, rises: Float[Tensor, "time 3"]) -> Clip:
    pose, shifts = clip.pose(), functional.pad(rises.unsqueeze(-1), (1, 1))
    translations = clip.translations.clone()
    translations[:, bridge.core[bridge.mover]] += bridge.seen_by_mover(
        pose.rotations[:, bridge.core], shifts[:, 2]
    )
    ankles = pose.positions[:, [leg[2] for leg in bridge.roles.legs]] + shifts[:, :2]
    return place_feet(replace(clip, translations=translations), ankles, legs=bridge.roles.legs)
