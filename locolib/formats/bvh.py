"""Reading BVH files with any hierarchy."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from locolib.formats import euler, limits
from locolib.formats.bvh_channels import Layout
from locolib.formats.bvh_hierarchy import Node, parse_hierarchy
from locolib.formats.text import FileWarning, Text, quoted
from locolib.motion.clip import Clip
from locolib.motion.skeleton import Skeleton, Spelling

_FRAMES = re.compile(rb"\s*+frames[ \t]*+:?[ \t]*+(?P<count>(?!frame)\S*+)", re.IGNORECASE)
_FRAME_TIME = re.compile(rb"\s*+frame[ \t]*+time[ \t]*+:?[ \t]*+(?P<seconds>\S*+)", re.IGNORECASE)
_SPACE = re.compile(rb"\s*+")


@dataclass(frozen=True, eq=False, repr=False)
class Original:
    """A file as it was read, so that what nobody changed is written back digit for digit."""

    text: Text
    joints: list[Node]
    tips: list[Node]
    first_row: int  # position in the text
    frames: int
    fps: float
    frame_time: float


@dataclass(frozen=True)
class BvhSpelling(Spelling):
    original: Original | None = field(default=None, compare=False, repr=False)


def read_bvh(text: Text, unread: Sequence[tuple[int, int]] = ()) -> Clip:
    """The motion in the file's own units and axes. Rows in the `unread` ranges are not looked at."""
    joints, tips, position = parse_hierarchy(text)
    stated = _FRAMES.match(text.content, position)
    frame_time, fps, first_row = _rate(text, stated.end() if stated else position)
    channels = tuple(joint.channels for joint in joints)
    layout, offsets = Layout(channels), np.array([joint.offset for joint in joints], np.float32)
    if not layout.width:
        raise text.error(position, "no joint has any CHANNELS")
    if unread:
        text = text.overwritten(first_row, unread, b" 1" * layout.width)
    rotations, translations = _poses(text, first_row, layout, offsets)
    count = len(rotations)
    says = stated["count"] if stated else b""
    if not count and says != b"0":
        raise text.error(first_row, "there are no rows of motion")
    if not count:
        warnings.warn(f"{text.name} has no frames, so its rest pose is used.", FileWarning, stacklevel=2)
        rotations, translations = (
            np.tile(np.array([0, 0, 0, 1], np.float32), (1, len(joints), 1)),
            offsets[None].copy(),
        )
    elif says.lstrip(b"0") != b"%d" % count:
        claim = f"says Frames: {quoted(says)[1:-1]}" if says else "gives no frame count"
        note = f"{text.name} {claim} but has {count} rows, which are all used."
        warnings.warn(note, FileWarning, stacklevel=2)
    skeleton = Skeleton(
        tuple((joint.name or b"").decode(errors="replace") for joint in joints),
        tuple(joint.parent for joint in joints),
        torch.from_numpy(offsets),
        tuple((tip.parent, (tip.offset[0], tip.offset[1], tip.offset[2])) for tip in tips),
        BvhSpelling(channels, 1.0, original=Original(text, joints, tips, first_row, count, fps, frame_time)),
    )
    return Clip(skeleton, torch.from_numpy(rotations), torch.from_numpy(translations), fps)


def _rate(text: Text, position: int) -> tuple[float, float, int]:
    """Seconds a frame, frames a second, and the position after them."""
    match = _FRAME_TIME.match(text.content, position)
    if not match:
        space = _SPACE.match(text.content, position)
        raise text.error(space.end() if space else position, "'Frame Time:' is missing")
    seconds = text.number(match.end(), match["seconds"])
    if seconds <= 0:
        raise text.error(match.end(), f"the frame time is {seconds:g}, and must be more than zero")
    if not limits.SLOWEST_FPS <= 1 / seconds <= limits.FASTEST_FPS:
        allowed = f"{1 / limits.FASTEST_FPS:g} to {1 / limits.SLOWEST_FPS:g}"
        raise text.error(
            match.end(), f"the frame time is {seconds:g} seconds, outside the limits of {allowed}"
        )
    # 0.0333 means 30 fps, but 0.033367 has the digits to mean 29.97.
    whole = max(round(1 / seconds), 1)
    last_digit = 10.0 ** -len(np.format_float_positional(seconds).partition(".")[2])
    rounded = abs(1 / whole - seconds) < min(max(last_digit, 1e-7 * seconds), 5e-3 * seconds)
    return seconds, float(whole) if rounded else 1 / seconds, match.end()


def _poses(text: Text, start: int, layout: Layout, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # No more rows than there are lines, nor than fit in the text. Pages left untouched cost no memory.
    room = min(text.content.count(b"\n", start) + 1, (len(text.content) - start) // (2 * layout.width - 1))
    if room * len(offsets) > limits.POSES:
        raise text.error(start, f"frames times joints is past the limit of {limits.POSES:,}")
    rotations, translations = (np.empty((room, len(offsets), size), np.float32) for size in (4, 3))
    count = 0
    for _, block in text.blocks(start, layout.width):
        rows, frames = block.astype(np.float32), slice(count, count + len(block))
        if len(layout.scale_columns) and np.abs(rows[:, layout.scale_columns] - 1).max() > 1e-3:
            raise text.error(start, "a scale channel is not 1, and joints cannot be scaled")
        rotations[frames] = euler.to_quaternions(layout.angles(rows), layout.orders)
        translations[frames] = layout.translations(rows, offsets)
        count += len(block)
    return rotations[:count], translations[:count]
