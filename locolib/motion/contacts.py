"""When a foot is on the ground. `feet` is always [..., left or right, ankle or toe, xyz], in metres."""

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from locolib.motion.rig import ANKLE_HEIGHT, FPS, LEG_LENGTH, TOE_HEIGHT

STILL_SPEED = 0.3  # leg lengths a second, for a body at rest
LOW_HEIGHT = 0.07  # leg lengths above a flat foot


def clearance(feet: Float[Tensor, "*batch 2 2 3"]) -> Float[Tensor, "*batch 2 2"]:
    """How far ankles and toes are above where a flat foot of the book's rig has them, in metres."""
    return torch.stack([feet[..., 0, 1] - ANKLE_HEIGHT, feet[..., 1, 1] - TOE_HEIGHT], -1)


def contact_weights(
    feet: Float[Tensor, "*batch 2 2 3"],
    previous: Float[Tensor, "*batch 2 2 3"],
    heights: Float[Tensor, "*batch 2 2"],
    *,
    fps: float = FPS,
    leg_length: float = LEG_LENGTH,
) -> Float[Tensor, "*batch 2 2"]:
    """From 1 for a joint that is slow and low down to 0, given this frame and the one before: causal."""
    speed = (feet - previous).norm(dim=-1) * (fps / leg_length)
    # A runner's foot never quite stops, so the limit grows with the other foot's speed.
    limit = STILL_SPEED + 0.04 * speed.amax((-2, -1), keepdim=True)
    slow = (1.5 - speed / limit).clamp(0, 1)
    return slow * (2 - heights / (LOW_HEIGHT * leg_length) * 1.5).clamp(0, 1)


def firmed(weights: Float[Tensor, "*batch"]) -> Float[Tensor, "*batch"]:
    """Predicted weights stretched so that they reach 0 and 1, as a grip of 0.95 still slides."""
    return (1.5 * weights - 0.2).clamp(0, 1)


def detect_contacts(
    feet: Float[Tensor, "*batch time 2 2 3"],
    *,
    fps: float = FPS,
    leg_length: float = LEG_LENGTH,
    level_ground: bool = True,
) -> Bool[Tensor, "*batch time 2 2"]:
    """Which ankles and toes are planted, on any rig. Off level ground only their speed counts."""
    if feet.shape[-4] < 2:
        return torch.ones_like(feet[..., 0], dtype=torch.bool)
    first = 2 * feet[..., :1, :, :, :] - feet[..., 1:2, :, :, :]
    previous = torch.cat([first, feet[..., :-1, :, :, :]], -4)
    lowest = feet[..., 1].kthvalue(1 + feet.shape[-4] // 20, dim=-3, keepdim=True).values
    heights = (feet[..., 1] - lowest) * level_ground
    planted = contact_weights(feet, previous, heights, fps=fps, leg_length=leg_length) > 0.5
    # A majority vote over a tenth of a second removes flicker.
    reach = max(1, round(fps / FPS))
    frames = torch.arange(-reach, feet.shape[-4] + reach, device=feet.device).clamp(0, feet.shape[-4] - 1)
    return planted.index_select(-3, frames).unfold(-3, 2 * reach + 1, 1).sum(-1) > reach
