"""`locolib convert`."""

from pathlib import Path
from typing import Annotated, Literal

import tyro

from locolib.cli.options import AS_FOUND, Reading, load_rig
from locolib.cli.outputs import plan_outputs
from locolib.errors import InputError


def convert(
    files: Annotated[list[Path], tyro.conf.arg(metavar="IN [IN ...] OUT")],
    /,
    *,
    onto: Annotated[Path | None, tyro.conf.arg(metavar="RIG")] = None,
    onto_mapping: Path | None = None,
    format: Literal["bvh", "glb", "html", "gif"] = "bvh",
    reading: Reading = AS_FOUND,
) -> None:
    """Change a motion file's format, or move its motion onto another skeleton, frame for frame.

    Example: locolib convert walk.bvh walk.glb --onto hero.bvh

    Args:
        files: IN is .bvh or .amc, and OUT is .bvh, .glb, .html or .gif. With several inputs, OUT is a folder.
        onto: A file whose hierarchy, units and axes the result takes.
        onto_mapping: As --mapping, for that file.
        format: What to write when OUT is a folder.
    """
    from tqdm.auto import tqdm

    from locolib.loading import blaming
    from locolib.motion.retarget import retarget

    if len(files) < 2:
        raise InputError("Give an input and an output, as in `locolib convert walk.bvh walk.glb`.")
    jobs = plan_outputs(files[:-1], files[-1], [onto, onto_mapping, reading.mapping], f".{format}")
    rig = load_rig(onto, onto_mapping)
    for source, target in tqdm(jobs, unit="file", leave=False, disable=None if len(jobs) > 1 else True):
        clip = reading.load(source)
        with blaming(source):
            clip = clip if rig is None else retarget(clip, rig)
        clip.save(target)
