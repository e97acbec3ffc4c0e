import tarfile
from dataclasses import replace

import pytest
import roma
import torch

import locolib
from locolib import metrics
from locolib.errors import InputError
from locolib.motion.retarget import calibrate, carry_back, retarget, rig_positions, to_rig
from locolib.motion.rig import ANKLE_HEIGHT, LEG_LENGTH, NAMES, TOE_HEIGHT, feet, joints
from locolib.motion.roles import find_roles
from locolib.motion.stand_ins import humanoid, perform
from locolib.motion.survey import picked
from tests.motion.exporters import EXPORTERS, rooted, walk

WALK = walk()


def limb_error(first, second):
    """Mean degrees between the limbs' directions in the world, which a swap of sides would also spoil."""
    a, b = (metrics.limb_directions(rig_positions(clip)) for clip in (first, second))
    return (a * b).sum(-1).clamp(-1, 1).acos().rad2deg().mean()


def added_skate(source, result):
    return metrics.skate(metrics.measurable(result)) - metrics.skate(metrics.measurable(source))


def degrees_apart(first, second):
    return roma.rotmat_geodesic_distance(first, second).rad2deg()


@pytest.mark.parametrize("tool", EXPORTERS)
def test_each_tools_motion_comes_to_the_book_rig_as_it_was_made(tool, tmp_path):
    clip, _ = EXPORTERS[tool].load(tmp_path, WALK)
    moved = to_rig(clip)
    assert limb_error(moved, WALK) < 2.5
    assert degrees_apart(moved.pose().rotations, WALK.pose().rotations).mean(0).max() < 10
    assert added_skate(clip, moved) < 0.005
    heights = feet(moved.positions())[..., 1].amin(1).median(0).values
    torch.testing.assert_close(heights, torch.tensor([ANKLE_HEIGHT, TOE_HEIGHT]), atol=0.005, rtol=0)


@pytest.mark.parametrize("tool", EXPORTERS)
def test_a_walk_goes_onto_each_tools_rest_pose_and_through_its_file(tool, tmp_path):
    exporter = EXPORTERS[tool]
    rig, truth = exporter.load(tmp_path)
    retarget(WALK, rig).save(tmp_path / "out.bvh")
    result = locolib.load(tmp_path / "out.bvh")
    assert result.skeleton.names == rig.skeleton.names
    assert result.skeleton.spelling == replace(rig.skeleton.spelling, floor=0.0)
    assert limb_error(result, WALK) < 2.5
    assert added_skate(WALK, result) < 0.012
    positions = rig_positions(result)
    stride = metrics.mean_speed(positions) / metrics.mean_speed(WALK.positions())
    assert float(stride) == pytest.approx(float(metrics.leg_length(positions)) / LEG_LENGTH, rel=0.02)
    if exporter.rest != "bones":  # a heap does not show how its bones are rolled
        made = perform(WALK, exporter.body, exporter.rest)
        ours, theirs = (
            [names.index(part) for part in NAMES if part in truth] for names in (truth, made.skeleton.names)
        )
        assert (
            degrees_apart(result.pose().rotations[:, ours], made.pose().rotations[:, theirs]).mean(0).max()
            < 10
        )


def test_a_clip_on_the_book_rig_is_left_alone(tmp_path):
    WALK.save(tmp_path / "walk.bvh")
    loaded = locolib.load(tmp_path / "walk.bvh")
    assert torch.equal(to_rig(loaded).rotations, loaded.rotations)
    torch.testing.assert_close(retarget(loaded, loaded).positions(), WALK.positions(), atol=1e-4, rtol=0)


@pytest.mark.parametrize("rest", ["T", "bones"])
def test_a_lead_in_or_scattered_frames_calibrate_like_the_whole_take(rest):
    clip = perform(WALK, humanoid(twist=True), rest)
    whole = to_rig(clip, plant=False).positions()
    for frames in (torch.arange(30), torch.tensor([3, 4, 5, 70, 71])):
        bridge = calibrate(picked(clip, frames))
        streamed = [bridge.to_rig(clip.rotations[frame], clip.translations[frame]) for frame in (10, 80)]
        torch.testing.assert_close(
            torch.stack([pose.positions for pose in streamed]), whole[[10, 80]], atol=0.02, rtol=0
        )


def test_roll_that_sits_on_a_twist_joint_reaches_the_limb():
    plain = perform(WALK, humanoid(twist=True))
    thigh, twist = (plain.skeleton.names.index(name) for name in ("UpperLeg_L", "UpperLegTwist_L"))
    roll = roma.rotvec_to_unitquat(torch.arange(96.0).sin()[:, None] * torch.tensor([0.0, 0.6, 0.0]))
    rotations = plain.rotations.clone()
    rotations[:, thigh] = roma.quat_product(rotations[:, thigh], roma.quat_conjugation(roll))
    rotations[:, twist] = roll
    apart = degrees_apart(*(to_rig(c).pose().rotations for c in (plain, replace(plain, rotations=rotations))))
    assert apart.max() < 0.5


