"""What the filler is told about a gap: a fixed set of slots on each side, each holding a frame or nothing.

Slots hold real frames and carry their own times, so no clip is ever resampled.
"""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor

from locolib.motion.rig import FPS

LONGEST_GAP = 3.0  # seconds
# Frames from the gap's edge at 30 fps: close together for velocity, then a whole stride for style.
NEAR = (0, 1, 2, 3, 5, 7, 9, 12, 15, 18, 21, 24, 27, 30, 33, 36)
KEYS = 2  # further slots, about one and two gap lengths away, which are all that bare keys can fill
SLOTS = len(NEAR) + KEYS
KEY_LEEWAY = 0.4  # in gap lengths
SLOWEST_RATE = 11.0  # frames a second; below it, neighbouring frames say little about velocity


class Context(NamedTuple):
    """Side 0 is before the gap and side 1 after it. Slot 0, the edge, is always known."""

    curves: Float[Tensor, "batch 2 slot 87"]
    seconds: Float[Tensor, "batch 2 slot"]  # away from that side's edge
    known: Bool[Tensor, "batch 2 slot"]
    duration: Float[Tensor, " batch"]  # seconds from edge to edge


def near_frames(near: Float[Tensor, " near"], fps: Float[Tensor, "*batch"]) -> Int[Tensor, "*batch near"]:
    """How many frames from the edge each of the `NEAR` slots lies at another rate."""
    distinct = torch.arange(len(near), device=near.device)
    return (near * fps.unsqueeze(-1) / FPS).round().long().maximum(distinct)


def find_slots(
    known: Bool[Tensor, " time"], edges: Int[Tensor, "gap 2"], fps: float
) -> tuple[Int[Tensor, "gap 2 slot"], Bool[Tensor, "gap 2 slot"]]:
    """The frame in each slot, and whether it is known. An empty slot points at its edge."""
    frames = known.nonzero()[:, 0]
    edge, outwards = edges[..., None], torch.tensor([[-1], [1]])
    steps = outwards * near_frames(torch.tensor(NEAR).float(), torch.tensor(float(fps)))
    # A frame joins the edge without a break when as many known frames as frames lie between them.
    rank = torch.searchsorted(frames, edge.contiguous()) + steps
    near = edge + steps
    unbroken = (frames[rank % len(frames)] == near) & (rank >= 0) & (rank < len(frames))
    if fps < SLOWEST_RATE:
        unbroken &= steps == 0

    length = (edges[:, 1] - edges[:, 0])[:, None, None]
    wanted = edge + outwards * length * torch.arange(1, KEYS + 1)
    above = torch.searchsorted(frames, wanted)
    later, earlier = frames[above.clamp(max=len(frames) - 1)], frames[(above - 1).clamp(min=0)]
    keys = torch.where((later - wanted).abs() < (earlier - wanted).abs(), later, earlier)
    close = ((keys - wanted).abs() <= KEY_LEEWAY * length).cumprod(-1).bool()

    found = torch.cat([unbroken, close], -1)
    return torch.where(found, torch.cat([near, keys], -1), edge), found


def context_at(
    curves: Float[Tensor, "gap 2 slot 87"],
    frames: Int[Tensor, "gap 2 slot"],
    known: Bool[Tensor, "gap 2 slot"],
    fps: float | Float[Tensor, "gap 1 1"],
) -> Context:
    """The context whose slots hold `curves`, taken from these frames."""
    edges = frames[..., :1]
    duration = (edges[:, 1:] - edges[:, :1]).abs() / fps
    return Context(curves, (frames - edges).abs() / fps, known, duration.flatten())
