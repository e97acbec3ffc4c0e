"""Random changes that turn a few performers into many: other postures, strides, habits and sensors."""

import math

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn

from locolib.motion.rig import NAMES, joints
from locolib.motion.rotations import unit
from locolib.transitions.curves import CHANNELS, JOINTS, joined, quaternions


class Dice:
    """One random number for each row of a batch, drawn on the device."""

    def __init__(self, like: Tensor, axes: int = 0) -> None:
        self.shape, self.device = (len(like),) + (1,) * axes, like.device

    def uniform(self, low: float = 0.0, high: float = 1.0) -> Tensor:
        return torch.empty(self.shape, device=self.device).uniform_(low, high)

    def log_uniform(self, low: float, high: float) -> Tensor:
        return self.uniform(math.log(low), math.log(high)).exp()

    def chance(self, probability: float | Tensor) -> Tensor:
        return self.uniform() < probability

    def normal(self, *shape: int) -> Tensor:
        return torch.randn(self.shape[0], *shape, device=self.device)


def _channels(root: float, hips: float, trunk: float, arms: float, legs: float) -> Float[Tensor, "87"]:
    amounts = torch.full((JOINTS,), trunk)
    amounts[NAMES.index("Hips")] = hips
    amounts[joints("UpperArm", "LowerArm", "Hand")] = arms
    amounts[-8:] = legs
    return torch.cat([torch.full((3,), root), amounts.repeat_interleave(4)])


class Augment(nn.Module):
    arms: Tensor
    trunk: Tensor
    legs: Tensor
    body: Tensor
    looseness: Tensor
    travel: Tensor
    gait: Tensor

    def __init__(self) -> None:
        super().__init__()
        constants = {
            "arms": _channels(0.0, 0.0, 0.0, 1.0, 0.0),
            "trunk": _channels(0.0, 0.0, 1.0, 0.0, 0.0),
            "legs": _channels(0.0, 0.0, 0.0, 0.0, 1.0),
            "body": _channels(1.0, 1.0, 0.0, 0.0, 0.0),
            "looseness": _channels(0.25, 0.3, 0.45, 1.0, 0.35),
            "travel": nn.functional.pad(torch.tensor([1.0, 0.0, 1.0]), (0, CHANNELS - 3)),
            "gait": torch.tensor([3 + 4 * joint for joint in joints("UpperLeg", "LowerLeg")]),  # their pitch
        }
        for name, value in constants.items():
            self.register_buffer(name, value, persistent=False)

    def forward(
        self,
        curves: Float[Tensor, "batch time 87"],
        seconds: Float[Tensor, "batch time"],
        chosen: Bool[Tensor, " batch"],
    ) -> Float[Tensor, "batch time 87"]:
        """The `chosen` rows changed. Times need not be evenly spaced or in order."""
        dice = Dice(curves, 2)
        upright = torch.where(quaternions(curves)[:, :1, :, 3:] < 0, -1.0, 1.0)
        signed = joined(curves[..., :3], quaternions(curves) * upright)
        posture = signed.mean(1, keepdim=True)
        swing = signed - posture

        stride, proportions = dice.log_uniform(0.75, 1.25), dice.log_uniform(0.95, 1.05)
        gain = 1 + (stride - 1) * self.legs + (stride * proportions - 1) * self.travel
        gain = (
            gain
            + (dice.log_uniform(0.4, 1.7) - 1) * self.arms
            + (dice.log_uniform(0.4, 1.8) - 1) * self.trunk
        )
        gain = gain * (1 + 0.15 * dice.normal(1, CHANNELS) * (self.arms + self.trunk + 0.4 * self.legs))

        borrowed = dice.chance(0.3) * dice.uniform() * (self.arms + self.trunk)
        posture = posture + borrowed * (posture.roll(1, 0) - posture)
        posture = posture + dice.uniform(0.0, 0.15) * dice.normal(1, CHANNELS) * self.looseness

        # A habit keeps time with the legs; a wobble keeps its own.
        habit = (
            swing.index_select(-1, self.gait)
            @ dice.normal(4, CHANNELS)
            * dice.chance(0.5)
            * dice.uniform(0.0, 0.2)
        )
        hertz = (dice.normal(1, 6) * 0.8 - 0.6).exp().clamp(max=3.0)
        waves = (2 * torch.pi * hertz * seconds.unsqueeze(-1) + 10 * dice.normal(1, 6)).sin() / (
            1 + (hertz / 0.7) ** 2
        )
        wobble = dice.chance(0.4) * dice.log_uniform(0.004, 0.12) * self.looseness
        tumble = dice.chance(0.04) * dice.uniform(0.0, 0.2) * (self.body + self.arms + self.legs)
        jitter = dice.chance(0.2) * dice.log_uniform(0.0005, 0.008) * torch.randn_like(curves)

        changed = (
            posture
            + gain * swing
            + (habit + jitter) * self.looseness
            + waves @ dice.normal(6, CHANNELS) * (wobble + tumble)
        )
        return torch.where(
            chosen[:, None, None], joined(changed[..., :3], unit(quaternions(changed))), curves
        )
