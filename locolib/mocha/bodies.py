"""Body parts, bodies of other proportions, and the two generated characters."""

from dataclasses import dataclass, replace
from functools import cache

import roma
import torch
from jaxtyping import Float
from torch import Tensor

from locolib.motion.rig import LEG_LENGTH, NAMES, OPPOSITE, PARENTS, RIG, joints
from locolib.motion.skeleton import Skeleton

PARTS = {
    "spine": joints("Hips", "Spine", "Chest"),
    "head": joints("Neck", "Head"),
    "left arm": joints("Shoulder_L", "UpperArm_L", "LowerArm_L", "Hand_L"),
    "right arm": joints("Shoulder_R", "UpperArm_R", "LowerArm_R", "Hand_R"),
    "left leg": joints("UpperLeg_L", "LowerLeg_L", "Foot_L", "Toes_L"),
    "right leg": joints("UpperLeg_R", "LowerLeg_R", "Foot_R", "Toes_R"),
}
_SHIN = NAMES.index("LowerLeg_L")


def membership() -> Float[Tensor, "6 21"]:
    """1 where a joint belongs to a part."""
    return torch.tensor([[float(joint in part) for joint in range(len(NAMES))] for part in PARTS.values()])


@cache
@torch.inference_mode(False)
def _parents(device: torch.device) -> Tensor:
    return torch.tensor(PARENTS, device=device).clamp(min=0)


def at_parents(values: Float[Tensor, "*batch 21 3"]) -> Float[Tensor, "*batch 21 3"]:
    """Each joint's parent's value. The hips stand in for their own parent."""
    return values.index_select(-2, _parents(values.device))


def size_of(offsets: Float[Tensor, "*batch 21 3"]) -> Float[Tensor, "*batch"]:
    """A body's leg length over that of the book's rig."""
    return offsets[..., _SHIN : _SHIN + 2, :].norm(dim=-1).sum(-1) / LEG_LENGTH


def body(stretch: Float[Tensor, " 21"], head: float | None = None) -> Skeleton:
    """The book's rig, standing on the floor, with the bone that leads to each joint stretched.

    Feet scale with the legs, so that one foot lock serves every body. `head` scales the skull.
    """
    offsets = RIG.offsets * stretch[:, None]
    size = float(size_of(offsets))
    offsets[joints("Toes")] = RIG.offsets[joints("Toes")] * size
    pelvis = joints("UpperLeg_L")[0]
    offsets[0, 1] = (RIG.offsets[0, 1] + RIG.offsets[pelvis, 1]) * size - offsets[pelvis, 1]
    scales = [(head or size) if NAMES[joint] == "Head" else size for joint, _ in RIG.tips]
    tips = tuple(
        (joint, (x * k, y * k, z * k)) for (joint, (x, y, z)), k in zip(RIG.tips, scales, strict=True)
    )
    return replace(RIG, offsets=offsets, tips=tips)


def measured_stretch(positions: Float[Tensor, "time 21 3"]) -> Float[Tensor, " 21"]:
    """The stretch that gives the book's rig the bone lengths of a performer's own joints."""
    lengths = (positions - at_parents(positions)).norm(dim=-1).median(0).values
    lengths = (lengths + lengths[OPPOSITE]) / 2
    rest = RIG.offsets.norm(dim=-1)
    stretch = lengths / rest
    # Rigs cut the trunk and the shoulders in different places, so only the total of each is kept.
    for chain in joints("Spine", "Chest", "Neck", "Head"), joints("Shoulder", "UpperArm"):
        stretch[chain] = lengths[chain].sum() / rest[chain].sum()
    size = float(lengths[_SHIN : _SHIN + 2].sum()) / LEG_LENGTH
    return stretch.clamp(size / 2, size * 2)


def legs_like(positions: Float[Tensor, "time 21 3"]) -> Float[Tensor, " 21"]:
    """The stretch that keeps the book's leg length, but shares it between thigh and shin as these legs do."""
    measured, stretch, legs = measured_stretch(positions), torch.ones(len(NAMES)), joints("LowerLeg", "Foot")
    stretch[legs] = measured[legs] / size_of(RIG.offsets * measured[:, None])
    return stretch


@dataclass(frozen=True)
class Recipe:
    """A character made from a captured style by changing its bones and bending its posture."""

    style: str
    size: float
    head: float
    stretches: dict[str, float]  # of the bones that lead to these joints, on top of `size`
    bends: dict[str, tuple[float, float, float]]  # rotation vectors in the facing frame; the right mirrors

    def stretch(self) -> Float[Tensor, " 21"]:
        stretch = torch.full((len(NAMES),), self.size)
        for name, factor in self.stretches.items():
            stretch[joints(name)] *= factor
        return stretch

    def bend(self) -> Float[Tensor, "21 3 3"]:
        vectors = torch.zeros(len(NAMES), 3)
        for name, (x, y, z) in self.bends.items():
            found = joints(name)
            vectors[found] = torch.tensor([[x, y, z], [x, -y, -z]])[: len(found)]
        return roma.rotvec_to_rotmat(vectors)


GENERATED = {
    "child": Recipe(
        "youthful",
        size=0.55,
        head=0.95,
        stretches={
            "Spine": 1.2,
            "Chest": 1.2,
            "Neck": 1.1,
            "Shoulder": 1.15,
            "UpperArm": 1.4,
            "UpperLeg": 1.25,
        },
        bends={
            "Head": (-0.15, 0, 0),
            "UpperArm": (0, 0, 0.15),
            "LowerArm": (0, 0, 0.25),
            "Hand": (0, 0, 0.35),
        },
    ),
    "ogre": Recipe(
        "masculine",
        size=1.15,
        head=1.1,
        stretches={
            **{"Spine": 1.5, "Chest": 1.5, "Neck": 1.5, "Shoulder": 1.5, "UpperArm": 3.6},
            **{"LowerArm": 1.45, "Hand": 1.6, "UpperLeg": 1.9},
        },
        bends={
            **{"Spine": (0.25, 0, 0), "Chest": (0.5, 0, 0), "Neck": (0.6, 0, 0), "Shoulder": (0.3, 0, 0)},
            **{"UpperArm": (0, 0, 0.3), "LowerArm": (-0.2, 0, 0.1), "Hand": (-0.2, 0, 0.1)},
            **{"UpperLeg": (-0.15, 0, 0), "LowerLeg": (0.15, 0, 0)},
        },
    ),
}


def proportions(name: str) -> tuple[Float[Tensor, " 21"], float]:
    """A built-in character's stretch and skull size. Captured styles have the book's own body."""
    if name in GENERATED:
        return GENERATED[name].stretch(), GENERATED[name].head
    return torch.ones(len(NAMES)), 1.0
