"""RTN's training windows and loss. Several variants train side by side, on the same batches."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn
from torch.nn import functional

from locolib.motion.rotations import rotate, yaw_matrix
from locolib.training import History, Schedule, train
from locolib.transitions.bank import TICKETS, Bank
from locolib.transitions.ground import Ground, warped
from locolib.transitions.rtn import PAST, RTN, frame_features

SHORTEST = 5  # frames in a gap at the start of the curriculum


def spun(
    windows: Float[Tensor, "batch time 21 3"], ground: Ground | None = None
) -> Float[Tensor, "batch time 21 3"]:
    """Each window turned by a fresh angle. With a `ground`, it is also put down on a random part of it."""
    middle = windows[:, windows.shape[1] // 2, None, :1]
    centred = windows - middle + functional.pad(middle[..., 1:2], (1, 1))
    angle = 2 * torch.pi * torch.rand(len(windows), 1, 1, device=windows.device)
    turned = rotate(yaw_matrix(angle), centred)
    if ground is None:
        return turned
    x, z = (
        (torch.rand(2, len(windows), 1, 1, device=windows.device) - 0.5)
        * 0.75
        * ground.cell
        * len(ground.heights)
    )
    return warped(turned + torch.stack([x, 0 * x, z], -1), ground)


def train_rtns(
    rtns: Sequence[RTN],
    bank: Bank,
    schedule: Schedule,
    ground: Ground | None = None,
    *,
    seed: int = 0,
    validate: Callable[[], float] | None = None,
    **options: Any,
) -> History:
    """Train networks of one size, on the bank's device. The `options` go to `train`."""
    first, device = rtns[0], bank.curves.device
    gap = first.size.gap

    def batch(tickets: Int[Tensor, " batch"]) -> Tensor:
        return spun(bank.windows(tickets, PAST + gap + 2), ground)

    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        sample = batch(torch.arange(0, TICKETS, 64, device=device))
    for rtn in rtns:
        rtn.to(device).measure(sample, ground)
    forcing = torch.tensor([rtn.variant.forcing for rtn in rtns], device=device)
    shortest = torch.tensor([SHORTEST if rtn.variant.curriculum else gap for rtn in rtns], device=device)
    steps = torch.arange(gap + 1, device=device)
    states = [dict(rtn.named_parameters()) | dict(rtn.named_buffers()) for rtn in rtns]

    def error(
        state: dict[str, Tensor], windows: Tensor, wanted: Tensor, forced: Tensor, length: Tensor
    ) -> Tensor:
        target = windows.index_select(1, PAST + length + steps[:2])
        inputs = (windows[:, :PAST], target, ground, windows[:, PAST:-1], forced)
        frames = torch.func.functional_call(first, state, inputs)[1]
        return ((frames - wanted).square().mean((0, 2)) * (steps <= length)).sum() / (length + 1)

    def loss(tickets: Tensor, progress: Tensor) -> Tensor:
        windows = batch(tickets)
        wanted = first.frames(frame_features(windows))[:, PAST:-1]
        chance = forcing[:, 0].lerp(forcing[:, 1], progress)
        forced = torch.rand(len(rtns), len(tickets), gap + 1, device=device) < chance[:, None, None]
        length = (shortest + 2 * progress * gap).long().clamp(max=gap)
        if len(rtns) == 1:
            return error(states[0], windows, wanted, forced[0], length[0])
        stacked = {name: torch.stack([state[name] for state in states]) for name in states[0]}
        return torch.vmap(error, (0, None, None, 0, 0))(stacked, windows, wanted, forced, length).sum()

    return train(nn.ModuleList(rtns), loss, TICKETS, schedule, seed=seed, validate=validate, **options)
