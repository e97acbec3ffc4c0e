"""Generated files, and a slow, obvious BVH reader that shares nothing with the library's."""

from itertools import permutations

import numpy as np
import roma
import torch
from scipy.spatial.transform import Rotation

from locolib.formats.bvh import read_bvh
from locolib.formats.text import Text
from locolib.motion import rig
from locolib.motion.clip import Clip

ORDERS = ["".join(order) for order in permutations("XYZ")]
NAMES = ["Hips", "Left Arm", "ns:Épaule", "Hips", "End", "joint 2", "Motion", "OFFSET", "<b>&amp;", "足"]

ARM = """HIERARCHY
ROOT Base
{
  OFFSET 5 5 5
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT Upper arm
  {
    OFFSET 0 10.5 -1.5
    CHANNELS 3 Xrotation Yrotation Zrotation
    JOINT Hand
    {
      OFFSET 0 20 0
      CHANNELS 0
      End Site
      {
        OFFSET 0 2 0
      }
    }
  }
}
MOTION
Frames: 3
Frame Time: 0.04
0.0 0.0 0.0 0.0 0.0 0.0 0.0 0.0 0.0
1.5 -2.5 3.0 90.0 0.0 0.0 0.0 0.0 -90.0
0.5 -0.25 -1e-2 10.0 -20.0 30.0 -40.0 50.0 60.0
"""


def parse(text):
    return read_bvh(Text.of("take.bvh", text if isinstance(text, bytes) else text.encode()))


def random_bvh(seed, frames=6):
    """Any tree, with mixed orders and anything from no channels to six on a joint."""
    random, width = np.random.default_rng(seed), 0

    def joint(depth):
        nonlocal width
        turns = [f"{axis}rotation" for axis in random.choice(ORDERS)][: random.choice([3, 3, 3, 2, 1, 0])]
        slides = [f"{axis}position" for axis in random.choice(ORDERS)][: random.choice([0, 0, 3, 3, 1])]
        channels = (slides + turns if random.random() < 0.8 else turns + slides) or ["Yrotation"] * (
            not depth
        )
        width += len(channels)
        offset = random.normal(0, 20, 3).round(4) * (random.random() < 0.8)
        lines = [f"{'JOINT' if depth else 'ROOT'} {random.choice(NAMES)}", "{"]
        lines += ["OFFSET {} {} {}".format(*offset), " ".join([f"CHANNELS {len(channels)}", *channels])]
        children = random.integers(not depth, 4) if depth < 4 else 0
        for _ in range(children):
            lines += joint(depth + 1)
        return lines + ["End Site", "{", "OFFSET 1 2 3", "}"] * (not children) + ["}"]

    lines = ["HIERARCHY", *joint(0), "MOTION", f"Frames: {frames}", "Frame Time: 0.0125"]
    rows = random.uniform(-400, 400, width) + random.normal(0, 15, (frames, width)).cumsum(0)
    rows[:, random.random(width) < 0.1] = 90  # gimbal lock
    return "\n".join(lines + [" ".join(f"{value:.6f}" for value in row) for row in rows]) + "\n"


def rows_of(text):
    return np.loadtxt(text.split("Frame Time:")[1].splitlines()[1:], ndmin=2)


def reference_positions(text):
    """World positions [time, joint, 3] from a tidy file."""
    joints, stack = [], []
    for keyword, *words in filter(None, map(str.split, text.split("\nMOTION")[0].splitlines())):
        if keyword in ("ROOT", "JOINT", "End"):
            stack.append({"parent": stack[-1] if stack else None})
            joints += [stack[-1]] * (keyword != "End")
        elif keyword in ("OFFSET", "CHANNELS"):
            stack[-1][keyword] = words
        elif keyword == "}":
            stack.pop()
    rows = rows_of(text)
    columns = iter(rows.T)
    for joint in joints:
        turn, place = Rotation.identity(len(rows)), np.tile(np.array(joint["OFFSET"], float), (len(rows), 1))
        for channel in joint["CHANNELS"][1:]:
            if channel.endswith("position"):
                place[:, "XYZ".index(channel[0])] = next(columns)
            else:
                turn = turn * Rotation.from_euler(channel[0], next(columns)[:, None], degrees=True)
        if parent := joint["parent"]:
            turn, place = parent["turn"] * turn, parent["place"] + parent["turn"].apply(place)
        joint.update(turn=turn, place=place)
    return np.stack([joint["place"] for joint in joints], 1)


def marching(frames=90):
    """The book's rig striding along +Z with lowered arms, at one cycle a second."""
    beat = torch.arange(frames) * 2 * torch.pi / rig.FPS
    turns = torch.zeros(frames, len(rig.NAMES), 3)
    for side, sign in (("L", 1), ("R", -1)):
        hip, knee, shoulder, elbow = rig.joints(
            *(f"{part}_{side}" for part in ("UpperLeg", "LowerLeg", "UpperArm", "LowerArm"))
        )
        turns[:, hip, 0] = -0.35 * sign * beat.sin() - 0.1
        turns[:, knee, 0] = 0.1 + 0.7 * (sign * beat.cos()).clamp(min=0) ** 2
        turns[:, shoulder, 2], turns[:, elbow, 1] = -1.3 * sign, -0.4 * sign
    hips = torch.stack([0 * beat, 0.92 + 0 * beat, beat / 5.5], -1)
    return Clip.from_root(rig.RIG, roma.rotvec_to_unitquat(turns), hips, rig.FPS)
