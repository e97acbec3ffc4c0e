"""Generated humanoids with the quirks of other tools' rigs, for the book and the tests.

They are posed by construction and share no code with retargeting, so they can check it.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import roma
import torch
from torch import Tensor

from locolib.motion.clip import Clip
from locolib.motion.kinematics import local_rotations, place_joints
from locolib.motion.rig import LEG_LENGTH, NAMES
from locolib.motion.rotations import axes_to_matrix, rotate
from locolib.motion.skeleton import Skeleton

Rest = Literal["T", "A", "down", "bones"]


class Joint(NamedTuple):
    name: str
    parent: str | None
    position: tuple[float, float, float]  # metres, in a T-pose on the floor
    follows: str  # the part of the book's rig that turns it


def humanoid(
    *,
    leg: float = 0.86,
    arm: float = 0.54,
    trunk: float = 0.5,
    hips: float = 0.2,
    shoulders: float = 0.36,
    spine: int = 3,
    twist: bool = False,
    fingers: bool = False,
) -> list[Joint]:
    """A body with these lengths and widths in metres. Its parts have the book's names, and there are more."""
    hip, neck = 1.1 * leg, 1.1 * leg + 1.1 * trunk
    body = [Joint("Hips", None, (0.0, hip + 0.1 * trunk, 0.0), "Hips")]
    for step in range(1, spine + 1):
        part = "Chest" if step == spine else "Spine"
        position = (0.0, hip + trunk * (0.1 + 0.65 * step / spine), 0.0)
        body.append(Joint(part if step in (1, spine) else f"Spine{step}", body[-1].name, position, part))
    body += [
        Joint("Neck", "Chest", (0.0, neck, 0.0), "Neck"),
        Joint("Head", "Neck", (0.0, neck + 0.2 * trunk, 0.0), "Head"),
    ]
    for side, sign in (("L", 1.0), ("R", -1.0)):
        x, y = shoulders / 2, hip + trunk
        arm_chain = [("Shoulder", x / 4, y, 0.0), ("UpperArm", x, y, 0.0)]
        arm_chain += [("LowerArm", x + 0.52 * arm, y, 0.0), ("Hand", x + arm, y, 0.0)]
        x = hips / 2
        leg_chain = [("UpperLeg", x, hip, 0.0), ("LowerLeg", x, hip - 0.51 * leg, 0.0)]
        leg_chain += [("Foot", x, 0.1 * leg, 0.0), ("Toes", x, 0.03 * leg, 0.16 * leg)]
        for parent, chain in (("Chest", arm_chain), ("Hips", leg_chain)):
            for place, (part, x, y, z) in enumerate(chain):
                name = f"{part}_{side}"
                body.append(Joint(name, parent, (sign * x, y, z), name))
                parent = name
                if twist and part.endswith(("Arm", "Leg")):
                    _, end_x, end_y, _ = chain[place + 1]
                    parent = f"{part}Twist_{side}"
                    body.append(Joint(parent, name, (sign * (x + end_x) / 2, (y + end_y) / 2, z), name))
        if fingers:
            body += _fingers(side, sign, shoulders / 2 + arm, hip + trunk, arm)
    return body


def _fingers(side: str, sign: float, x: float, y: float, arm: float) -> list[Joint]:
    hand = f"Hand_{side}"
    return [
        Joint(
            f"Finger{finger}{bone}_{side}",
            f"Finger{finger}{bone - 1}_{side}" if bone else hand,
            (sign * (x + arm * (0.17 + 0.06 * bone)), y, arm * 0.04 * (2 - finger)),
            hand,
        )
        for finger in range(5)
        for bone in range(3)
    ]


def perform(clip: Clip, body: Sequence[Joint], rest: Rest = "T") -> Clip:
    """A clip on the book's rig, copied onto `body`. Each rest pose spells the very same motion.

    At rest the arms are level ("T"), half lowered ("A") or hanging ("down"). With "bones", every joint's X
    axis runs along its bone, so that with no rotations the figure is a heap.
    """
    names = [joint.name for joint in body]
    parents = tuple(-1 if joint.parent is None else names.index(joint.parent) for joint in body)
    points = torch.tensor([joint.position for joint in body])
    bones = points - torch.cat([points, torch.zeros(1, 3)])[list(parents)]
    axes = _joint_axes(body, parents, bones, rest)
    offsets = rotate(torch.cat([axes, torch.eye(3)[None]])[list(parents)].mT, bones)

    pose = clip.pose()
    world = pose.rotations[:, [NAMES.index(joint.follows) for joint in body]] @ axes
    feet = [names.index(f"Foot_{side}") for side in "LR"]
    hip = points[names.index("UpperLeg_L")]
    placed = place_joints(parents, world, offsets)
    root = pose.positions[:, 0] * (hip - points[feet[0]]).norm() / LEG_LENGTH
    # The lower ankle rises as far above its rest height as the clip's does above its own lowest.
    ankles = pose.positions[:, [NAMES.index("Foot_L"), NAMES.index("Foot_R")], 1].amin(1)
    root[:, 1] = points[feet[0], 1] + ankles - ankles.min() + placed[:, 0, 1] - placed[:, feet, 1].amin(1)

    reaches = {"Head": (0.0, 0.18, 0.0), "Hand": (0.15, 0.0, 0.0), "Toes": (0.0, 0.0, 0.06)}
    reaches["Foot"] = (0.0, -0.07, 0.16)
    tips = []
    for joint, name in enumerate(names):
        if joint not in parents and name[:4] in reaches:
            reach = torch.tensor(reaches[name[:4]]) * torch.tensor([points[joint, 0].sign(), 1, 1]) * hip[1]
            tips.append((joint, tuple((reach @ axes[joint]).tolist())))
    skeleton = Skeleton(tuple(names), parents, offsets, tuple(tips))
    return Clip.from_root(skeleton, roma.rotmat_to_unitquat(local_rotations(parents, world)), root, clip.fps)


def _joint_axes(body: Sequence[Joint], parents: tuple[int, ...], bones: Tensor, rest: Rest) -> Tensor:
    """Each joint's world rotation in the T-pose."""
    if rest != "bones":
        lowered = {"T": 0.0, "A": torch.pi / 4, "down": torch.pi / 2}[rest]
        arms = [joint.follows[:-2] in ("UpperArm", "LowerArm", "Hand") for joint in body]
        rolls = torch.tensor([joint.position[0] for joint in body]).sign() * torch.tensor(arms) * lowered
        return roma.rotvec_to_rotmat(rolls[:, None] * torch.tensor([0.0, 0.0, 1.0]))
    along = bones[[parents.index(joint) if joint in parents else joint for joint in range(len(body))]]
    along = torch.where(along.any(-1, keepdim=True), along, torch.tensor([0.0, 1.0, 0.0]))
    across = torch.where(along[:, :1].abs() > along[:, 1:2].abs(), torch.eye(3)[1], torch.eye(3)[0])
    return axes_to_matrix(torch.cat([along, across], -1)).roll(1, -1)
