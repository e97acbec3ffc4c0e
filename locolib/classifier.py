"""Small classifiers that name a motion's style or action. They judge; nothing is trained against them."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from locolib import checkpoints
from locolib.metrics import leg_length
from locolib.motion.rig import FPS, PARENTS
from locolib.motion.root import root_path
from locolib.motion.rotations import rotate, unit, yaw_matrix
from locolib.training import Schedule, seeded, train

Question = Literal["style", "content"]
CHANNELS = 124
LONGEST = 384  # frames of a take that one training sample can hold


def describe(positions: Float[Tensor, "time 21 3"]) -> Float[Tensor, "time 124"]:
    """Bone directions in the facing frame, their change, and the body's travel in leg lengths and turn.

    Bone lengths are not among them, so proportions cannot give a character away.
    """
    yaw = root_path(positions).yaw
    back = yaw_matrix(-yaw)
    bones = rotate(back[:, None], unit(positions[:, 1:] - positions[:, list(PARENTS[1:])])).flatten(1)

    def change(values: Tensor) -> Tensor:
        steps = values.diff(dim=0)
        return torch.cat([steps[:1], steps]) * FPS if len(steps) else values * 0

    travel = rotate(back, change(positions[:, 0])) / leg_length(positions)
    return torch.cat([bones, change(bones), travel, change(yaw)[:, None]], 1)


class Reading(NamedTuple):
    scores: Float[Tensor, "take label"]  # logits
    features: Float[Tensor, "take moment width"]  # one for every 16 frames
    present: Float[Tensor, "take moment 1"]  # 0 past the end of a take


class Classifier(nn.Module):
    """Four strided convolutions in time, pooled over the whole take."""

    mean: Tensor
    spread: Tensor

    def __init__(self, labels: Sequence[str], width: int = 48) -> None:
        super().__init__()
        self.labels = tuple(labels)
        self.layers = nn.ModuleList(nn.Conv1d(n, width, 5, 2, 2) for n in (CHANNELS, width, width, width))
        self.head = nn.Linear(2 * width, len(labels))
        self.register_buffer("mean", torch.zeros(CHANNELS))
        self.register_buffer("spread", torch.ones(CHANNELS))

    def forward(self, described: Float[Tensor, "take time 124"], lengths: Int[Tensor, " take"]) -> Reading:
        present = (torch.arange(described.shape[1], device=lengths.device) < lengths[:, None, None]).float()
        x = ((described - self.mean) / self.spread).mT * present
        for layer in self.layers:
            present = present[..., ::2]
            x = layer(x).relu() * present
        pooled = torch.cat([x.sum(-1) / present.sum(-1), x.amax(-1)], 1)
        return Reading(self.head(nn.functional.dropout(pooled, 0.2, self.training)), x.mT, present.mT)

    @torch.no_grad()
    def read(self, described: Sequence[Tensor]) -> Reading:
        """The reading of takes of any lengths, each from `describe`."""
        lengths = torch.tensor([len(take) for take in described], device=self.mean.device)
        return self(nn.utils.rnn.pad_sequence(list(described), batch_first=True).to(self.mean), lengths)

    def name(self, positions: Float[Tensor, "time 21 3"]) -> str:
        """The likeliest label for a motion at 30 fps."""
        return self.labels[int(self.read([describe(positions)]).scores.argmax())]


def fit(
    described: Sequence[Tensor], labels: Sequence[str], schedule: Schedule, *, shortest: float, seed: int = 0
) -> Classifier:
    """Train on takes from `describe`, cut to random spans of at least the part `shortest` of each."""
    frames = torch.cat(list(described))
    device = frames.device
    with seeded(seed):
        model = Classifier(sorted(set(labels))).to(device)
    model.mean.copy_(frames.mean(0))
    model.spread.copy_(frames.std(0) + 0.05)
    answers = torch.tensor([model.labels.index(label) for label in labels], device=device)
    lengths = torch.tensor([len(take) for take in described], device=device)
    starts, times = lengths.cumsum(0) - lengths, torch.arange(min(LONGEST, int(lengths.max())), device=device)

    def loss(takes: Tensor, progress: Tensor) -> Tensor:
        part, place = torch.rand(2, len(takes), device=device)
        span = (lengths[takes] * (shortest + (1 - shortest) * part)).long().clamp(1, len(times))
        first = starts[takes] + ((lengths[takes] - span) * place).long()
        crops = frames[(first[:, None] + times).clamp(max=len(frames) - 1)]
        # Without a steady offset, a take's exact posture would tell which day it was recorded on.
        crops = crops + 0.3 * model.spread * torch.randn_like(crops[:, :1])
        return nn.functional.cross_entropy(model(crops, span).scores, answers[takes], label_smoothing=0.05)

    train(model, loss, len(described), schedule, seed=seed, label="classifier")
    return model


def path_of(question: Question) -> Path:
    return checkpoints.DATA / f"classifier_{question}.safetensors"


@cache
def load(question: Question, path: Path | None = None) -> Classifier:
    """The classifier of Bandai's seven styles or ten contents that the book's tables use."""
    tensors, info = checkpoints.load(path or path_of(question), "classifier")
    model = Classifier(info["labels"])
    model.load_state_dict(tensors)
    return model.eval()
