"""`locolib walk`."""

from pathlib import Path
from typing import Annotated

import tyro

import locolib
from locolib.cli.options import Device, Out, choose_device, load_rig
from locolib.cli.outputs import check_output


def walk(
    *,
    out: Out,
    style: Annotated[str, tyro.conf.arg(metavar="NAME_OR_FILE")] = "normal",
    speed: Annotated[float | None, tyro.conf.arg(metavar="M_PER_S")] = None,
    turn: Annotated[float, tyro.conf.arg(metavar="DEG_PER_S")] = 0.0,
    facing: Annotated[float, tyro.conf.arg(metavar="DEG")] = 0.0,
    path: Annotated[Path | None, tyro.conf.arg(metavar="CSV")] = None,
    cues: Annotated[Path | None, tyro.conf.arg(metavar="CSV")] = None,
    seconds: Annotated[float | None, tyro.conf.arg(metavar="N")] = None,
    blend: Annotated[str | None, tyro.conf.arg(metavar="NAME_OR_FILE")] = None,
    weight: float = 0.5,
    onto: Annotated[Path | None, tyro.conf.arg(metavar="RIG")] = None,
    onto_mapping: Path | None = None,
    model: Annotated[Path | None, tyro.conf.arg(metavar="FILE")] = None,
    device: Device = "auto",
    seed: int = 0,
) -> None:
    """Generate locomotion at 30 fps, from the origin and facing +Z.

    Example: locolib walk --style elderly --turn 20 --seconds 8 -o walk.bvh

    Args:
        out: A .bvh, .glb, .html or .gif file.
        style: active, elderly, exhausted, feminine, masculine, normal, youthful, or a learned style's file.
        speed: By default the style's own. The built-in styles break into a run.
        turn: Positive goes left.
        facing: How far the body faces left of its way of travel: 180 walks backward, 90 sidesteps right.
        path: Points to pass through in order, in columns x,z in metres.
        cues: Commands over time: a column time, and any of speed, turn, heading, facing and style.
        seconds: By default 10, or until the path ends, or until 3 s after the last cue.
        blend: A second style to mix in.
        weight: The second style's share, from 0 to 1.
        onto: A file whose hierarchy, units and axes the result takes.
        onto_mapping: A JSON file that says which of its joints play which parts.
        model: A controller from `locolib train`, in place of the shipped one.
        seed: Picks where in its stride the walk starts.
    """
    from locolib.styles.model import load_model

    check_output(out, [style, blend, path, cues, onto, onto_mapping, model])
    controller = load_model(model)
    rig = load_rig(onto, onto_mapping)
    clip = locolib.walk(
        locolib.blend(style, blend, weight, model=controller) if blend else style,
        speed=speed,
        turn=turn,
        facing=facing,
        path=path,
        cues=cues,
        seconds=seconds,
        onto=rig,
        model=controller,
        device=choose_device(device, gpu_helps=False),
        seed=seed,
    )
    clip.save(out)
