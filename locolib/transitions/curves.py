"""A pose on the book's rig as one row of numbers: the hips' position, then each joint's quaternion."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from locolib.motion.clip import Clip
from locolib.motion.kinematics import Pose, forward_kinematics
from locolib.motion.rig import OPPOSITE, PARENTS, RIG
from locolib.motion.rotations import unit

JOINTS = len(RIG)
CHANNELS = 3 + 4 * JOINTS


def continuous(rotations: Float[Tensor, "time *joint 4"]) -> Float[Tensor, "time *joint 4"]:
    """The same rotations, signed so that the first has w >= 0 and none jumps across the sphere."""
    agreement = torch.cat([rotations[:1, ..., 3], (rotations[1:] * rotations[:-1]).sum(-1)])
    return rotations * torch.where(agreement < 0, -1.0, 1.0).cumprod(0).unsqueeze(-1)


def to_curves(clip: Clip) -> Float[Tensor, "time 87"]:
    return joined(clip.translations[:, 0], continuous(clip.rotations))


def to_clip(curves: Float[Tensor, "time 87"], fps: float) -> Clip:
    return Clip.from_root(RIG, unit(quaternions(curves)), curves[:, :3], fps)


def quaternions(curves: Float[Tensor, "*batch 87"]) -> Float[Tensor, "*batch 21 4"]:
    return curves[..., 3:].unflatten(-1, (JOINTS, 4))


def joined(
    root: Float[Tensor, "*batch 3"], rotations: Float[Tensor, "*batch 21 4"]
) -> Float[Tensor, "*batch 87"]:
    return torch.cat([root, rotations.flatten(-2)], -1)


class Body(nn.Module):
    """Posing and mirroring of curves, with the constants that they need kept on the device."""

    offsets: Tensor
    products: Tensor
    opposite: Tensor
    reflection: Tensor

    def __init__(self) -> None:
        super().__init__()
        opposite = [0, 1, 2] + [3 + 4 * joint + axis for joint in OPPOSITE for axis in range(4)]
        constants = {
            "offsets": RIG.offsets[1:].clone(),
            "products": _matrix_from_products(),
            "opposite": torch.tensor(opposite),
            "reflection": torch.tensor([-1.0, 1.0, 1.0] + [1.0, -1.0, -1.0, 1.0] * JOINTS),
        }
        for name, value in constants.items():
            self.register_buffer(name, value, persistent=False)

    def pose(self, curves: Float[Tensor, "*batch 87"]) -> Pose:
        rotations = unit(quaternions(curves))
        local = (rotations.unsqueeze(-1) * rotations.unsqueeze(-2)).flatten(-2) @ self.products
        bones = self.offsets.expand(*curves.shape[:-1], -1, -1)
        translations = torch.cat([curves[..., None, :3], bones], -2)
        return forward_kinematics(PARENTS, local.unflatten(-1, (3, 3)), translations)

    def mirrored(self, curves: Float[Tensor, "*batch 87"]) -> Float[Tensor, "*batch 87"]:
        return curves.index_select(-1, self.opposite) * self.reflection


def _matrix_from_products() -> Float[Tensor, "16 9"]:
    """R = (w^2 - v.v) I + 2 v v' + 2 w [v]x is linear in q q', so one product does it all."""
    eye = torch.eye(3)
    table = torch.zeros(4, 4, 3, 3)
    table[3, 3] = eye
    table[:3, :3] = 2 * torch.einsum("ai,bj->abij", eye, eye) - torch.einsum("ab,ij->abij", eye, eye)
    table[:3, 3] = 2 * torch.linalg.cross(eye[:, None], eye[None]).mT
    return table.reshape(16, 9)
