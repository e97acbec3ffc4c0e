"""Generated rigs in the manner of well-known tools, and a generated walk to put on them."""

import math
import re
from dataclasses import dataclass, field, replace

import roma
import torch

import locolib
from locolib.motion.clip import Clip
from locolib.motion.conventions import UNITS, UP_AXES
from locolib.motion.footlock import place_feet
from locolib.motion.rig import ANKLE_HEIGHT, NAMES, RIG
from locolib.motion.skeleton import Spelling
from locolib.motion.stand_ins import Joint, humanoid, perform

ZXY = ("Zrotation", "Xrotation", "Yrotation")
POSITIONS = ("Xposition", "Yposition", "Zposition")


def walk(frames=96):
    """A walk on the book's rig whose flat feet stand exactly still. Only the right arm is raised."""
    phase = torch.arange(frames) / 32
    swing = (2 * math.pi * phase).sin()
    turns = torch.zeros(frames, 21, 3)
    turns[:, NAMES.index("Hips"), 1] = 0.12 * swing
    turns[:, NAMES.index("Chest"), 1] = -0.2 * swing
    turns[:, NAMES.index("Spine"), 0] = 0.08
    for side, sign, lowered in (("L", 1, 1.3), ("R", -1, 0.3)):
        turns[:, NAMES.index(f"UpperArm_{side}"), 2] = -sign * lowered
        turns[:, NAMES.index(f"LowerArm_{side}"), 1] = -sign * 0.7 + 0.4 * swing
        turns[:, NAMES.index(f"UpperLeg_{side}"), 0] = -0.2
        turns[:, NAMES.index(f"LowerLeg_{side}"), 0] = 0.4
        turns[:, NAMES.index(f"Foot_{side}"), 0] = -0.2
    root = torch.stack([0 * phase, 0.89 + 0 * phase, 0.8 * phase], -1)
    clip = Clip.from_root(RIG, roma.rotvec_to_unitquat(turns), root, 30.0)
    steps = phase[:, None] + torch.tensor([0.0, 0.5])
    aloft = ((steps % 1 - 0.6) / 0.4).clamp(min=0)
    ahead = 0.8 * (steps.floor() + (1 - (math.pi * aloft).cos()) / 2) - torch.tensor([-0.24, 0.16])
    height = ANKLE_HEIGHT + 0.08 * (math.pi * aloft).sin() ** 2
    return place_feet(clip, torch.stack([torch.tensor([0.07, -0.07]).expand(frames, 2), height, ahead], -1))


def rehung(body, **parents):
    """The body with some joints given other parents, or left out where the parent is None."""
    for name, parent in parents.items():
        for full in (name, f"{name}_L", f"{name}_R"):
            old = next((joint for joint in body if joint.name == full), None)
            if old and parent:
                body = [j._replace(parent=parent) if j is old else j for j in body]
            elif old:
                body = [
                    j._replace(parent=old.parent) if j.parent == full else j for j in body if j is not old
                ]
    ordered = [joint for joint in body if joint.parent is None]
    for joint in ordered:
        ordered += [child for child in body if child.parent == joint.name]
    return ordered


def chain(name, parent, follows, *points):
    names = [parent, *(f"{name}{step}" for step in range(len(points)))]
    return [Joint(names[step + 1], names[step], point, follows) for step, point in enumerate(points)]


def both(name, parent, follows, *points):
    """A chain on the left and its mirror image. `{}` in the parent or the part stands for the side."""
    return [
        joint
        for side, sign in (("L", 1), ("R", -1))
        for joint in chain(
            f"{name}_{side}_",
            parent.format(side),
            follows.format(side),
            *((sign * x, y, z) for x, y, z in points),
        )
    ]


def rooted(body, name="root"):
    return [Joint(name, None, (0.0, 0.0, 0.0), "Hips"), body[0]._replace(parent=name), *body[1:]]


