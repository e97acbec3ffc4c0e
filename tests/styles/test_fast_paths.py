"""Roll-outs and crowds give what `step` gives, frame by frame."""

import copy
import math
from dataclasses import replace
from functools import partial

import pytest
import torch
from torch.testing import assert_close

import locolib
from locolib import InputError, metrics
from locolib.styles import controller, rollout
from locolib.styles.adapters import fresh_adapters
from locolib.styles.controller import WARM_UP, stacked, start, step
from locolib.styles.model import load_model
from locolib.styles.rollout import Loops, roll_out


@pytest.fixture(scope="module")
def model():
    return load_model()


@pytest.fixture(scope="module")
def unfinished(model):
    return replace(model, network=copy.deepcopy(model.network).requires_grad_())


@torch.no_grad()
def test_both_roll_outs_equal_stepping_across_spans_stops_and_changes_of_style(model, monkeypatch):
    monkeypatch.setattr(rollout, "_FRAMES_AT_ONCE", 70)
    goals = torch.tensor([[0, 1, 0], [0.6, 0, 3.1], [0, -0.5, -3.1], [0, 0, 1], [0, 0, 1], [0.7, 0.7, 7.0]])
    commands, mix = goals.repeat_interleave(60, 0)[None], torch.eye(7)[:6].repeat_interleave(60, 0)[None]
    state, frames = start(model.network, commands[:, 0], mix[:, 0]), []
    for command, share in zip(commands.unbind(1), mix.unbind(1), strict=True):
        state, frame = step(model.network, state, command, model.adapters, share)
        frames.append(frame)
    for loops in (None, Loops.fastest(model.network, model.adapters)):
        result = roll_out(model.network, model.adapters, commands, mix, loops=loops)
        assert_close(result, stacked(frames[WARM_UP:]), atol=5e-3, rtol=0)


def test_a_walk_runs_no_torch_network_unless_its_weights_may_change(model, unfinished, monkeypatch):
    calls = []
    monkeypatch.setattr(rollout, "stride", lambda *a, **k: calls.append(1) or controller.stride(*a, **k))
    fast = locolib.walk(turn=20, seconds=40, model=model)
    assert not calls
    slow = locolib.walk(turn=20, seconds=40, model=unfinished)
    assert calls
    assert_close(fast.positions(), slow.positions(), atol=5e-3, rtol=0)


def test_adapters_of_another_kind_fall_back_to_torch(model):
    other = replace(model, adapters=fresh_adapters("diagonal", 7, model.network.shape.width))
    assert locolib.walk(seconds=1, model=other).positions().isfinite().all()
    assert locolib.Crowd(["normal"], model=other).step((0, 1, 0)).pose.positions.isfinite().all()


def test_each_member_of_a_crowd_keeps_its_own_style_place_and_command(model):
    blends = [locolib.blend("elderly", "active", weight / 9) for weight in range(10)]  # more than a group's
    styles = ["active", *blends, "elderly", "active"]
    yaws = torch.linspace(-3, 3, len(styles))
    commands = torch.stack([0.7 * yaws.sin(), 0.7 * yaws.cos(), yaws], 1)
    places = torch.stack([10 * yaws, yaws], 1)
    crowd = locolib.Crowd(styles, places, commands)
    clips = crowd.clips([crowd.step(commands) for _ in range(90)])
    assert_close(crowd.frame.root[:, :2], places + 3 * commands[:, :2], atol=1e-3, rtol=0)
    alone = torch.stack([locolib.walk(s, speed=0.7, seconds=3).positions() for s in ("elderly", "active")])
    together = torch.stack([clip.positions() for clip in clips])
    nearest = torch.cdist(metrics.style_signature(together), metrics.style_signature(alone)).argmin(1)
    assert nearest[[0, 1, 2, -4, -3, -2, -1]].tolist() == [1, 0, 0, 1, 1, 0, 1]
    assert metrics.skate(together).max() < 0.1


def test_a_crowd_is_the_same_in_torch_and_on_two_threads(unfinished, monkeypatch, request):
    def ending(**options):
        crowd = locolib.Crowd(["normal", "youthful"] * 3, commands=(0.5, 0.5, math.pi / 4), **options)
        return crowd.step((0, 0, 0)).pose.positions

    expected = ending(model=unfinished)
    monkeypatch.setattr("locolib.styles.crowd._CPU_GROUP", (2, 8))
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(2)
    assert_close(ending(), expected, atol=1e-3, rtol=0)
    assert torch.get_num_threads() == 2


def test_a_crowd_holds_speeds_to_each_style(model):
    crowd = locolib.Crowd(["elderly", "active"], commands=(0, 50, 0))
    before = crowd.frame.root[:, 1]
    speeds = 30 * (crowd.step((0, 50, 0)).root[:, 1] - before)
    assert speeds.tolist() == pytest.approx(
        [model.speeds[name].top for name in ("elderly", "active")], rel=1e-3
    )


@pytest.mark.parametrize("commands", [[(0, 1, 0)] * 3, (0, 1), (0, math.nan, 0)])
def test_a_crowd_refuses_commands_that_it_cannot_follow(commands):
    with pytest.raises(InputError, match="commands"):
        locolib.Crowd(["normal"] * 2, commands=commands)
