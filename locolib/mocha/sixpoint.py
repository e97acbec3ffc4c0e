"""A full body from six tracked points: hips, head, hands and feet."""

import torch
from jaxtyping import Float
from torch import Tensor, nn

from locolib.mocha.layers import mlp
from locolib.mocha.tracking import root_under
from locolib.motion.kinematics import Pose, place_joints, two_bone_ik
from locolib.motion.rig import NAMES, PARENTS, RIG, joints
from locolib.motion.rotations import axes_to_matrix, compose, matrix_to_axes, rotate, yaw_matrix

POINTS = joints("Hips", "Head", "Hand", "Foot")
LAGS = (0, 1, 2, 4, 7, 11)  # frames back
_UPPER, _LOWER = joints("UpperArm", "UpperLeg"), joints("LowerArm", "LowerLeg")


class SixPoints(nn.Module):
    """A network guesses the other fifteen joints, then IK puts hands and feet exactly on their trackers."""

    rest: Tensor
    lags: Tensor
    points: Tensor
    limbs: Tensor
    hinges: Tensor

    def __init__(self, width: int = 384) -> None:
        super().__init__()
        self.network = mlp(len(LAGS) * len(POINTS) * 9, width, width, width, len(NAMES) * 6)
        # Starting at the rest pose matters: from random axes, a bone can settle upside down for good.
        last = self.network[-1]
        assert isinstance(last, nn.Linear)
        last.bias.data = matrix_to_axes(torch.eye(3)).repeat(len(NAMES))
        constants = {
            "rest": RIG.offsets[1:].clone(),
            "lags": max(LAGS) - torch.tensor(LAGS),
            "points": torch.tensor(POINTS),
            "limbs": torch.tensor([_UPPER, _LOWER, POINTS[2:]]).flatten(),
            # In the upper bone's own axes: elbows fold forwards and knees backwards.
            "hinges": torch.tensor([[0.0, -1, 0], [0, 1, 0], [1, 0, 0], [1, 0, 0]]),
        }
        for name, value in constants.items():
            self.register_buffer(name, value, persistent=False)

    def forward(self, trail: Float[Tensor, "batch lag 6 9"]) -> Pose:
        """The guessed body, from the points' world axes and positions at `LAGS`."""
        vectors = trail.unflatten(-1, (3, 3))
        hips = vectors[:, 0, 0]
        root = root_under(hips[:, 2], torch.linalg.cross(hips[:, 1], hips[:, 0]))
        turn = yaw_matrix(root.yaw)
        from_hips = 2 * (vectors[..., 2:, :] - vectors[:, :, :1, 2:])
        local = torch.cat([vectors[..., :2, :], from_hips], -2).flatten(1, 3) @ turn
        local = local.view(trail.shape[0], len(LAGS), -1)
        guess = self.network(torch.cat([local[:, :1], 2 * local.diff(dim=1)], 1).flatten(1))
        axes = (guess.view(trail.shape[0], -1, 3) @ turn.mT).view(trail.shape[0], -1, 6)
        return self._placed(axes_to_matrix(axes.index_copy(1, self.points, trail[:, 0, :, :6])), hips[:, 2])

    def _placed(self, rotations: Tensor, hips: Tensor) -> Pose:
        translations = torch.cat([hips[:, None], self.rest.expand(hips.shape[0], -1, -1)], 1)
        return Pose(rotations, place_joints(PARENTS, rotations, translations))

    def start(self, points: Pose) -> Float[Tensor, "batch frame 6 9"]:
        return channels(points)[:, None].expand(-1, max(LAGS) + 1, -1, -1)

    def step(self, trail: Float[Tensor, "batch frame 6 9"], points: Pose) -> tuple[Tensor, Pose]:
        """The trail with this frame's points added, and the body that they belong to."""
        trail = torch.cat([trail[:, 1:], channels(points)[:, None]], 1)
        guess = self(trail.index_select(1, self.lags))
        start, middle, end = guess.positions.index_select(1, self.limbs).chunk(3, 1)
        bones = guess.rotations.index_select(1, self.limbs[:8])
        hinges = rotate(bones[:, :4], self.hinges)
        turns = torch.cat(two_bone_ik(start, middle, end, points.positions[:, 2:], hinges), 1)
        rotations = guess.rotations.index_copy(1, self.limbs[:8], compose(turns, bones))
        return trail, self._placed(rotations, points.positions[:, 0])


def channels(pose: Pose) -> Float[Tensor, "*batch joint 9"]:
    """Each joint's forward axis, up axis and position."""
    return torch.cat([matrix_to_axes(pose.rotations), pose.positions], -1)