@dataclass
class Exporter:
    body: list
    words: str = ""  # what it calls each of PARTS, with {} for the side
    sides: tuple = ("Left", "Right")
    rest: str = "T"
    unit: str = "cm"
    up: str = "Y"
    others: dict = field(default_factory=dict)  # patterns for the remaining joints' names

    def name(self, joint):
        called = dict(zip(PARTS, self.words.split(","), strict=False))
        part, _, side = joint.partition("_")
        if part in called:
            return called[part].format(self.sides[side == "R"])
        for pattern, name in self.others.items():
            joint = re.sub(pattern, name, joint)
        return joint

    def load(self, folder, motion=None, *, nameless=False):
        """The rig as it loads from a file, with each joint's name in `body`. With no motion it is at rest."""
        clip = perform(walk(1) if motion is None else motion, self.body, self.rest)
        if motion is None:
            clip = Clip(
                clip.skeleton, torch.eye(4)[3].expand_as(clip.rotations), clip.skeleton.offsets[None], 30.0
            )
        names = [f"joint{i}" if nameless else self.name(joint.name) for i, joint in enumerate(self.body)]
        channels = (POSITIONS + ZXY, *[ZXY] * (len(names) - 1))
        spelling = Spelling(channels, UNITS[self.unit], UP_AXES[self.up])
        skeleton = replace(clip.skeleton, names=tuple(names), spelling=spelling)
        replace(clip, skeleton=skeleton).save(folder / "rig.bvh")
        loaded = locolib.load(folder / "rig.bvh")
        return loaded, [self.body[names.index(name)].name for name in loaded.skeleton.names]


PARTS = ["Hips", "Spine", "Chest", "Neck", "Head", "Shoulder", "UpperArm", "LowerArm", "Hand"]
PARTS += ["UpperLeg", "LowerLeg", "Foot", "Toes"]
MIXAMO = "Hips,Spine,Spine3,Neck,Head,{}Shoulder,{}Arm,{}ForeArm,{}Hand,{}UpLeg,{}Leg,{}Foot,{}ToeBase"
FULL = humanoid(fingers=True)
FACE = [*both("eye", "Head", "Head", (0.03, 1.66, 0.08)), *chain("jaw", "Head", "Head", (0.0, 1.6, 0.03))]
SIDE_TWISTS = both("arm_twist", "UpperArm_{}", "UpperArm_{}", (0.32, 1.446, 0.0))
SIDE_TWISTS += both("calf_twist", "LowerLeg_{}", "LowerLeg_{}", (0.1, 0.3, 0.0))
IK_BONES = chain("ik_foot_root", "root", "Hips", (0.0, 0.0, 0.0)) + chain(
    "ik_hand", "root", "Hips", (0.0, 0.0, 0.0), (-0.7, 1.4, 0.0), (0.7, 1.4, 0.0)
)
IK_BONES += both("ik_foot", "ik_foot_root0", "Hips", (0.1, 0.09, 0.0))
PELVIS = chain("pelvis", "Hips", "Hips", (0.0, 0.99, 0.0))
SECOND_LEGS = both("MCH-leg_ik", "Hips", "Hips", (0.1, 0.946, 0.0), (0.1, 0.507, 0.0), (0.1, 0.086, 0.0))

