"""Root frame, contacts, phase and foot lock, on a walk whose every step is known."""

import math

import pytest
import torch
from torch.testing import assert_close

from locolib.metrics import gap_ratio, jerk, limb_angles, skate, style_signature, total_turn
from locolib.motion.clip import Clip
from locolib.motion.contacts import clearance, detect_contacts
from locolib.motion.footlock import FootLock, lock_feet, place_feet, plant_feet
from locolib.motion.kinematics import Pose
from locolib.motion.phase import find_gait
from locolib.motion.rig import ANKLE_HEIGHT, LEG_LENGTH, RIG, feet, joints, mirrored
from locolib.motion.root import root_path, smooth

CYCLE, SWING, STRIDE = 36, 14, 0.8  # frames, frames, metres


def march(frames=150, slide=0.0):
    """The left foot swings about frame 9 of a cycle, the right about 27. All drifts by `slide` m/s."""
    time = torch.arange(frames).float()
    cycles = (time[:, None] - torch.tensor([9.0, 27.0]) + SWING / 2) / CYCLE
    through = (cycles % 1 * CYCLE / SWING).clamp(max=1)
    ahead = STRIDE * (cycles.floor() + (1 - (math.pi * through).cos()) / 2 + torch.tensor([-0.25, 0.25]))
    height = ANKLE_HEIGHT + 0.1 * (math.pi * through).sin() ** 2
    drift = slide * time[:, None] / 30
    ankles = torch.stack([torch.tensor([0.07, -0.07]).expand(frames, 2), height, ahead + drift], -1)
    hips = torch.stack([0 * time, 0.84 + 0 * time, STRIDE * time / CYCLE + drift[:, 0]], -1)
    rotations = torch.tensor([0.0, 0, 0, 1]).repeat(frames, 21, 1)
    rotations[:, joints("LowerLeg")] = torch.tensor([math.sin(0.7), 0, 0, math.cos(0.7)])
    rotations[:, joints("Foot")] = torch.tensor([-math.sin(0.7), 0, 0, math.cos(0.7)])
    clip = Clip.from_root(RIG, rotations, hips, 30.0)
    for _ in range(8):
        clip = place_feet(clip, ankles)
    return clip, (through == 1)[..., None].expand(-1, -1, 2)


def test_smoothing_keeps_a_line_to_its_very_ends():
    line = 3 + 0.5 * torch.arange(40.0)
    assert_close(smooth(line, 10), line)


def test_the_root_follows_a_turned_walk():
    root = root_path(march()[0].moved(2.0).positions())
    assert_close(root.yaw, torch.full((150,), 2.0))
    assert_close(root.position[CYCLE], STRIDE * torch.tensor([math.sin(2), 0, math.cos(2)]))


def test_contacts_match_the_true_ones():
    clip, planted = march()
    assert (detect_contacts(feet(clip.positions())) == planted).float().mean() > 0.92


@pytest.mark.parametrize("fps", [24.0, 30.0, 120.0])
def test_phase_is_a_quarter_in_the_middle_of_the_left_swing(fps):
    clip = march()[0].resampled(fps)
    gait = find_gait(feet(clip.positions()), fps=fps)
    assert_close(gait.phase, torch.arange(len(clip)) / fps * 30 / CYCLE, atol=0.01, rtol=0)
    assert [round((stop - start) / fps, 1) for start, stop in gait.cycles] == [1.2] * 3
    assert gait.standing.max() == 0


def test_a_mirror_image_is_half_a_cycle_away():
    clip = march()[0]
    own, other = (find_gait(feet(each.positions())).phase for each in (clip, mirrored(clip)))
    assert_close((own - other) % 1, torch.full((150,), 0.5))


@pytest.mark.parametrize("frames", [1, 2, 60])
def test_a_still_body_stands_and_has_no_cycles(frames):
    gait = find_gait(feet(march()[0][:1].positions()).expand(frames, -1, -1, -1))
    assert gait.cycles == [] and gait.standing.min() == 1


def test_the_measures_give_known_values():
    positions = march(slide=0.1)[0].positions()
    assert float(skate(positions)) == pytest.approx(0.1 / LEG_LENGTH, rel=0.02)
    assert float(skate(3 * positions)) == pytest.approx(float(skate(positions)), rel=1e-3)
    rest = Clip.from_root(
        RIG, torch.tensor([0.0, 0, 0, 1]).repeat(9, 21, 1), torch.zeros(9, 3), 30.0
    ).positions()
    assert_close(limb_angles(rest[0]), torch.tensor([90.0] * 4 + [180.0] * 4), atol=1, rtol=0)
    cubic = rest + 0.001 * torch.arange(9.0)[:, None, None] ** 3 * torch.tensor([1.0, 0, 0])
    assert float(jerk(cubic)) == pytest.approx(0.006 / LEG_LENGTH, rel=1e-3)
    arc = torch.tensor([0.0, 1, 0])[:, None, None].expand(3, 1, 3)
    assert float(gap_ratio(0.75 * arc, arc)) == pytest.approx(0.25)
    turned = march(slide=0.1)[0].moved(1.0, (2.0, 0.0, 1.0)).positions()
    assert_close(style_signature(turned), style_signature(positions), atol=1e-4, rtol=0)
    assert abs(total_turn(turned)) < 0.01


def locked(pose, contacts):
    lock, frames = FootLock.at(pose.positions[0]), []
    for rotations, positions, planted in zip(*pose, contacts.float(), strict=True):
        lock, frame = lock_feet(lock, Pose(rotations, positions), planted)
        frames.append(frame)
    return Pose(*map(torch.stack, zip(*frames, strict=True)))


def test_the_stream_lock_stops_sliding_and_its_rotations_agree_with_its_positions():
    clip, planted = march(slide=0.1)
    pose = locked(clip.pose(), planted)
    assert skate(pose.positions) < 0.005
    assert_close(Clip.from_pose(RIG, pose, 30.0).positions(), pose.positions, atol=1e-4, rtol=0)


def test_the_stream_lock_lifts_feet_out_of_the_floor():
    clip, planted = march()
    assert (
        clearance(feet(locked(clip.moved(shift=(0.0, -0.03, 0.0)).pose(), planted).positions)).min() > -1e-3
    )


def test_planting_stops_sliding_and_leaves_other_frames_and_joints_alone():
    clip, planted = march(slide=0.1)
    editable = (torch.arange(150) >= 30) & (torch.arange(150) < 120)
    fixed = plant_feet(clip, planted, editable=editable)
    assert skate(fixed.positions()[45:105]) < 0.1 * skate(clip.positions())
    assert torch.equal(fixed.rotations[~editable], clip.rotations[~editable])
    assert torch.equal(fixed.rotations[:, :13], clip.rotations[:, :13])
    assert jerk(fixed.positions()) < 1.2 * jerk(clip.positions())
