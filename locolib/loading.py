"""A file to a clip in metres, with Y up and the floor at zero."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import torch

from locolib.errors import InputError
from locolib.formats import amc, asf, bvh, limits
from locolib.formats.text import Text
from locolib.motion.clip import Clip
from locolib.motion.conventions import understand
from locolib.motion.mapping import PartMapping

SUFFIXES = (".bvh", ".amc")  # of files that hold motion


def load(
    path: str | Path,
    *,
    unit: float | str | None = None,
    up: str | None = None,
    floor: float | None = None,
    mapping: PartMapping | None = None,
    fps: float | None = None,
    unread: Sequence[tuple[int, int]] = (),
    content: bytes | None = None,
) -> Clip:
    """Read a `.bvh`, or an `.amc` with its `.asf` beside it, on the file's own rig.

    The unit, up axis, floor and each joint's part are found from the motion unless given. `fps` replaces
    the file's rate. Frames in the `unread` ranges (start, stop) may hold anything: each takes the pose of
    the nearest other frame. `content` gives the file's bytes if they are already in memory.
    """
    clip, stated_unit = read(Path(path), unread, content)
    if fps is not None:
        if not limits.SLOWEST_FPS <= fps <= limits.FASTEST_FPS:
            raise InputError(
                f"The rate must be {limits.SLOWEST_FPS:g} to {limits.FASTEST_FPS:g} fps, not {fps:g}."
            )
        clip = replace(clip, fps=float(fps))
    return understand(clip, unit=stated_unit if unit is None else unit, up=up, floor=floor, mapping=mapping)


def read(
    path: Path, unread: Sequence[tuple[int, int]] = (), content: bytes | None = None
) -> tuple[Clip, float | None]:
    """The clip in the file's own units and axes, and metres per unit if the file says."""
    suffix = path.suffix.lower()
    if suffix in (".glb", ".gltf", ".fbx", ".c3d", ".html", ".gif", ".safetensors"):
        raise InputError(f"{path} cannot be read: motion comes in as .bvh, or as .amc with its .asf.")
    text = Text.read(path) if content is None else Text.of(str(path), content)
    if suffix not in (".amc", ".asf"):
        return _covered(bvh.read_bvh(text, unread), unread), None
    skeleton = asf.read_asf(text if suffix == ".asf" else Text.read(amc.find_skeleton(path)))
    clip = amc.rest_pose(skeleton) if suffix == ".asf" else amc.read_amc(text, skeleton)
    # Many writers ignore the format's unit, so it counts only if it gives a body's worth of bone.
    plausible = 2 < sum(bone.length for bone in skeleton.bones) * skeleton.unit < 8
    return _covered(clip, unread), skeleton.unit if plausible else None


@contextmanager
def blaming(path: str | Path | None) -> Iterator[None]:
    """Name the file in any complaint about a clip that came from it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _covered(clip: Clip, unread: Sequence[tuple[int, int]]) -> Clip:
    frames = torch.arange(len(clip))
    known = torch.ones(len(clip), dtype=torch.bool)
    for start, stop in unread:
        known[max(start, 0) : max(stop, 0)] = False
    if known.all() or not known.any():
        return clip
    kept = frames[known]
    nearest = kept[torch.bucketize(frames.double(), (kept[1:] + kept[:-1]).double() / 2)]
    return replace(clip, rotations=clip.rotations[nearest], translations=clip.translations[nearest])
