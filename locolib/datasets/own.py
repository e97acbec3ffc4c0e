"""A user's folder of takes, labelled from its names and split by take."""

import re
from collections import defaultdict
from functools import lru_cache
from pathlib import Path

from locolib.datasets import manifest
from locolib.datasets.take import Take, prepared
from locolib.errors import InputError
from locolib.loading import SUFFIXES, blaming, load
from locolib.motion.clip import Clip


def own_takes(folder: Path) -> list[Take]:
    """A take's style is its subfolder, and its content is a known label in its name, or else "walk"."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    groups: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if path.suffix.lower() in SUFFIXES and path.is_file() and not hidden:
            groups[_labels(folder, path)].append(path)
    if not groups:
        raise InputError(f"{folder} holds no .bvh or .amc files.")
    found = []
    for (style, content), paths in groups.items():
        for place, path in enumerate(paths):
            name, status = path.relative_to(folder).with_suffix("").as_posix(), path.stat()
            clip = _clip(path.absolute(), status.st_mtime_ns, status.st_size)
            found.append(Take(name, "own", style, content, _split(place), clip))
    return found


def _labels(folder: Path, path: Path) -> tuple[str, str]:
    if bandai := re.fullmatch(r"dataset-\d_([^_]+)_([^_]+)_\d+", path.stem):
        return bandai[2], bandai[1]
    words = "-".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+", path.stem)).lower()
    known = sorted({entry.content for entry in manifest.entries()}, key=lambda name: (-len(name), name))
    content = next((name for name in known if re.search(rf"\b{name}(s|n?ing)?\b", words)), "walk")
    return (folder.resolve().name if path.parent == folder else path.relative_to(folder).parts[0]), content


def _split(place: int) -> str:
    """One take in ten each is held out, starting early so that three takes fill all three splits."""
    return {1: "validation", 2: "test"}.get(place % 10, "train")


@lru_cache(maxsize=4096)
def _clip(path: Path, modified: int, size: int) -> Clip:
    """Trainers ask once for each split. The time and size are here to notice a changed file."""
    clip = load(path)
    with blaming(path):
        return prepared(clip)
