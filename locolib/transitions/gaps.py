"""Which frames are to be filled, and whether they can be."""

from collections.abc import Iterable
from itertools import pairwise
from operator import index

import torch
from jaxtyping import Bool, Int
from torch import Tensor

from locolib.errors import InputError
from locolib.transitions.context import LONGEST_GAP


def longest_gap(fps: float) -> int:
    """In frames. Files round their frame time, so 119.9995 fps has to count as 120."""
    return int(LONGEST_GAP * fps * 1.002)


def known_frames(gaps: Iterable, frames: int, fps: float) -> Bool[Tensor, " time"]:
    """False inside the gaps: one `(start, stop)` or range, or several. Gaps that touch count as one."""
    spans = sorted(_spans(gaps))
    for start, stop in spans:
        if stop <= start:
            raise InputError(
                f"The gap {start}:{stop} is reversed or empty; write START:STOP with START below STOP."
            )
        if start < 1 or stop > frames - 1:
            allowed = f"gaps must lie within 1:{frames - 1}" if frames > 2 else "there is no room for one"
            raise InputError(
                f"The gap {start}:{stop} is out of range: it needs a frame on each side, "
                f"so with {frames} frames {allowed}."
            )
    for (start, stop), (later, end) in pairwise(spans):
        if later < stop:
            raise InputError(
                f"The gaps {start}:{stop} and {later}:{end} overlap; "
                "each must stop where or before the next starts."
            )
    known = torch.ones(frames, dtype=torch.bool)
    for start, stop in spans:
        known[start:stop] = False
    for before, after in edges_of(known).tolist():
        if after - before - 1 > longest_gap(fps):
            raise InputError(
                f"The gap {before + 1}:{after} is too long; the most is {LONGEST_GAP:g} seconds, "
                f"which is {longest_gap(fps)} frames at {fps:.4g} fps."
            )
    return known


def _spans(gaps: Iterable) -> list[tuple[int, int]]:
    try:
        listed: list = [gaps] if isinstance(gaps, range) else list(gaps)
        if listed and not isinstance(listed[0], Iterable):
            listed = [listed]
        pairs = [(gap.start, gap.stop) if isinstance(gap, range) and gap.step == 1 else gap for gap in listed]
        return [(index(start), index(stop)) for start, stop in pairs]
    except (TypeError, ValueError):
        raise InputError(
            f"Gaps are pairs of whole frame numbers, such as [(30, 60)], not {gaps!r}."
        ) from None


def edges_of(known: Bool[Tensor, " time"]) -> Int[Tensor, "gap 2"]:
    """The known frame before each gap and the one after it."""
    changes = known.int().diff()
    return torch.stack([(changes < 0).nonzero()[:, 0], (changes > 0).nonzero()[:, 0] + 1], -1)


def near_gaps(known: Bool[Tensor, " time"], margin: int) -> Bool[Tensor, " time"]:
    """The unknown frames, and those within `margin` frames of one."""
    missing = torch.nn.functional.pad((~known).int(), (margin + 1, margin)).cumsum(0)
    return missing[2 * margin + 1 :] > missing[: len(known)]
