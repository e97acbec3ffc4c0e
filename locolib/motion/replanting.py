"""The same angles on other proportions move a foot that stood still. This puts it back."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from locolib.motion.calibration import Calibration
from locolib.motion.clip import Clip
from locolib.motion.footlock import foot_shifts, place_feet
from locolib.motion.rig import LEG_LENGTH
from locolib.motion.rotations import unit
from locolib.motion.survey import positions_of, pruned


def replanted(
    moved: Clip,
    legs: Sequence[Sequence[int]],
    source: Clip,
    bridge: Calibration,
    scale: float,
    fastest: float,
) -> Clip:
    """`moved` with its `legs` turned so that its planted feet slide `scale` times as far as the source's.

    A foot that goes over `fastest` leg lengths a second is left alone.
    """
    if len(moved) < 3:
        return moved
    ends = [joint for leg in bridge.roles.legs for joint in leg[2:]]
    feet = positions_of(source, ends).unflatten(1, (2, 2))
    lower, kept = pruned(moved, [leg[-1] for leg in legs])
    chains = [[kept.index(joint) for joint in leg] for leg in legs]
    pose = lower.pose()
    points = pose.positions[:, torch.tensor(chains)]
    grips = _grips(feet * (bridge.scale / LEG_LENGTH), source.fps, fastest)
    grips[..., 1] *= feet.new_tensor([toe >= 0 for toe in bridge.roles.of("Toes")])
    shift = foot_shifts(points[:, :, 2:] - scale * feet, grips, moved.fps)
    hip, knee, ankle, _ = points.unbind(2)
    ankles = _sparing_the_knee(hip, knee, ankle, shift)
    rotations = moved.rotations.clone()
    rotations[:, kept] = place_feet(lower, ankles, legs=chains, pose=pose).rotations
    return replace(moved, rotations=rotations)


def _sparing_the_knee(hip: Tensor, knee: Tensor, ankle: Tensor, shift: Tensor) -> Tensor:
    """The ankle shifted along the ground. A straight knee would snap to do that, so its height gives."""
    bent = torch.linalg.cross(unit(knee - hip), unit(ankle - knee)).square().sum(-1)
    line = ankle + shift - hip
    reach, wanted = (ankle - hip).norm(dim=-1), line.norm(dim=-1)
    folded = ((knee - hip) * (ankle - knee)).sum(-1) < 0
    spared = (reach - wanted) * torch.where(folded, 0.0, (1 - bent) / (1 + 4 * bent))
    steepness = line[..., 1] / wanted.clamp(min=1e-6)
    rise = spared * steepness / steepness.square().clamp(min=0.5)
    return ankle + shift + torch.nn.functional.pad(rise.unsqueeze(-1), (1, 1))


def _grips(feet: Tensor, fps: float, fastest: float) -> Tensor:
    """How firmly to hold each ankle and toe, given in leg lengths: the slower, the more.

    A held foot copies the source's and is not stopped, so holding one that is in the air does no harm.
    """
    speed = feet.diff(dim=0, prepend=feet[:1])[..., ::2].norm(dim=-1) * fps
    stillest = (1.5 - (speed - speed.amin((1, 2), keepdim=True)) / 0.3).clamp(0, 1)
    firm = stillest * (3 - 3 * speed / fastest).clamp(0, 1)
    toe_first = (0.5 + (speed[..., 0] - speed[..., 1]) / 0.2).clamp(0, 1)
    return torch.stack([firm.amax(-1), firm[..., 1] * toe_first], -1)
