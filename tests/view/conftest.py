import numpy as np
import pytest
import roma
import torch
from PIL import Image

from book.browser import chromium
from locolib.motion import rig
from locolib.motion.clip import Clip


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def stride():
    """Two seconds of swinging legs, at 1 m/s along +Z."""
    seconds = torch.arange(60) / 30
    turns = torch.zeros(60, 21, 3)
    turns[:, rig.joints("UpperLeg"), 0] = 0.5 * (6 * seconds).sin()[:, None] * torch.tensor([1.0, -1.0])
    root = torch.stack([0 * seconds, 0 * seconds + 0.94, seconds], 1)
    return Clip.from_root(rig.RIG, roma.rotvec_to_unitquat(turns), root, 30.0)


@pytest.fixture(scope="session")
def columns_of():
    """The x of every pixel that has a colour's hue, under any lighting."""

    def find(image, colour):
        hue, saturation, _ = np.asarray(image.convert("RGB").convert("HSV"), int).transpose(2, 0, 1)
        wanted = Image.new("RGB", (1, 1), colour).convert("HSV").getpixel((0, 0))[0]
        return np.nonzero((abs(hue - wanted) < 6) & (saturation > 120))[1]

    return find
