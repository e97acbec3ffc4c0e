"""The body that the book's rig was measured from, whose joint axes are known and so need no estimate.

Every take of that body then has the same joint frames on the book's rig, however short or odd the take.
"""

import numpy as np
import torch

from locolib.motion.alignment import Alignment, posed
from locolib.motion.rig import ANKLE_HEIGHT, NAMES, PARENTS, RIG
from locolib.motion.roles import Roles
from locolib.motion.survey import Survey

_X, _Y, _Z = np.eye(3)
_FOOT = RIG.offsets[NAMES.index("Toes_L")].double().numpy()
_PITCHES = {"Foot": np.arctan2(-_FOOT[1], _FOOT[2]), "Toes": np.radians(21.0)}  # below level, when flat


def _captured_frame(name: str) -> np.ndarray:
    """A joint's left, up and forward in Bandai Namco's files, where X runs along each bone."""
    part, _, side = name.partition("_")
    sign = -1.0 if side == "R" else 1.0
    if part in _PITCHES:
        left, up = _Y, sign * (np.cos(_PITCHES[part]) * _Z - np.sin(_PITCHES[part]) * _X)
    elif side:
        left, up = (_Y, -sign * _X) if "Leg" in part else (_X, sign * _Y)
    else:
        left, up = (-_Y if part == "Hips" else _Z), _X
    return np.stack([left, up, np.cross(left, up)], -1)


_AS_WE_WRITE = np.tile(np.eye(3), (len(NAMES), 1, 1))
_AS_CAPTURED = np.stack([_captured_frame(name) for name in NAMES])


def performer_alignment(survey: Survey, roles: Roles) -> Alignment | None:
    """The exact alignment of a skeleton with the book's own bones, and None for any other."""
    played = list(roles.joints)
    if min(played) < 0 or [survey.parents[joint] for joint in played[1:]] != [played[p] for p in PARENTS[1:]]:
        return None
    for frames in (_AS_WE_WRITE, _AS_CAPTURED):
        bones = np.einsum("jab,jb->ja", frames[list(PARENTS[1:])], RIG.offsets[1:].numpy())
        if np.abs(survey.translations[:, played[1:]] - bones).max() < 1e-3:
            neutral = posed(survey, survey.clip.rotations[0].to(torch.float64))
            return Alignment(dict(zip(played, frames, strict=True)), neutral, ANKLE_HEIGHT)
    return None
