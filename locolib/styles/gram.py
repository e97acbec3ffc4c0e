"""Gram-matrix style transfer (Holden, Saito and Komura 2016): the offline baseline of the few-shot paper.

It edits a finished clip in an autoencoder's code, and gives joint positions only.
"""

from collections.abc import Sequence

import torch
from jaxtyping import Float
from torch import Tensor, nn

from locolib.motion.contacts import clearance
from locolib.motion.rig import PARENTS, RIG, feet
from locolib.motion.rotations import rotate, yaw_matrix
from locolib.styles import features
from locolib.styles.features import Samples
from locolib.training import Schedule, seeded, train

WINDOW, KERNEL, CODE = 64, 13, 256
JOINTS, ROOT, CONTACTS = slice(0, 63), slice(63, 66), slice(66, 70)
Channels = Float[Tensor, "time 70"]


def channels(samples: Samples) -> Channels:
    """Consecutive samples as root-relative joints, the root's travel and turn, and contacts."""
    parts = (features.POSITIONS, features.TRAVEL, features.TURN, features.CONTACTS)
    return torch.cat([samples.outputs[:, part] for part in parts], 1)


def world_positions(motion: Channels) -> Float[Tensor, "time 21 3"]:
    x, z, turn = motion[:, ROOT].unbind(1)
    facing = yaw_matrix(turn.cumsum(0) - turn)
    moves = rotate(facing, torch.stack([x, torch.zeros_like(x), z], -1))
    return (
        rotate(facing[:, None], motion[:, JOINTS].unflatten(1, (21, 3))) + (moves.cumsum(0) - moves)[:, None]
    )


class Autoencoder(nn.Module):
    mean: Tensor
    scale: Tensor

    def __init__(self, frames: Channels) -> None:
        super().__init__()
        deviation = frames.std(0)
        deviation[JOINTS] = deviation[JOINTS].mean()
        self.register_buffer("mean", frames.mean(0))
        self.register_buffer("scale", deviation)
        self.encoder = nn.Sequential(
            nn.Dropout(0.25), nn.Conv1d(70, CODE, KERNEL, padding=KERNEL // 2), nn.ReLU(), nn.MaxPool1d(2)
        )
        self.decoder = nn.Sequential(
            nn.Upsample(scale_factor=2), nn.Dropout(0.25), nn.Conv1d(CODE, 70, KERNEL, padding=KERNEL // 2)
        )

    def encode(self, motion: Float[Tensor, "batch time 70"]) -> Float[Tensor, "batch code half"]:
        return self.encoder(((motion - self.mean) / self.scale).mT)

    def decode(self, code: Float[Tensor, "batch code half"]) -> Float[Tensor, "batch time 70"]:
        return self.decoder(code).mT * self.scale + self.mean


def train_autoencoder(takes: Sequence[Channels], steps: int, device: str = "cpu") -> Autoencoder:
    windows = torch.cat([take.unfold(0, WINDOW, 8).mT for take in takes if len(take) >= WINDOW]).to(device)
    with seeded(0):
        model = Autoencoder(torch.cat(list(takes))).to(device)

    def loss(rows: Tensor, progress: Tensor) -> Tensor:
        return ((model.decode(model.encode(windows[rows])) - windows[rows]) / model.scale).square().mean()

    train(model, loss, len(windows), Schedule(steps, 16, 2e-3, graphed=True))
    return model.requires_grad_(False)


def transfer(
    model: Autoencoder, content: Channels, style: Channels, strength: float, steps: int = 250
) -> Channels:
    """The content's path in the style's manner. `strength` weighs the style against the content."""
    device = model.mean.device
    content, style = content[: len(content) // 2 * 2].to(device), style.to(device)
    wanted, code = model.encode(content[None]), nn.ParameterList([model.encode(content[None])])

    def gram(values: Tensor) -> Tensor:
        return values @ values.mT / values.shape[-1]

    manner = gram(model.encode(style[None]))

    def mismatch(rows: Tensor, progress: Tensor) -> Tensor:
        difference = strength * (gram(code[0]) - manner).square().mean() + (code[0] - wanted).square().mean()
        return difference / (1 + strength)

    train(code, mismatch, 1, Schedule(steps, 1, 0.02, graphed=True))

    speeds = [
        motion[:, ROOT][:, :2].norm(dim=1).mean() for motion in (model.decode(code[0].detach())[0], content)
    ]
    path = content[:, ROOT] * torch.stack([speeds[0] / speeds[1], speeds[0] / speeds[1], speeds[0] ** 0])
    lengths, parents = RIG.offsets[1:].norm(dim=1).to(device), torch.tensor(PARENTS[1:], device=device)

    def violation(rows: Tensor, progress: Tensor) -> Tensor:
        motion = model.decode(code[0])[0]
        positions = world_positions(motion)
        slides = feet(positions).diff(dim=0).square().sum(-1).flatten(1) * content[1:, CONTACTS]
        bones = (positions[:, 1:] - positions.index_select(1, parents)).norm(dim=-1) - lengths
        sunk = clearance(feet(positions)).clamp(max=0)
        return 1e3 * (
            10 * slides.mean()
            + sunk.square().mean()
            + bones.square().mean()
            + 30 * (motion[:, ROOT] - path).square().mean()
        )

    train(code, violation, 1, Schedule(steps * 2 // 5, 1, 0.01, graphed=True))
    return model.decode(code[0].detach())[0].cpu()
