from dataclasses import replace

import pytest
import torch

from locolib.datasets import Take
from locolib.transitions import lafan
from locolib.transitions.filler_scores import lafan_methods
from tests.motion.exporters import walk


def test_npss_of_two_pure_tones_is_worked_by_hand():
    # Half the power sits in bins 1 and 7 against 2 and 6, so the running sums differ by a half in two bins.
    time = torch.arange(8.0)[None, :, None] * torch.pi / 4
    assert lafan.npss(time.cos(), (2 * time).cos()) == pytest.approx(1.0, abs=1e-6)


def test_the_truth_scores_zero_and_so_does_interpolation_of_a_gliding_statue():
    moving = walk(70).moved(2.0)
    statue = replace(moving, rotations=moving.rotations[:1].expand(70, -1, -1))
    methods = {"truth": lambda clip: clip} | lafan_methods()
    del methods["filler"]
    on_walk, on_statue = (
        lafan.benchmark(methods, [Take("one", "generated", "plain", "walk", "test", clip)], torch.ones(63))
        for clip in (moving, statue)
    )
    assert max(on_walk["truth"].values()) == 0
    assert min(on_walk["interpolation"].values()) > 1e-4
    assert max(on_statue["interpolation"].values()) < 1e-4
    # All 21 joints lag by 2.5 cm a frame, three frames on average.
    assert on_statue["zero velocity"]["L2P 5"] == pytest.approx(0.075 * 21**0.5, rel=1e-3)
