from dataclasses import replace

import numpy as np
import pytest
import roma
import torch
from hypothesis import given
from hypothesis import strategies as st

from locolib.errors import InputError
from locolib.motion import rig
from locolib.motion.clip import Clip
from locolib.motion.skeleton import Skeleton
from locolib.view import Ground, Scene, palette
from locolib.view.body import body_of
from locolib.view.encoding import encode


def test_sides_come_from_the_body_and_not_from_its_names(stride):
    nameless = replace(stride, skeleton=replace(rig.RIG, names=tuple(f"bone{i}" for i in range(21))))
    body = body_of(nameless)
    for colour, sign in ((palette.LEFT, 1), (palette.RIGHT, -1)):
        ends = [capsule.end for capsule in body.capsules if capsule.colour == colour]
        assert len(ends) == 8
        assert (sign * body.points[0, ends, 0] > 0).all()


def test_the_visor_is_on_the_front_of_a_turned_figure(stride):
    body = body_of(stride.moved(yaw=np.pi / 2))
    (visor,) = (capsule for capsule in body.capsules if capsule.colour == palette.VISOR)
    assert body.facing == pytest.approx(np.pi / 2, abs=1e-5)
    assert body.points[0, visor.start, 0] - body.points[0, rig.NAMES.index("Head"), 0] > 0.04


@given(
    joints=st.integers(1, 12),
    frames=st.integers(1, 4),
    size=st.sampled_from([0, 1e-3, 1, 50]),
    seed=st.integers(0, 99),
)
def test_any_skeleton_gets_a_figure_that_the_camera_can_frame(joints, frames, size, seed):
    torch.manual_seed(seed)
    parents = (-1, *(int(torch.randint(joint, ())) for joint in range(1, joints)))
    skeleton = Skeleton(("bone",) * joints, parents, size * torch.randn(joints, 3))
    clip = Clip.from_root(skeleton, roma.random_unitquat((frames, joints)), torch.randn(frames, 3), 30.0)
    (panel,) = Scene(clip).panels()
    assert panel.actors[0].body.capsules
    assert min(panel.size) > 0
    assert np.isfinite(panel.focus).all()


def test_the_camera_keeps_up_from_the_first_frame_to_the_last(stride):
    (panel,) = Scene(stride).panels()
    assert np.abs(panel.focus[:, 2] - stride.translations[:, 0, 2].numpy()).max() < 0.1


def test_a_path_lies_on_the_ground(stride):
    x, z = np.meshgrid(1 + 0.5 * np.arange(5), -2 + 0.5 * np.arange(9))
    ramp = Ground(0.1 * x + 0.3 * z, origin=(1.0, -2.0), cell=0.5)
    (panel,) = Scene(stride, ground=ramp, paths=np.array([[1.2, 0.7], [2.9, -1.1]])).panels()
    np.testing.assert_allclose(panel.paths[0], [[1.2, 0.33, 0.7], [2.9, -0.04, -1.1]], atol=1e-6)


def test_ranges_and_masks_highlight_the_same_frames(stride):
    frames = torch.arange(60)
    for highlight in ([range(5, 9), range(50, 70)], ((frames >= 5) & (frames < 9)) | (frames >= 50)):
        panels = encode(Scene({"a": stride, "b": stride}, highlight={"b": highlight}))["panels"]
        assert [panel["actors"][0]["highlight"] for panel in panels] == [[], [[5, 9], [50, 60]]]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"contacts": np.ones((59, 2))}, r"\[60, 2\]"),
        ({"paths": np.ones(4)}, "path"),
        ({"highlight": np.ones(3)}, "mask of 60"),
        ({"highlight": {"typo": range(3)}}, "typo"),
    ],
)
def test_an_overlay_that_does_not_fit_is_refused(stride, options, cause):
    with pytest.raises(InputError, match=cause):
        Scene({"walk": stride}, **options).panels()


def test_empty_or_broken_motion_is_refused(stride):
    with pytest.raises(InputError, match="nothing to show"):
        Scene(stride[:0]).panels()
    with pytest.raises(InputError, match="NaN"):
        Scene(replace(stride, translations=stride.translations * torch.nan)).panels()
