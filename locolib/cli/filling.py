"""What `inbetween`, `upsample` and `join` share."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import tyro

import locolib
from locolib.cli.options import Reading, choose_device

Seed = Annotated[
    int | None, tyro.conf.arg(help="Each seed gives a variation. With none, the likeliest motion.")
]
Weights = Annotated[
    Path | None, tyro.conf.arg(help="A network from `locolib train filler`, in place of the shipped one.")
]


def chosen_filler(weights: Path | None, device: str) -> Any:
    from locolib.transitions.weights import FILLER, load_filler

    return load_filler(weights or FILLER, choose_device(device, gpu_helps=False))


def edit_files(
    jobs: Sequence[tuple[Path, Path]],
    edit: Callable[["locolib.Clip"], "locolib.Clip"],
    reading: Reading,
    unread: Sequence[tuple[int, int]] = (),
) -> None:
    """Read, edit and write each file in turn, naming it in any refusal."""
    from tqdm.auto import tqdm

    from locolib.loading import blaming

    for source, target in tqdm(jobs, unit="file", leave=False, disable=None if len(jobs) > 1 else True):
        clip = reading.load(source, unread)
        with blaming(source):
            clip = edit(clip)
        clip.save(target)
