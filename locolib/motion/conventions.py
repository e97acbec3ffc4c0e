"""What a file leaves unsaid: its unit of length, which way is up, and where the floor is."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from locolib.errors import InputError
from locolib.motion.alignment import stands
from locolib.motion.clip import Clip
from locolib.motion.mapping import PartMapping
from locolib.motion.rig import NAMES
from locolib.motion.roles import Roles, surveyed_roles
from locolib.motion.skeleton import Spelling
from locolib.motion.survey import Survey, calibration_frames, direction, picked

__all__ = ["UNITS", "UP_AXES", "calibration_frames", "describe", "understand"]

UNITS = {"cm": 0.01, "m": 1.0, "mm": 0.001, "in": 0.0254, "dm": 0.1, "cmu": 0.0254 / 0.45, "ft": 0.3048}
_RARITY = {"cm": 0.0, "m": 0.0, "mm": 0.3, "in": 0.4, "dm": 0.8, "cmu": 0.8, "ft": 2.0}

# For each up axis, the rotation that takes it to Y. Its middle row is that axis.
UP_AXES = {
    "Y": ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)),
    "Z": ((1.0, 0.0, 0.0), (0.0, 0.0, 1.0), (0.0, -1.0, 0.0)),
    "X": ((0.0, -1.0, 0.0), (1.0, 0.0, 0.0), (0.0, 0.0, 1.0)),
    "-Y": ((1.0, 0.0, 0.0), (0.0, -1.0, 0.0), (0.0, 0.0, -1.0)),
    "-Z": ((1.0, 0.0, 0.0), (0.0, 0.0, -1.0), (0.0, 1.0, 0.0)),
    "-X": ((0.0, 1.0, 0.0), (-1.0, 0.0, 0.0), (0.0, 0.0, 1.0)),
}
_UP_RARITY = {"Y": 0.0, "Z": 0.15, "X": 0.45, "-Y": 0.6, "-Z": 0.5, "-X": 0.55}
_ON_THE_FLOOR = (-0.06, 0.2)  # leg lengths: where the lowest joint of a body that stands at zero can be


def understand(
    clip: Clip,
    unit: float | str | None = None,
    up: str | None = None,
    floor: float | None = None,
    mapping: PartMapping | None = None,
    *,
    frames: torch.Tensor | None = None,
) -> Clip:
    """A clip as its file has it, brought to metres with Y up and the floor at 0. Writing undoes this.

    Whatever is not given is inferred. `unit` is metres per file unit or a name in `UNITS`, `up` is a name in
    `UP_AXES`, and `floor` is a height in file units. With a mask `frames`, no other frame is looked at.
    """
    survey = Survey(clip if frames is None else picked(clip, frames))
    try:
        roles = surveyed_roles(survey, mapping)
    except InputError:
        if mapping is not None:
            raise
        roles = None
    leg = roles.leg_length(survey) if roles else _nominal_leg(survey)
    body = _body_points(survey, roles)
    metres = _likeliest_unit(survey, leg, roles) if unit is None else _named_unit(unit)
    axes = UP_AXES[_likeliest_up(survey, body, leg, roles) if up is None else _named_up(up)]
    if floor is None and _is_ours(survey, leg) and (body @ axes[1]).min() > 0:
        floor = 0.0  # however high it has climbed
    elif floor is None:
        floor = _floor(body @ axes[1], leg, roles)
    elif not math.isfinite(floor):
        raise InputError(f"The floor must be a finite height, not {floor}.")
    channels = clip.skeleton.spelling.channels if clip.skeleton.spelling else ()
    spelling = replace(
        clip.skeleton.spelling or Spelling(channels), unit=metres, axes=axes, floor=floor * metres
    )
    return _converted(clip, spelling, roles)


def describe(clip: Clip) -> dict[str, Any]:
    """What was understood of a loaded clip, as plain values. `floor` is in the file's units."""
    spelling = clip.skeleton.spelling or Spelling(())
    unit = [name for name, metres in UNITS.items() if math.isclose(metres, spelling.unit, rel_tol=1e-4)]
    facts = {
        "unit": unit[0] if unit else f"{spelling.unit:g} m",
        "metres_per_unit": spelling.unit,
        "up": next(name for name, axes in UP_AXES.items() if axes[1] == spelling.axes[1]),
        "floor": spelling.floor / spelling.unit,
        "calibration_frames": calibration_frames(clip),
    }
    survey = Survey(clip)
    try:
        roles = surveyed_roles(survey)
    except InputError as error:
        return facts | {"humanoid": False, "reason": str(error), "leg_length": None, "roles": {}}
    names = [clip.skeleton.names[joint] if joint >= 0 else None for joint in roles.joints]
    parts = dict(zip(NAMES, names, strict=True))
    return facts | {"humanoid": True, "reason": None, "leg_length": roles.leg_length(survey), "roles": parts}


