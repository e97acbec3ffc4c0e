import math

import pytest
import roma
import torch
from scipy.spatial.transform import Rotation, Slerp
from torch.testing import assert_close

from locolib.motion.clip import Clip
from locolib.motion.kinematics import forward_kinematics, local_rotations, two_bone_ik
from locolib.motion.rig import OPPOSITE, RIG, mirrored
from locolib.motion.rotations import axes_to_matrix, matrix_to_axes, rotate, yaw_matrix
from locolib.training import seeded


def random_clip(frames=5, fps=30.0):
    with seeded(frames):
        return Clip.from_root(RIG, roma.random_unitquat((frames, 21)), torch.randn(frames, 3), fps)


def test_a_chain_worked_by_hand():
    quarter = yaw_matrix(torch.tensor(math.pi / 2))
    offsets = torch.tensor([[0.0, 1, 0], [0, 0, 1], [0, 0, 2]])
    pose = forward_kinematics((-1, 0, 1), torch.stack([quarter, quarter, quarter]), offsets)
    assert_close(pose.positions, torch.tensor([[0.0, 1, 0], [1, 1, 0], [1, 1, -2]]))


@pytest.mark.parametrize("seed", range(5))
def test_random_trees_match_a_joint_by_joint_loop(seed):
    with seeded(seed):
        parents = (-1, *(int(torch.randint(joint, ())) for joint in range(1, 12)))
        local, offsets = roma.random_rotmat((2, 3, 12)), torch.randn(2, 3, 12, 3)
    turns, points = [local[:, :, 0]], [offsets[:, :, 0]]
    for joint, parent in list(enumerate(parents))[1:]:
        turns.append(turns[parent] @ local[:, :, joint])
        points.append(points[parent] + (turns[parent] @ offsets[:, :, joint, :, None])[..., 0])
    pose = forward_kinematics(parents, local, offsets)
    assert_close(pose.positions, torch.stack(points, 2))
    assert_close(local_rotations(parents, pose.rotations), local)
    assert_close(axes_to_matrix(matrix_to_axes(local)), local)


def test_kinematics_and_ik_are_differentiable():
    with seeded(0):
        local, offsets = roma.random_rotmat(3).double(), torch.randn(3, 3).double()

    def knee_after_ik(local, offsets):
        hip, knee, ankle = forward_kinematics((-1, 0, 1), local, offsets).positions
        return two_bone_ik(hip, knee, ankle, hip + 0.9 * (ankle - hip), offsets[0])[0]

    assert torch.autograd.gradcheck(knee_after_ik, (local.requires_grad_(), offsets.requires_grad_()))


def test_ik_reaches_its_target_and_does_nothing_when_already_there():
    with seeded(1):
        hip, knee, ankle, hinge = torch.randn(4, 200, 3)
        target = hip + rotate(roma.rotvec_to_rotmat(0.3 * torch.randn(200, 3)), ankle - hip)
    upper, lower = two_bone_ik(hip, knee, ankle, target, hinge)
    assert_close(hip + rotate(upper, knee - hip) + rotate(lower, ankle - knee), target, atol=1e-3, rtol=0)
    for turn in two_bone_ik(hip, knee, ankle, ankle, hinge):
        assert_close(turn, torch.eye(3).expand(200, 3, 3), atol=1e-3, rtol=0)


def test_a_straight_leg_bends_its_knee_forward():
    hip, knee, ankle, target, left = torch.tensor(
        [[0.0, 1, 0], [0, 0.5, 0], [0, 0, 0], [0, 0.4, 0], [1, 0, 0]]
    )
    upper, _ = two_bone_ik(hip, knee, ankle, target, left)
    assert_close(hip + upper @ (knee - hip), torch.tensor([0, 0.7, 0.4]))


def test_mirroring_reflects_positions_and_swaps_sides():
    clip = random_clip()
    assert_close(mirrored(clip).positions(), clip.positions()[:, OPPOSITE] * torch.tensor([-1.0, 1, 1]))


def test_resampling_matches_scipys_slerp():
    clip = random_clip(5, 24.0)
    faster = clip.resampled(30.0)
    assert len(faster) == 6
    expected = Slerp(range(5), Rotation.from_quat(clip.rotations[:, 3]))(
        [0, 0.8, 1.6, 2.4, 3.2, 4]
    ).as_matrix()
    assert_close(roma.unitquat_to_rotmat(faster.rotations[:, 3]), torch.tensor(expected).float())
    assert torch.equal(random_clip(9, 120.0005).resampled(30.0).rotations, random_clip(9).rotations[::4])


def test_moving_a_clip_moves_every_joint_rigidly():
    clip = random_clip()
    x, y, z = clip.positions().unbind(-1)
    assert_close(clip.moved(math.pi / 2, (1.0, 0.0, 0.0)).positions(), torch.stack([z + 1, y, -x], -1))
