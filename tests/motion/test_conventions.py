from dataclasses import replace

import pytest
import torch

import locolib
from locolib.errors import InputError
from locolib.motion.conventions import UNITS, UP_AXES, calibration_frames, describe, understand
from locolib.motion.rig import RIG
from locolib.motion.stand_ins import humanoid, perform
from tests.motion.exporters import MIXAMO, Exporter, walk

WALK = walk()


@pytest.mark.parametrize(
    ("unit", "up"), list(zip(["cm", "m", "mm", "in", "dm", "cmu"], UP_AXES, strict=True))
)
def test_any_unit_and_up_axis_load_as_the_same_motion(unit, up, tmp_path):
    loaded, truth = Exporter(humanoid(), MIXAMO, unit=unit, up=up).load(tmp_path, WALK)
    made = perform(WALK, humanoid())
    order = [made.skeleton.names.index(name) for name in truth]
    torch.testing.assert_close(loaded.positions(), made.positions()[:, order], atol=1e-4, rtol=0)
    assert describe(loaded)["metres_per_unit"] == UNITS[unit]


@pytest.mark.parametrize("height", [-0.95, 3.0])
def test_a_floor_away_from_zero_is_found_and_written_back(height, tmp_path):
    perform(WALK, humanoid()).moved(shift=(0.0, height, 0.0)).save(tmp_path / "in.bvh")
    loaded = locolib.load(tmp_path / "in.bvh")
    assert describe(loaded)["floor"] == pytest.approx(100 * height, abs=1.5)
    loaded.save(tmp_path / "out.bvh")
    assert (tmp_path / "out.bvh").read_text().split() == (tmp_path / "in.bvh").read_text().split()


def test_flags_outrank_what_is_inferred(tmp_path):
    WALK.save(tmp_path / "walk.bvh")
    loaded = locolib.load(tmp_path / "walk.bvh", unit="in", up="z", floor=10.0)
    x, y, z = (100 * WALK.positions()).unbind(-1)
    torch.testing.assert_close(
        loaded.positions(), 0.0254 * torch.stack([x, z - 10, -y], -1), atol=1e-4, rtol=0
    )


@pytest.mark.parametrize(
    "flag",
    [{"unit": "furlong"}, {"unit": -1.0}, {"unit": float("nan")}, {"up": "W"}, {"floor": float("inf")}],
)
def test_a_senseless_flag_is_refused(flag):
    with pytest.raises(InputError, match="must be"):
        understand(WALK, **flag)


@pytest.mark.parametrize("scale", [0.45, 1.0, 1.9])
def test_our_own_files_come_back_at_their_size_and_height(scale, tmp_path):
    skeleton = replace(RIG, offsets=RIG.offsets * scale)
    clip = replace(WALK, skeleton=skeleton, translations=WALK.translations * scale).moved(
        shift=(0.0, 0.5, 0.0)
    )
    clip.save(tmp_path / "ours.bvh")
    torch.testing.assert_close(
        locolib.load(tmp_path / "ours.bvh").positions(), clip.positions(), atol=1e-4, rtol=0
    )


def test_a_body_that_lies_on_the_floor_does_not_turn_the_world_over():
    standing = perform(WALK[:1], humanoid())
    rotations, translations = standing.rotations.clone(), standing.translations.clone()
    rotations[:, 0] = torch.tensor([0.5**0.5, 0.0, 0.0, 0.5**0.5])
    rotations[:, 1:] = torch.eye(4)[3]
    translations[:, 0] = torch.tensor([1.0, 0.15, 2.0])
    assert (
        describe(understand(replace(standing, rotations=rotations, translations=translations)))["up"] == "Y"
    )


def test_an_added_first_pose_is_a_calibration_frame_and_fast_motion_is_not():
    rotations = WALK.rotations.clone()
    rotations[0] = torch.eye(4)[3]
    assert calibration_frames(replace(WALK, rotations=rotations)) == 1
    assert [calibration_frames(clip) for clip in (WALK, WALK[::12], WALK[:1])] == [0, 0, 0]