EXPORTERS = {
    "unreal": Exporter(
        rooted(humanoid(spine=5, fingers=True)) + SIDE_TWISTS + IK_BONES,
        "pelvis,spine_01,spine_05,neck_01,head,clavicle_{},upperarm_{},lowerarm_{},hand_{},thigh_{},calf_{},"
        "foot_{},ball_{}",
        ("l", "r"),
        rest="A",
        up="Z",
    ),
    "biped": Exporter(
        rehung(FULL + chain("HeadNub", "Head", "Head", (0.0, 1.8, 0.0)), Shoulder="Neck", UpperLeg="Spine"),
        "Bip01 Pelvis,Bip01 Spine,Bip01 Spine3,Bip01 Neck,Bip01 Head,Bip01 {} Clavicle,Bip01 {} UpperArm,"
        "Bip01 {} Forearm,Bip01 {} Hand,Bip01 {} Thigh,Bip01 {} Calf,Bip01 {} Foot,Bip01 {} Toe0",
        ("L", "R"),
        rest="bones",
        unit="in",
        up="Z",
    ),
    "rigify": Exporter(
        humanoid(twist=True, spine=4)
        + SECOND_LEGS
        + both("heel.02", "Foot_{}", "Foot_{}", (0.1, 0.0, -0.06)),
        "DEF-spine,DEF-spine.001,DEF-spine.004,DEF-spine.005,DEF-spine.006,DEF-shoulder.{},DEF-upper_arm.{},"
        "DEF-forearm.{},DEF-hand.{},DEF-thigh.{},DEF-shin.{},DEF-foot.{},DEF-toe.{}",
        ("L", "R"),
        rest="A",
        unit="m",
        up="Z",
        others={
            "UpperArmTwist_(.)": r"DEF-upper_arm.\1.001",
            "LowerArmTwist_(.)": r"DEF-forearm.\1.001",
            "UpperLegTwist_(.)": r"DEF-thigh.\1.001",
            "LowerLegTwist_(.)": r"DEF-shin.\1.001",
        },
    ),
    "daz": Exporter(
        rehung(humanoid(twist=True, fingers=True) + PELVIS + FACE, UpperLeg="pelvis0", LowerLegTwist=None),
        "hip,abdomenLower,chestUpper,neckLower,head,{}Collar,{}ShldrBend,{}ForearmBend,{}Hand,{}ThighBend,"
        "{}Shin,{}Foot,{}Toe",
        ("l", "r"),
        rest="A",
    ),
    "mmd": Exporter(
        rehung(
            humanoid(twist=True, spine=2)
            + PELVIS
            + both("髪", "Head", "Head", (0.12, 1.7, -0.05), (0.2, 1.4, -0.1), (0.24, 1.1, -0.1))
            + both("スカート", "pelvis0", "Hips", (0.15, 0.95, 0.0), (0.2, 0.75, 0.0), (0.25, 0.55, 0.0)),
            UpperLeg="pelvis0",
            UpperLegTwist=None,
            LowerLegTwist=None,
        ),
        "センター,上半身,上半身2,首,頭,{}肩,{}腕,{}ひじ,{}手首,{}足,{}ひざ,{}足首,{}つま先",
        ("左", "右"),
        rest="A",
        unit="dm",
        others={"Twist": "捩"},
    ),
    "vrm": Exporter(
        rooted(humanoid(leg=0.74, arm=0.43, trunk=0.38, hips=0.15, shoulders=0.22, fingers=True)),
        "J_Bip_C_Hips,J_Bip_C_Spine,J_Bip_C_UpperChest,J_Bip_C_Neck,J_Bip_C_Head,J_Bip_{}_Shoulder,"
        "J_Bip_{}_UpperArm,J_Bip_{}_LowerArm,J_Bip_{}_Hand,J_Bip_{}_UpperLeg,J_Bip_{}_LowerLeg,J_Bip_{}_Foot,"
        "J_Bip_{}_ToeBase",
        ("L", "R"),
        unit="m",
    ),
    "neuron": Exporter(rehung(humanoid(spine=4, fingers=True), Toes=None), MIXAMO),
    "optitrack": Exporter(
        humanoid(spine=2), ",".join(f"Left Player_{w}" for w in MIXAMO.split(",")), unit="mm"
    ),
    "kinect": Exporter(
        rehung(humanoid(spine=2) + both("HandTip", "Hand_{}", "Hand_{}", (0.8, 1.446, 0.0)), Shoulder=None),
        "SpineBase,SpineMid,SpineShoulder,Neck,Head,,Shoulder{},Elbow{},Wrist{},Hip{},Knee{},Ankle{},Foot{}",
        rest="down",
        unit="m",
    ),
    "smplx": Exporter(
        humanoid(leg=0.78, hips=0.13, fingers=True) + FACE,
        "pelvis,spine1,spine3,neck,head,{}_collar,{}_shoulder,{}_elbow,{}_wrist,{}_hip,{}_knee,{}_ankle,{}_foot",
        ("left", "right"),
        unit="m",
    ),
    "tail and sword": Exporter(
        FULL
        + chain("Tail", "Hips", "Hips", *((0.0, 0.95 - 0.1 * k, -0.1 - 0.4 * k) for k in range(4)))
        + chain("Sword", "Hand_R", "Hand_R", (-0.78, 1.446, 0.0), (-0.78, 1.446, 0.5), (-0.78, 1.446, 1.0)),
        MIXAMO,
        rest="bones",
    ),
    "ape": Exporter(humanoid(leg=0.6, arm=0.72, trunk=0.55, shoulders=0.5), MIXAMO),
    "child": Exporter(
        rehung(humanoid(leg=0.45, arm=0.33, trunk=0.33, hips=0.12, shoulders=0.2, spine=1), Neck=None), MIXAMO
    ),
}
