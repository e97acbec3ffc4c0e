"""Each feature as a command and as a Python call, on a small input and on one ten times as large."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import locolib
from locolib.bench.timing import Job

SCALES = (1, 10)


class Feature(NamedTuple):
    small: str  # what the small input is
    command: Callable[[int], str]  # each of these takes the scale
    call: Callable[[int], Job] | None = None  # loads its inputs at once, and leaves the work for later
    in_torch: Callable[[int], Job] | None = None  # the same without ONNX Runtime, where `call` uses it


def write_inputs() -> None:
    """Generated takes in the current folder."""
    for scale in SCALES:
        take = locolib.walk("youthful", turn=10, seconds=10 * scale)
        take.save(f"take{scale}.bvh")
        take[::15].save(f"keys{scale}.bvh")
        locolib.walk("elderly", seconds=3 * scale).save(f"shot{scale}.bvh")
    Path("folder").mkdir()
    for index in range(max(SCALES)):
        locolib.walk(seconds=10, seed=index).save(f"file{index}.bvh")


def _on(stem: str, function: Callable[[Any, int], object]) -> Callable[[int], Job]:
    return lambda scale: partial(function, locolib.load(f"{stem}{scale}.bvh"), scale)


def _gaps(scale: int) -> list[tuple[int, int]]:
    return [(start, start + 30) for start in range(100, 300 * scale, 300)]


def _walk_in_torch(scale: int) -> Job:
    from locolib.bench.steps import torch_model

    return partial(locolib.walk, seconds=10 * scale, model=torch_model())


def _characterize_in_torch(scale: int) -> Job:
    from locolib.bench.steps import torch_character

    return partial(locolib.characterize, locolib.load(f"take{scale}.bvh"), torch_character("ogre"))


FEATURES = {
    "walk": Feature(
        "10 s",
        lambda n: f"walk --seconds {10 * n} -o out.bvh",
        lambda n: partial(locolib.walk, seconds=10 * n),
        _walk_in_torch,
    ),
    "learn": Feature(
        "3 s",
        lambda n: f"learn shot{n}.bvh -o out.safetensors",
        _on("shot", lambda clip, _: locolib.learn_style(clip)),
    ),
    "inbetween": Feature(
        "one gap in 10 s",
        lambda n: f"inbetween take{n}.bvh -o out.bvh" + "".join(f" --gap {a}:{b}" for a, b in _gaps(n)),
        _on("take", lambda clip, n: locolib.inbetween(clip, _gaps(n))),
    ),
    "upsample": Feature(
        "20 keys",
        lambda n: f"upsample keys{n}.bvh --fps 30 -o out.bvh",
        _on("keys", lambda clip, _: locolib.upsample(clip, 30.0)),
    ),
    "join": Feature(
        "twice 10 s",
        lambda n: f"join take{n}.bvh take{n}.bvh -o out.bvh",
        _on("take", lambda clip, _: locolib.join(clip, clip)),
    ),
    "characterize": Feature(
        "10 s",
        lambda n: f"characterize take{n}.bvh --as ogre -o out.bvh",
        _on("take", lambda clip, _: locolib.characterize(clip, "ogre")),
        _characterize_in_torch,
    ),
    "files": Feature(
        "characterize one of 10 s",
        lambda n: "characterize --as ogre -o folder" + "".join(f" file{index}.bvh" for index in range(n)),
    ),
    "character": Feature(
        "10 s",
        lambda n: f"character take{n}.bvh -o out.safetensors",
        _on("take", lambda clip, _: locolib.learn_character(clip)),
    ),
    "convert": Feature(
        "10 s to glTF",
        lambda n: f"convert take{n}.bvh out.glb",
        _on("take", lambda clip, _: clip.save("out.glb")),
    ),
    "info": Feature("10 s", lambda n: f"info take{n}.bvh"),
}