def _named_unit(unit: float | str) -> float:
    name = str(unit).strip().lower()
    try:
        metres = UNITS.get({"inch": "in"}.get(name, name)) or float(name)
    except ValueError:
        metres = math.nan
    if not 1e-9 <= metres <= 1e6:
        raise InputError(f"The unit must be one of {', '.join(UNITS)} or a length in metres, not {unit!r}.")
    return metres


def _named_up(up: str) -> str:
    name = up.strip().upper().removeprefix("+")
    if name not in UP_AXES:
        raise InputError(f"The up axis must be one of {', '.join(UP_AXES)}, not {up!r}.")
    return name


def _nominal_leg(survey: Survey) -> float:
    """A stand-in for the leg of a creature that is no humanoid: somewhat over half of its extent."""
    attached = survey.points[:, 1:] if len(survey.parents) > 2 else survey.points
    return 0.6 * float(np.median(np.linalg.norm(np.ptp(attached, axis=1), axis=-1))) or 1.0


def _body_points(survey: Survey, roles: Roles | None) -> np.ndarray:
    """The joints that can touch the floor, which a dummy root or a prop left lying there cannot."""
    if roles:
        return survey.points[:, [joint for joint in roles.joints if joint >= 0]]
    first_fork = next((j for j, children in enumerate(survey.children) if len(children) > 1), 0)
    return survey.points[:, survey.below(first_fork)]


def _is_ours(survey: Survey, leg: float) -> bool:
    """Whether the file is one that we wrote, in centimetres, on the book's rig or a character's body."""
    return survey.skeleton.names == NAMES and 10 < leg < 400


def _likeliest_unit(survey: Survey, leg: float, roles: Roles | None) -> float:
    if _is_ours(survey, leg):
        return UNITS["cm"]

    def cost(name: str) -> float:
        size = math.log(leg * UNITS[name] / 0.83)
        if roles is None:
            return abs(size) + _RARITY[name]
        # Children are common and giants are not, but a giant in centimetres is likelier than a doll in mm.
        misfit = size / 0.1 if size > 0 else -size / 0.25
        return (min(misfit, 4.5) if name in ("cm", "m") and abs(size) < 1.4 else misfit) + _RARITY[name]

    return UNITS[min(UNITS, key=cost)]


def _likeliest_up(survey: Survey, body: np.ndarray, leg: float, roles: Roles | None) -> str:
    """People mostly stand, and whatever they do, their lowest point stays on a floor, often at zero."""
    if roles and survey.is_at_rest and not stands(survey, roles):
        # A heap of bones has no up, but its pelvis may have been left at its standing height.
        pelvis = survey.points[0, roles["Hips"]] / leg
        return "Z" if 0.9 < pelvis[2] < 1.5 and abs(pelvis[1]) < 0.3 else "Y"
    upright = np.zeros(3)
    if roles:
        upright = direction(survey.middle(*roles.of("UpperArm")) - survey.middle(*roles.of("Foot"))).mean(0)

    def score(name: str) -> float:
        heights = body @ UP_AXES[name][1] / leg
        lowest = heights.min(1)
        grounded = (1.5 - np.abs(lowest - _sole(roles)) / 0.06).clip(0, 1) * (heights[:, 0] > 0.07)
        wander = min(float(lowest.std()), 0.5)
        return float(upright @ UP_AXES[name][1] + grounded.mean() - wander - _UP_RARITY[name])

    return max(UP_AXES, key=score)


def _floor(heights: np.ndarray, leg: float, roles: Roles | None) -> float:
    """Zero if the body stands there, and else just under its lowest resting joint."""
    touch, lowest = np.quantile(heights.min(1), [0.0, 0.1]).tolist()
    if lowest / leg > _ON_THE_FLOOR[0] and touch / leg < _ON_THE_FLOOR[1]:
        return 0.0
    return lowest - _sole(roles) * leg


def _sole(roles: Roles | None) -> float:
    """How far a standing body's lowest joint usually is above the floor, in leg lengths."""
    return 0.09 if roles is not None and max(roles.of("Toes")) < 0 else 0.03


def _converted(clip: Clip, spelling: Spelling, roles: Roles | None) -> Clip:
    skeleton = clip.skeleton
    axes = clip.translations.new_tensor(spelling.axes)
    rotations = clip.rotations
    if spelling.axes != UP_AXES["Y"]:
        turn = torch.block_diag(axes, axes.new_ones(1, 1))
        rotations = rotations @ turn.T.to(rotations)
    translations = clip.translations @ (spelling.unit * axes.T)
    offsets = skeleton.offsets @ (spelling.unit * axes.T).to(skeleton.offsets)
    roots = [joint for joint, parent in enumerate(skeleton.parents) if parent < 0]
    translations[:, roots, 1] -= spelling.floor
    to_world = spelling.unit * np.array(spelling.axes)
    tips = tuple((joint, tuple((to_world @ tip).tolist())) for joint, tip in skeleton.tips)
    known = roles.joints if roles else None
    skeleton = replace(skeleton, offsets=offsets, tips=tips, spelling=spelling, roles=known)
    return Clip(skeleton, rotations, translations, clip.fps)
