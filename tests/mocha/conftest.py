import pytest
import roma
import torch

from locolib.datasets import Take
from locolib.motion.clip import Clip
from locolib.motion.rig import NAMES, RIG


def _puppet(frames=60, fps=30.0, stride=0.35, stoop=0.0, raised=None):
    """A wind-up walker with hanging arms. With no stride it stands; `raised` names an arm that waves."""
    seconds = torch.arange(frames) / fps
    swing = stride * torch.sin(2 * torch.pi * seconds)
    turns = torch.zeros(frames, len(NAMES), 3)
    turns[:, NAMES.index("Spine"), 0] = stoop
    for side, sign in ("L", 1), ("R", -1):
        turns[:, NAMES.index(f"UpperLeg_{side}"), 0] = sign * swing - 0.05
        turns[:, NAMES.index(f"LowerLeg_{side}"), 0] = (
            0.1 + 2 * stride * (-sign * torch.cos(2 * torch.pi * seconds)).relu() ** 2
        )
        turns[:, NAMES.index(f"UpperArm_{side}"), 2] = sign * (0.5 if raised == side else -1.4)
        if raised == side:
            turns[:, NAMES.index(f"LowerArm_{side}"), 2] = sign * (1 + 0.4 * torch.sin(8 * seconds))
    root = RIG.offsets[0] + seconds[:, None] * torch.tensor([0.0, 0.0, 3.4 * stride])
    return Clip.from_root(RIG, roma.rotvec_to_unitquat(turns), root, fps)


@pytest.fixture(scope="session")
def puppet():
    return _puppet


@pytest.fixture(scope="session")
def puppet_takes():
    """Two styles, upright and stooped, each walking and waving."""
    return [
        Take(f"{style} {content}", "generated", style, content, "train", _puppet(45, stoop=stoop, **how))
        for style, stoop in (("upright", 0.0), ("stooped", 0.6))
        for content, how in (("walk", {}), ("wave", {"stride": 0.0, "raised": "L"}))
    ]
