"""`locolib join`."""

from pathlib import Path
from typing import Annotated

import tyro

import locolib
from locolib.cli.filling import Seed, Weights, chosen_filler
from locolib.cli.options import AS_FOUND, Device, Out, Reading
from locolib.cli.outputs import check_output
from locolib.errors import InputError


def join(
    files: Annotated[list[Path], tyro.conf.arg(metavar="IN [IN ...]")],
    /,
    *,
    out: Out,
    loop: bool = False,
    seconds: float | None = None,
    stay: bool = False,
    seed: Seed = None,
    weights: Weights = None,
    device: Device = "auto",
    reading: Reading = AS_FOUND,
) -> None:
    """Join clips end to start with new transitions, or close a clip into a loop.

    Example: locolib join walk.bvh run.bvh -o walk_then_run.bvh

    Args:
        files: The clips in order. The result has the rig and rate of the first.
        out: A .bvh, .glb, .html or .gif file.
        loop: End with a transition back to the first pose.
        seconds: How long each transition lasts, up to 3. By default, as long as lets the feet fall into step.
        stay: Leave each clip where it is, and do not turn or slide it to carry on from the one before.
    """
    from locolib.loading import blaming
    from locolib.motion.roles import find_roles

    if len(files) < (1 if loop else 2):
        raise InputError("Give two or more clips to join, or one with --loop.")
    check_output(out, [*files, weights, reading.mapping])
    filler, clips = chosen_filler(weights, device), [reading.load(path) for path in files]
    for path, clip in zip(files, clips, strict=True):
        with blaming(path):
            find_roles(clip)
    joined = clips[0]
    for clip in clips[1:]:
        joined = locolib.join(joined, clip, seconds=seconds, move=not stay, seed=seed, filler=filler)
    (locolib.loop(joined, seconds=seconds, seed=seed, filler=filler) if loop else joined).save(out)
