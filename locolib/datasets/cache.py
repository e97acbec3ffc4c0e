"""All takes, parsed and retargeted, in one safetensors file."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from locolib.datasets import manifest
from locolib.files import write_atomically
from locolib.motion.clip import Clip
from locolib.motion.rig import FPS, RIG

VERSION = 2  # raise it whenever reading or retargeting changes what a take looks like


def folder() -> Path:
    """`LOCOLIB_CACHE`, or else the user's cache folder."""
    if chosen := os.environ.get("LOCOLIB_CACHE"):
        return Path(chosen).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("locolib")


def downloads() -> Path:
    return folder() / "downloads"


def path() -> Path:
    return folder() / "takes.safetensors"


def _key() -> str:
    names = [entry.name for entry in manifest.entries()]
    inputs = repr((VERSION, names, manifest.checksums(), manifest.ARCHIVE_TAKES_SHA256))
    return hashlib.sha256(inputs.encode()).hexdigest()


def is_current() -> bool:
    """Whether the file is whole, and was made by this version from this manifest."""
    try:
        with safe_open(path(), "pt") as file:
            return (file.metadata() or {}).get("key") == _key()
    except (OSError, SafetensorError):
        return False


def write(clips: dict[str, Clip]) -> None:
    """Store a clip on the book's rig for every name in the manifest."""
    ordered = [clips[entry.name] for entry in manifest.entries()]
    tensors = {
        "rotations": torch.cat([clip.rotations for clip in ordered]),
        "hips": torch.cat([clip.translations[:, 0] for clip in ordered]),
        "starts": torch.tensor([0, *map(len, ordered)]).cumsum(0),
    }
    write_atomically(path(), save(tensors, {"key": _key()}))


def read(names: Iterable[str]) -> list[Clip]:
    """Fresh copies, so that a caller's edits reach no one else."""
    places = {entry.name: place for place, entry in enumerate(manifest.entries())}
    with safe_open(path(), "pt") as file:
        rotations, hips, starts = (file.get_tensor(name) for name in ("rotations", "hips", "starts"))
        bounds = starts.tolist()
        spans = [slice(*bounds[places[name] : places[name] + 2]) for name in names]
        return [Clip.from_root(RIG, rotations[span].clone(), hips[span], FPS) for span in spans]
