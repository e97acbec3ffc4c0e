"""One typical gait cycle as a function of phase."""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from locolib.motion.clip import Clip
from locolib.motion.footlock import place_feet
from locolib.motion.kinematics import Pose
from locolib.motion.rig import ANKLE_HEIGHT, FPS, LEG_LENGTH, PARENTS, RIG, joints
from locolib.motion.rotations import axes_to_matrix, matrix_to_axes, yaw_matrix
from locolib.styles import features
from locolib.styles.features import Samples

HARMONICS = 9
SIDESTEP = 0.45  # metres a cycle
# A posture, in the root frame: every joint's axes, then the hips' and ankles' positions, then the contacts.
AXES, POINTS, CONTACTS = slice(0, 126), slice(126, 135), slice(135, 139)
Posture = Float[Tensor, "*batch 139"]

_PHASES = torch.arange(40) / 40
_POINT_JOINTS, _FEET = joints("Hips", "Foot"), joints("Foot", "Toes")


def postures(samples: Samples) -> Float[Tensor, "sample 139"]:
    points = samples.outputs[:, features.POSITIONS].unflatten(1, (21, 3))[:, _POINT_JOINTS]
    return torch.cat(
        [samples.outputs[:, features.AXES], points.flatten(1), samples.outputs[:, features.CONTACTS]], 1
    )


def posture_rotations(posture: Posture) -> Float[Tensor, "*batch 21 3 3"]:
    return axes_to_matrix(posture[..., AXES].unflatten(-1, (21, 6)))


def posture_points(posture: Posture) -> Float[Tensor, "*batch 3 3"]:
    """A view of the hips' and the two ankles' positions."""
    return posture[..., POINTS].unflatten(-1, (3, 3))


def posed(rotations: Float[Tensor, "time 21 3 3"], points: Float[Tensor, "time 3 3"]) -> Clip:
    """A clip with these world rotations, whose legs then reach from the hips to the ankles."""
    clip = Clip.from_pose(RIG, Pose(rotations, points[:, :1].expand(-1, len(PARENTS), -1)), FPS)
    return place_feet(clip, points[:, 1:])


def waves(phase: Float[Tensor, "*batch"], harmonics: int) -> Float[Tensor, "*batch wave"]:
    """1, then the cosines, then the sines."""
    angles = 2 * torch.pi * phase.unsqueeze(-1) * torch.arange(1, harmonics + 1)
    return torch.cat([torch.ones_like(angles[..., :1]), angles.cos(), angles.sin()], -1)


def ridge(
    inputs: Float[Tensor, "*batch row term"],
    targets: Float[Tensor, "*batch row value"],
    penalty: Float[Tensor, " term"],
) -> Float[Tensor, "*batch term value"]:
    """Least squares, with a penalty on each term's square."""
    normal = (inputs.mT @ inputs).double() / inputs.shape[-2] + torch.diag(penalty)
    return torch.linalg.solve(normal, (inputs.mT @ targets).double() / inputs.shape[-2]).float()


def _series(
    phase: Float[Tensor, " sample"], posture: Float[Tensor, "sample 139"]
) -> Float[Tensor, "wave 139"]:
    # Penalising curvature bridges any phases that a short example misses.
    order = torch.cat([torch.zeros(1), torch.arange(1.0, HARMONICS + 1).repeat(2)])
    return ridge(waves(phase, HARMONICS), posture, 2e-5 * order**4)


def straight(samples: Samples) -> Bool[Tensor, " sample"]:
    """The samples that step along without turning."""
    turned = samples.inputs[:, features.INPUT_BLOCKS[2]].abs().amax(1)
    return (turned < 0.25) & (samples.outputs[:, features.STANDING.start] == 0)


class Stride(NamedTuple):
    """The mean of many cycles, as a Fourier series: smooth, and with no seam where it repeats."""

    series: Float[Tensor, "wave 139"]
    cadence: float  # cycles a frame
    speed: float  # metres a second

    @staticmethod
    def of(samples: Samples) -> "Stride":
        means = samples.outputs.mean(0)
        series = _series(samples.phase, postures(samples))
        return Stride(series, float(means[features.PHASE_STEP]), float(means[features.TRAVEL].norm()) * FPS)

    @property
    def mean(self) -> Float[Tensor, " 139"]:
        return self.series[0]

    def at(self, phase: Float[Tensor, "*batch"]) -> Posture:
        return waves(phase, HARMONICS) @ self.series

    def backward(self) -> "Stride":
        """The cycle played in reverse, which is close to how people walk backward: toes land first."""
        return self._replace(series=_series(_PHASES, self.at(0.5 - _PHASES)))

    def sideways(self, left: float) -> "Stride":
        """Steps that open and close, to the left (1) or the right (-1), with the timing of this cycle."""
        cycle = self.at(_PHASES)
        length = self.speed / FPS / self.cadence
        scale = min(1.0, SIDESTEP / length)
        swing = scale * posture_points(cycle - self.mean)[:, 1:, 2]
        # The stance widens by as much as the feet swing towards each other, so that they never cross.
        widening = (left * (swing[:, 1] - swing[:, 0])).max() / 2 * torch.tensor([1.0, -1.0])
        rest = self.stand()
        posture = rest.lerp(cycle, 0.45)
        posture[:, CONTACTS] = cycle[:, CONTACTS]
        points = posture_points(posture)
        points[:, 1:] = points[:, 1:].lerp(posture_points(rest)[1:], torch.tensor([1.0, 0.0, 1.0]))
        points[:, 1:, 0] += left * swing + widening
        points[:, 0, 1] -= (points[:, 1, 0] - points[:, 2, 0] - 0.13).square() / (7 * LEG_LENGTH)
        return Stride(_series(_PHASES, posture), 1.15 * self.cadence, 1.15 * scale * self.speed)

    def stand(self) -> Float[Tensor, " 139"]:
        """The same carriage at rest, with both feet flat and a little apart."""
        rotations, points = posture_rotations(self.mean), posture_points(self.mean).clone()
        left = rotations[_FEET[:2], :, 0]
        rotations[_FEET] = yaw_matrix(torch.atan2(-left[:, 2], left[:, 0])).repeat(2, 1, 1)
        # Standing takes the height of the top of the stride, when a leg passes under the body.
        cycle = self.at(_PHASES)
        top = (
            posture_points(cycle)[:, 0, 1] - (posture_points(cycle)[:, 1:, 1].amin(1) - ANKLE_HEIGHT)
        ).max()
        points[0, 1] = top.clamp(max=float(RIG.offsets[0, 1]) - 0.008)
        half_width = ((points[1, 0] - points[2, 0]) / 2).clamp(min=0.08)
        points[1:, 0] = points[0, 0] + half_width * torch.tensor([1.0, -1.0])
        points[1:, 1] = ANKLE_HEIGHT
        points[1:, 2] += (points[0, 2] - 0.02 - points[1:, 2].mean()) / 2
        for _ in range(5):  # the IK straightens a knee only part of the way each time
            rotations = posed(rotations[None], points[None]).pose().rotations[0]
        return torch.cat([matrix_to_axes(rotations).flatten(), points.flatten(), torch.ones(4)])
