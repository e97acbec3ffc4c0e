"""Options that several commands share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

import locolib
from locolib.errors import InputError

Out = Annotated[Path, tyro.conf.arg(aliases=["-o"], metavar="OUT")]
Device = Annotated[str, tyro.conf.arg(metavar="auto|cpu|cuda[:N]", help="Where to compute.")]


@dataclass(frozen=True)
class Reading:
    """Overrides for what is otherwise found from the input file."""

    unit: Annotated[str | None, tyro.conf.arg(metavar="UNIT")] = None
    """m, dm, cm, mm, in, ft, or metres per file unit."""
    up: Annotated[str | None, tyro.conf.arg(metavar="AXIS")] = None
    """The file's up axis, such as Y, Z or -Z."""
    floor: float | None = None
    """The floor's height, in file units."""
    mapping: Path | None = None
    """A JSON file of parts and joint names, such as {"Foot_L": "LeftAnkle"}."""
    input_fps: float | None = None
    """The true frame rate. AMC files state none and are taken as 120."""

    def load(self, path: Path, unread: Sequence[tuple[int, int]] = ()) -> "locolib.Clip":
        return locolib.load(
            path,
            unit=self.unit,
            up=self.up,
            floor=self.floor,
            mapping=self.mapping,
            fps=self.input_fps,
            unread=unread,
        )


AS_FOUND = Reading()


def load_rig(path: Path | None, mapping: Path | None = None) -> "locolib.Clip | None":
    """The file that `--onto` names, refused before any work if it is no humanoid."""
    from locolib.loading import blaming
    from locolib.motion.roles import find_roles

    if path is None:
        return None
    rig = locolib.load(path, mapping=mapping)
    with blaming(path):
        find_roles(rig)
    return rig


def choose_device(name: str, *, gpu_helps: bool = True) -> str:
    """A device that exists. "auto" is the GPU, if there is one and the job repays starting it."""
    import torch

    if name == "cpu" or (name == "auto" and not gpu_helps):
        return "cpu"
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name == "auto":
        return "cuda" if gpus else "cpu"
    known = ["auto", "cpu", *(["cuda", *gpus] if gpus else [])]
    if name not in known:
        raise InputError(f"There is no device {name!r} here; the choices are {', '.join(known)}.")
    return name