def test_a_tracker_that_records_only_points_still_turns():
    made = perform(WALK, humanoid())
    points = torch.cat([made[:48].positions(), made[48:].moved(yaw=2.0).positions()])
    bones = points - torch.cat([points, 0 * points[:, :1]], 1)[:, list(made.skeleton.parents)]
    cloud = replace(made, rotations=torch.eye(4)[3].expand_as(made.rotations), translations=bones)
    moved = to_rig(cloud, plant=False)
    assert limb_error(moved, cloud) < 2.5
    assert (
        degrees_apart(moved[48:].pose().rotations, WALK[48:].moved(yaw=2.0).pose().rotations)[:, 0].max() < 8
    )
    assert limb_error(retarget(WALK, cloud), WALK) < 2.5


def test_fingers_go_across_only_between_rigs_that_spell_them_alike():
    source = perform(WALK, humanoid(fingers=True))
    finger = source.skeleton.names.index("Finger21_L")
    source.rotations[:, finger] = torch.tensor([0.0, 0.0, -0.6, 0.8])
    alike, unlike = (perform(WALK, humanoid(arm=0.4, fingers=True), rest) for rest in ("T", "down"))
    assert torch.equal(retarget(source, alike).rotations[:, finger], source.rotations[:, finger])
    assert torch.equal(retarget(source, unlike).rotations[:, finger], torch.eye(4)[3].expand(96, 4))


def test_a_climb_keeps_its_height():
    clip = perform(WALK, humanoid(leg=LEG_LENGTH))
    clip.translations[48:, 0, 1] += 0.4
    heights = feet(to_rig(clip).positions())[..., 0, 1].amin(1)
    assert [heights[:48].median(), heights[48:].median()] == pytest.approx(
        [ANKLE_HEIGHT, ANKLE_HEIGHT + 0.4], abs=0.005
    )


def test_a_travelling_child_of_a_still_root_goes_on_travelling():
    clip = perform(WALK, rooted(humanoid()))
    clip.rotations[:, 1], clip.translations[:, 1] = (
        perform(WALK, humanoid()).rotations[:, 0],
        clip.positions()[:, 1],
    )
    clip.rotations[:, 0], clip.translations[:, 0] = torch.eye(4)[3], 0.0
    moved = retarget(WALK, clip)
    travelling = (moved.translations.std(0).amax(-1) > 1e-6).nonzero().flatten().tolist()
    assert travelling == [1]
    assert (moved.rotations[:, 0] == torch.eye(4)[3]).all()
    assert limb_error(moved, WALK) < 2.5


def test_an_edit_is_carried_back_and_nothing_else_changes():
    original = perform(WALK, humanoid(twist=True, fingers=True, spine=5), "bones")
    fingers = [joint for joint, name in enumerate(original.skeleton.names) if "Finger" in name]
    original.rotations[:, fingers] = roma.rotvec_to_unitquat(
        torch.linspace(0, 1, 96)[:, None, None].expand(-1, 1, 3)
    )
    before = to_rig(original, plant=False)
    after = replace(before, rotations=before.rotations.clone(), translations=before.translations.clone())
    after.rotations[40:60], after.translations[40:60] = before.rotations[10:30], before.translations[10:30]
    result = carry_back(original, before, after)
    untouched = [*range(40), *range(60, 96)]
    assert torch.equal(result.rotations[untouched], original.rotations[untouched])
    assert torch.equal(result.translations[untouched], original.translations[untouched])
    assert torch.equal(result.rotations[:, fingers], original.rotations[:, fingers])
    torch.testing.assert_close(
        rig_positions(result)[40:60], rig_positions(original)[10:30], atol=0.015, rtol=0
    )


def test_a_take_longer_than_one_piece_has_no_seam():
    clip = perform(walk(1100), humanoid())
    ankles = to_rig(clip).positions()[:, joints("Foot")]
    torch.testing.assert_close(ankles[1010:1040].diff(dim=0), ankles[498:528].diff(dim=0), atol=1e-3, rtol=0)


def test_real_exporters_files_go_both_ways(rigs_folder):
    refused = []
    for path in sorted(rigs_folder.glob("*.bvh")):
        clip = locolib.load(path)
        try:
            moved = retarget(WALK, clip)
        except InputError:
            refused.append(path.stem)
            continue
        left_hand, right_hand = (clip.skeleton.names[joint].lower() for joint in find_roles(clip).of("Hand"))
        assert "right" not in left_hand and "left" not in right_hand, path.name
        clip = clip[1:120]
        for source, result in ((WALK, moved), (clip, to_rig(clip))):
            assert limb_error(source, result) < 6, path.name
            assert added_skate(source, result) < 0.02, path.name
    assert all("dog" in name for name in refused) and refused


def test_the_captured_performer_reaches_the_book_rig_exactly_from_any_one_frame(mirror):
    with tarfile.open(mirror / "bandai.tar.xz", "r|xz") as archive:
        member = next(member for member in archive if member.name.endswith(".bvh"))
        clip = locolib.load(member.name, content=archive.extractfile(member).read())
    moved = to_rig(clip)
    torch.testing.assert_close(moved.positions(), rig_positions(clip), atol=1e-3, rtol=0)
    assert torch.equal(to_rig(clip, calibrate(clip[-1:])).rotations, moved.rotations)
    knees = roma.unitquat_to_rotvec(moved.rotations[:, joints("LowerLeg")])
    assert knees[..., 1:].abs().max() < 0.05 < knees[..., 0].mean()
