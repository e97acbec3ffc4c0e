"""`learn_style`: fitting a fresh adapter to a few seconds of walking, with the backbone frozen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from locolib.metrics import limb_directions, skate, style_signature
from locolib.motion.clip import Clip
from locolib.motion.kinematics import place_joints
from locolib.motion.rig import PARENTS, RIG, mirrored
from locolib.styles.adapters import Adapters, fresh_adapters
from locolib.styles.controller import WARM_UP
from locolib.styles.example import find_example, labelled_example
from locolib.styles.features import Samples
from locolib.styles.model import Model, load_model
from locolib.styles.network import Backbone, unsettled
from locolib.styles.plan import command_for
from locolib.styles.rehearsal import Repertoire, rehearse
from locolib.styles.rollout import roll_out
from locolib.styles.stride import CONTACTS, Stride, posture_points, posture_rotations
from locolib.styles.style import Speeds, Style
from locolib.training import Schedule, seeded, train

EXAMPLE_SHARE = 0.25  # of the samples, beside rehearsals
VARIETY = 2.0  # one take understates how a style varies, and an adapter that sees no variety ignores it


@dataclass(frozen=True)
class Fitting:
    schedule: Schedule = field(
        default_factory=lambda: Schedule(450, 96, 1e-2, weight_decay=1.0, betas=(0.9, 0.98), graphed=True)
    )
    dropouts: tuple[float, ...] = (0.0, 0.1, 0.3)  # tried side by side, on what the adapter reads
    rank: int = 30
    rehearsals: int = 56


class Lesson(NamedTuple):
    """All that a fit needs to know of a style."""

    samples: Samples
    walk: Samples  # those that come from the example itself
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
        candidates.centre += model.centre_of(lesson.walk)
        samples = network.normalised(lesson.samples.to(device), candidates.centre[0].to(device))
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
    samples = walk = Samples.joined([own, reflected]) if even else own
    repertoire = Repertoire(Stride.of(samples))
    if rehearsals:
        generated = rehearse(repertoire, model.habits, rehearsals, VARIETY)
        rows = torch.randperm(round(len(generated.phase) * EXAMPLE_SHARE / (1 - EXAMPLE_SHARE))) % len(
            samples.phase
        )
        samples = Samples.joined([samples.rows(rows), generated])
    signature = torch.stack([style_signature(clip.positions()) for clip in examples]).mean(0)
    return Lesson(
        samples.rows(torch.randperm(len(samples.phase))), walk, repertoire.speeds(), signature, even
    )


def is_even(stride: Stride, reflection: Stride) -> bool:
    """Whether mirroring is safe. It would share a limp between the legs, so any doubt says no."""
    phases = torch.arange(32) / 32
    own, other = stride.at(phases), reflection.at(phases)
    own_limbs, other_limbs = (
        limb_directions(place_joints(PARENTS, posture_rotations(each), RIG.offsets)) for each in (own, other)
    )
    return bool(
        (own_limbs - other_limbs).norm(dim=-1).mean(0).max() < math.radians(8)
        and posture_points(own - other)[:, 1:].norm(dim=-1).mean() < 0.05  # metres, at the ankles
        and (own - other)[:, CONTACTS].mean(0).abs().max() < 0.07  # of the cycle, on the ground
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

    train(candidates, loss, len(blend), fitting.schedule, seed=seed, label="Fitting", shared=False)


def rollout_scores(network: Backbone, candidates: Adapters, lesson: Lesson) -> Float[Tensor, " candidate"]:
    """How far each candidate strays from the example, plus how much it slides, in turns with no lock."""
    count, device = len(candidates), candidates.bias.device
    way = torch.tensor([0.5, -0.5])[:, None] * torch.arange(WARM_UP + 75) / 30
    commands = command_for(lesson.speeds.walk, way)
    mix = torch.eye(count, device=device).repeat_interleave(2, 0)[:, None]
    frames = roll_out(network, candidates, commands.repeat(count, 1, 1).to(device), mix, foot_lock=False)
    positions = frames.pose.positions.cpu()
    scores = (style_signature(positions) - lesson.signature).norm(dim=-1) + skate(positions)
    return scores.nan_to_num(torch.inf).unflatten(0, (count, 2)).mean(1)
