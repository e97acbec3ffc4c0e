"""The book's rig, which every network uses: 21 joints with the proportions of Bandai Namco's performer.

At rest it stands on the floor in a T-pose, facing +Z with palms down and every rotation the identity.
"""

from dataclasses import replace

import torch
from jaxtyping import Float
from torch import Tensor

from locolib.motion.clip import Clip
from locolib.motion.skeleton import Skeleton

FPS = 30.0

_Joint = tuple[str, str | None, tuple[float, float, float]]  # name, parent, offset in centimetres


def _arm(side: str, sign: float) -> list[_Joint]:
    return [
        (f"Shoulder_{side}", "Chest", (sign * 4.980, 12.994, -0.243)),
        (f"UpperArm_{side}", f"Shoulder_{side}", (sign * 5.348, 0.0, 0.0)),
        (f"LowerArm_{side}", f"UpperArm_{side}", (sign * 24.329, 0.0, 0.0)),
        (f"Hand_{side}", f"LowerArm_{side}", (sign * 22.292, 0.0, 0.0)),
    ]


def _leg(side: str, sign: float) -> list[_Joint]:
    return [
        (f"UpperLeg_{side}", "Hips", (sign * 6.469, -2.192, 0.0)),
        (f"LowerLeg_{side}", f"UpperLeg_{side}", (0.0, -39.081, 0.0)),
        (f"Foot_{side}", f"LowerLeg_{side}", (0.0, -40.985, 0.0)),
        (f"Toes_{side}", f"Foot_{side}", (0.0, -7.49, 9.059)),
    ]


_JOINTS: list[_Joint] = [
    ("Hips", None, (0.0, 93.998, 0.0)),
    ("Spine", "Hips", (0.0, 15.736, 0.0)),
    ("Chest", "Spine", (0.0, 8.985, -0.406)),
    ("Neck", "Chest", (0.0, 16.377, 0.0)),
    ("Head", "Neck", (0.0, 6.457, 0.0)),
    *_arm("L", 1.0),
    *_arm("R", -1.0),
    *_leg("L", 1.0),
    *_leg("R", -1.0),
]
NAMES = tuple(name for name, _, _ in _JOINTS)
PARENTS = tuple(NAMES.index(parent) if parent else -1 for _, parent, _ in _JOINTS)


def joints(*names: str) -> list[int]:
    """Indices of joints. A name with no side, such as "Foot", gives the left one and then the right."""
    sided = [[name] if name in NAMES else [f"{name}_L", f"{name}_R"] for name in names]
    return [NAMES.index(name) for group in sided for name in group]


_TIPS = {
    "Head": (0.0, 0.18, 0.0),
    "Hand_L": (0.12, 0.0, 0.0),
    "Hand_R": (-0.12, 0.0, 0.0),
    "Toes_L": (0.0, 0.0, 0.06),
    "Toes_R": (0.0, 0.0, 0.06),
}
RIG = Skeleton(
    NAMES,
    PARENTS,
    torch.tensor([offset for _, _, offset in _JOINTS]) / 100,
    tuple((NAMES.index(name), tip) for name, tip in _TIPS.items()),
)
LEGS = tuple(
    tuple(joints(*(f"{part}_{side}" for part in ("UpperLeg", "LowerLeg", "Foot", "Toes")))) for side in "LR"
)
LEG_LENGTH = float(RIG.offsets[joints("LowerLeg_L", "Foot_L")].norm(dim=-1).sum())
ANKLE_HEIGHT = float(RIG.offsets[joints("Hips", "UpperLeg_L", "LowerLeg_L", "Foot_L"), 1].sum())
TOE_HEIGHT = ANKLE_HEIGHT + float(RIG.offsets[NAMES.index("Toes_L"), 1])
OPPOSITE = [NAMES.index(name[:-1] + {"_L": "R", "_R": "L"}.get(name[-2:], name[-1])) for name in NAMES]


def feet(positions: Float[Tensor, "*batch 21 3"]) -> Float[Tensor, "*batch 2 2 3"]:
    """The left and right foot's ankle and toe. The legs are the last eight joints."""
    return positions[..., -8:, :].unflatten(-2, (2, 4))[..., 2:, :]


def mirrored(clip: Clip) -> Clip:
    """A clip on the book's rig, reflected in the plane x = 0 with left and right exchanged."""
    return replace(
        clip,
        rotations=clip.rotations[:, OPPOSITE] * clip.rotations.new_tensor([1.0, -1.0, -1.0, 1.0]),
        translations=clip.translations[:, OPPOSITE] * clip.translations.new_tensor([-1.0, 1.0, 1.0]),
    )
