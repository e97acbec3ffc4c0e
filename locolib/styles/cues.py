"""Commands that change over time, in an animator's units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import torch
from jaxtyping import Float
from torch import Tensor

from locolib.errors import InputError
from locolib.formats.table import read_table
from locolib.motion.rig import FPS
from locolib.styles.controller import WARM_UP
from locolib.styles.plan import DELAY, command_for, turning_gain
from locolib.styles.style import Style

LONGEST = 3600.0  # seconds of one walk


@dataclass(frozen=True)
class Cue:
    """A change of command. What it leaves as None stays as it was."""

    time: float  # seconds
    speed: float | None = None  # metres a second; until one is given, the style's own
    turn: float | None = None  # degrees a second, to the left
    heading: float | None = None  # the way of travel, in degrees left of +Z
    facing: float | None = None  # degrees that the body faces left of the way of travel; 180 is backward
    style: str | Path | Style | None = None


def read_cues(path: str | Path) -> list[Cue]:
    """Cues from a CSV file with a `time` column and any of the others. A style file is found beside it."""
    columns = [field.name for field in fields(Cue)]
    units, rows = read_table(path, columns[:1], columns[1:])
    if len(units) == 1:
        raise InputError(f"{path} needs, beside time, at least one of the columns {', '.join(columns[1:])}.")
    cues = []
    for row in rows:
        numbers = {name: row.number(name) for name in columns[1:-1] if name in row.cells}
        style = row.cells.get("style")
        beside = Path(path).parent / (style or "")
        cues.append(Cue(row.number("time"), **numbers, style=beside if beside.is_file() else style))
    return cues


def checked_speed(style: Style, speed: float | None, turn: float, facing: float) -> float:
    """The speed to use, once it and the turn are known to be within what the style can do."""
    if not math.isfinite(facing):
        raise InputError("The facing must be a number of degrees, such as 90 or 180.")
    angle = torch.tensor(math.radians(facing))
    most = math.ceil(100 * float(style.speeds.most(angle))) / 100
    speed = float(style.speeds.usual(angle)) if speed is None else speed
    if not 0 <= speed <= most:
        way = f" with a facing of {facing:g} degrees" if facing else ""
        raise InputError(f"The style {style.name} moves at 0 to {most:.2f} m/s{way}, not {speed:g}.")
    sharpest = round(math.degrees(style.speeds.sharpest_turn(torch.tensor(float(speed)))))
    if not abs(turn) <= sharpest:
        raise InputError(
            f"At {speed:.2f} m/s a turn can be -{sharpest} to {sharpest} degrees a second, not {turn:g}."
        )
    return speed


def cue_commands(cues: Sequence[Cue], styles: Sequence[Style], frames: int) -> Float[Tensor, "time 3"]:
    """The command at each frame of the warm-up and the walk, which starts in full stride, facing +Z.

    The cues are in order from time 0, and `styles` has the one in force at each.
    """
    pieces: list[Tensor] = []
    now, heading = Cue(0.0), 0.0
    for cue, style, span in zip(cues, styles, cue_spans(cues, frames), strict=True):
        now = replace(now, **{name: value for name, value in vars(cue).items() if value is not None})
        if span.stop == 0:
            continue
        turn, facing = now.turn or 0.0, now.facing or 0.0
        rate = math.radians(turn) / FPS
        speed = checked_speed(style, now.speed, turn, facing) / turning_gain(rate)
        if not math.isfinite(now.heading or 0.0):
            raise InputError("A heading must be a number of degrees, such as 90.")
        if not pieces:
            heading = rate * DELAY - math.radians(facing)
            pieces.append(_arc(speed, heading - rate * WARM_UP, rate, facing, WARM_UP))
        if now.heading is not None:
            heading, now = math.radians(now.heading), replace(now, heading=None)
        pieces.append(_arc(speed, heading, rate, facing, span.stop - span.start))
        heading += rate * len(pieces[-1])
    return torch.cat(pieces)


def _arc(speed: float, heading: float, rate: float, facing: float, frames: int) -> Float[Tensor, "time 3"]:
    way = heading + rate * torch.arange(frames, dtype=torch.float64)
    return command_for(speed, way, math.radians(facing)).float()


def cue_spans(cues: Sequence[Cue], frames: int) -> list[slice]:
    """The frames that each cue rules."""
    starts = [min(round(cue.time * FPS), frames) for cue in cues]
    return [slice(start, stop) for start, stop in zip(starts, [*starts[1:], frames], strict=True)]
