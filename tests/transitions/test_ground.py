import numpy as np
import pytest
import torch
from scipy.interpolate import RegularGridInterpolator
from torch.testing import assert_close

import locolib
from locolib.errors import InputError
from locolib.motion.contacts import clearance
from locolib.motion.rig import PARENTS, feet
from locolib.transitions.ground import Ground, landscape, sole_heights, warped
from locolib.transitions.ground_fitting import fit_ground, patch_library
from tests.motion.exporters import walk

FLAT = walk(72).positions()
STANDING = clearance(feet(FLAT))[..., 0] < 1e-4
HILLS = landscape(5, 256)


def test_heights_are_bilinear_in_rows_of_z_and_columns_of_x():
    heights = np.random.default_rng(0).normal(size=(4, 6))
    ground = Ground(heights, (1.0, -2.0), 0.5)
    reference = RegularGridInterpolator((-2 + 0.5 * np.arange(4), 1 + 0.5 * np.arange(6)), heights)
    points = torch.tensor([[1.2, 9.0, -1.9], [3.4, 0.0, -0.6], [2.0, 0.0, -1.0]])
    assert_close(ground.under(points), torch.from_numpy(reference(points[:, [2, 0]])).float())
    assert_close(ground.around(points[2:], 0.6).under(points[2:]), ground.under(points[2:]))


def test_the_patch_spans_206_cm_and_is_relative_to_the_root():
    ramp = Ground(torch.linspace(-5, 5, 11).expand(11, 11) * 0.1, (-5.0, -5.0), 1.0)
    patch = ramp.patch(torch.tensor([1.0, 0.9, 0.0])).view(13, 13)
    assert_close(patch, (0.1 * (1 + torch.linspace(-1.03, 1.03, 13)) - 0.9).expand(13, 13))


@pytest.mark.parametrize(
    "heights", [np.zeros(5), np.zeros((1, 4)), np.full((3, 3), np.nan), "hills", [[1], [2, 3]]]
)
def test_a_bad_height_map_is_refused(heights):
    with pytest.raises(InputError, match="height map"):
        Ground(heights)


def test_a_warped_walk_stands_on_the_ground_with_its_bones_intact():
    moved = warped(FLAT[None], HILLS)[0]
    assert sole_heights(FLAT, HILLS).amin(-1)[STANDING].abs().mean() > 0.05
    assert sole_heights(moved, HILLS).amin(-1)[STANDING].abs().mean() < 0.01
    assert_close(*((points[:, 1:] - points[:, PARENTS[1:]]).norm(dim=-1) for points in (moved, FLAT)))


def test_fitted_ground_meets_the_feet_and_bending_brings_it_closer():
    moved, library = warped(FLAT[None], HILLS)[0], patch_library(landscape(6, 256), 40)
    stiff, bent = (
        sole_heights(moved, fit_ground(moved, library, bend=bend)[0])[STANDING].abs().mean()
        for bend in (False, True)
    )
    assert bent < min(0.015, stiff / 2)


def test_inbetween_steps_onto_a_mound_that_lies_wholly_inside_the_gap():
    z = torch.arange(100) * 0.04
    mound = Ground((0.15 * (-(((z - 1.65) / 0.25) ** 4)).exp())[:, None].expand(100, 2), (0.0, 0.0), 0.04)
    clip = walk(130)
    blind, sighted = (locolib.inbetween(clip, (35, 95), ground=ground) for ground in (None, mound))
    assert sole_heights(blind.positions(), mound)[35:95].min() < -0.1
    assert sole_heights(sighted.positions(), mound)[35:95].min() > -0.05
    assert torch.equal(sighted.rotations[:35], clip.rotations[:35])
    assert torch.equal(sighted.translations[95:], clip.translations[95:])
