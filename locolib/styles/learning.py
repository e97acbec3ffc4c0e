"""`learn_style`: fitting a fresh adapter to a few seconds of walking, with the backbone frozen."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from locolib.metrics import skate, style_signature
from locolib.motion.clip import Clip
from locolib.motion.rig import mirrored
from locolib.styles.adapters import Adapters, fresh_adapters
from locolib.styles.controller import WARM_UP, roll_out
from locolib.styles.example import find_example, labelled_example
from locolib.styles.features import Samples
from locolib.styles.model import Model, load_model
from locolib.styles.network import Backbone, unsettled
from locolib.styles.rehearsal import Repertoire, rehearse
from locolib.styles.stride import AXES, CONTACTS, Stride, posture_points
from locolib.styles.style import Speeds, Style
from locolib.training import Schedule, seeded, train

EXAMPLE_SHARE = 0.25  # of the samples, beside rehearsals


@dataclass(frozen=True)
class Fitting:
    schedule: Schedule = field(
        default_factory=lambda: Schedule(450, 96, 2e-2, betas=(0.9, 0.98), graphed=True)
    )
    dropouts: tuple[float, ...] = (0.0, 0.1, 0.3)  # tried side by side, on what the adapter reads
    rank: int = 30
    rehearsals: int = 56


class Lesson(NamedTuple):
    """All that a fit needs to know of a style."""

    samples: Samples
    speeds: Speeds
    signature: Float[Tensor, " 54"]
    mirrored: bool


def learn_style(
    *shots: Clip, name: str = "learned", model: Model | None = None, device: str = "cpu", seed: int = 0
) -> Style:
    """Learn a style from one or more clips of someone walking, on any humanoid rig.

    Three straight seconds are plenty. The same clips and seed give the same style.
    """
    if not shots:
        raise TypeError("learn_style needs at least one clip")
    return fit_style(
        [find_example(shot) for shot in shots], name, model or load_model(), device=device, seed=seed
    )


def fit_style(
    examples: Sequence[Clip],
    name: str,
    model: Model,
    fitting: Fitting | None = None,
    *,
    device: str = "cpu",
    seed: int = 0,
) -> Style:
    """The same from examples that `find_example` chose."""
    fitting, network = fitting or Fitting(), model.network_on(device)
    with seeded(seed):
        lesson = prepare_lesson(examples, model, fitting.rehearsals)
        candidates = fresh_adapters(model.kind, len(fitting.dropouts), network.shape.width, fitting.rank)
        samples = network.normalised(lesson.samples.to(device))
        samples = samples._replace(inputs=unsettled(samples.inputs.cpu()).to(device))
    fit_adapters(network, candidates.to(device), samples, fitting, seed)
    best = int(rollout_scores(network, candidates, lesson).argmin()) if len(candidates) > 1 else 0
    # Rounded as a file rounds it, so that a style walks the same before and after saving.
    adapters = candidates.select([best]).cpu().half().float()
    return Style(
        name,
        adapters,
        torch.ones(1),
        lesson.speeds,
        tuple(examples),
        lesson.mirrored,
        fitting.dropouts[best],
        model.identity,
    )


def prepare_lesson(examples: Sequence[Clip], model: Model, rehearsals: int) -> Lesson:
    """The examples' frames, their mirror images if the gait is even, and rehearsals of their stride."""
    own, reflected = (
        Samples.joined(labelled_example(clip).samples() for clip in clips)
        for clips in (examples, map(mirrored, examples))
    )
    even = is_even(Stride.of(own), Stride.of(reflected))
    samples = Samples.joined([own, reflected]) if even else own
    repertoire = Repertoire(Stride.of(samples))
    if rehearsals:
        generated = rehearse(repertoire, model.lean, rehearsals)
        rows = torch.randperm(round(len(generated.phase) * EXAMPLE_SHARE / (1 - EXAMPLE_SHARE))) % len(
            samples.phase
        )
        samples = Samples.joined([samples.rows(rows), generated])
    signature = torch.stack([style_signature(clip.positions()) for clip in examples]).mean(0)
    return Lesson(samples.rows(torch.randperm(len(samples.phase))), repertoire.speeds(), signature, even)


def unevenness(stride: Stride, reflection: Stride) -> tuple[float, float, float]:
    """How a stride differs from its mirror image: at the worst joint (radians), the ankles (m), the contacts."""
    phases = torch.arange(32) / 32
    difference = stride.at(phases) - reflection.at(phases)
    joints = difference[:, AXES].unflatten(1, (21, 6)).norm(dim=-1).mean(0).max() / 2**0.5
    return (
        float(joints),
        float(posture_points(difference)[:, 1:].norm(dim=-1).mean()),
        float(difference[:, CONTACTS].mean(0).abs().max()),
    )


def is_even(stride: Stride, reflection: Stride) -> bool:
    """Whether mirroring is safe. It would move a limp to the other leg, so any doubt says no."""
    return all(
        value < limit for value, limit in zip(unevenness(stride, reflection), (0.2, 0.035, 0.08), strict=True)
    )


def fit_adapters(
    network: Backbone, candidates: Adapters, samples: Samples, fitting: Fitting, seed: int
) -> None:
    """Fit one adapter for each dropout rate, all in the same batches of normalised samples."""
    device = samples.phase.device
    blend = network.blend(samples.phase)
    # All that comes before the adapter is frozen, so it is computed once.
    hidden, total = network.trunk(samples.inputs, blend)
    count, batch = len(candidates), fitting.schedule.batch
    mix = torch.eye(count, device=device).repeat_interleave(batch, 0)
    keep = 1 - mix @ torch.tensor(fitting.dropouts, device=device)[:, None]
    masks = (
        torch.rand(8, count * batch, hidden.shape[1], generator=torch.Generator().manual_seed(seed)).to(
            device
        )
        < keep
    ) / keep

    def loss(rows: Tensor, progress: Tensor) -> Tensor:
        rows = rows.repeat(count)
        added = candidates(hidden[rows] * masks[rows[:1] % len(masks)][0], blend[rows], mix)
        return torch.nn.functional.mse_loss(
            network.head(total[rows] + added, blend[rows]), samples.outputs[rows]
        )

    train(candidates, loss, len(blend), fitting.schedule, seed=seed, label="Fitting")


def rollout_scores(network: Backbone, candidates: Adapters, lesson: Lesson) -> Float[Tensor, " candidate"]:
    """How far each candidate strays from the example, and how much it slides, when turning with no foot lock."""
    count, device = len(candidates), candidates.bias.device
    way = torch.tensor([0.5, -0.5])[:, None] * torch.arange(WARM_UP + 75) / 30
    commands = torch.stack([lesson.speeds.walk * way.sin(), lesson.speeds.walk * way.cos(), way], -1)
    mix = torch.eye(count, device=device).repeat_interleave(2, 0)[:, None]
    frames = roll_out(network, candidates, commands.repeat(count, 1, 1).to(device), mix, foot_lock=False)
    positions = frames.pose.positions.cpu()
    scores = (style_signature(positions) - lesson.signature).norm(dim=-1) + skate(positions)
    return scores.nan_to_num(torch.inf).unflatten(0, (count, 2)).mean(1)
