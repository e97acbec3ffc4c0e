"""The pretraining data: real takes, their mirror images, and rehearsals of each style."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

import torch
from jaxtyping import Int
from torch import Tensor

from locolib import datasets
from locolib.errors import InputError
from locolib.motion.rig import mirrored
from locolib.styles.features import Labelled, Samples
from locolib.styles.habits import Habits
from locolib.styles.rehearsal import Repertoire, rehearse
from locolib.styles.stride import Stride, straight
from locolib.styles.style import Speeds

STYLES = ("active", "elderly", "exhausted", "feminine", "masculine", "normal", "youthful")
TURNS = ("walk-turn-left", "walk-turn-right")
# The styles of Bandai's first set that lend backward and sideways takes, with their names in the second.
# They are never evaluated as new styles.
LENDERS = {"normal": "normal", "feminine": "feminine", "masculinity": "masculine"}
_SIDEWAYS = ("walk-back", "walk-left", "walk-right")
_MANOEUVRES = ("walk", "run", "stand", "walk-back", "run-back", "sidestep", "walk-mixed")
HELPER_SHARE = 0.15  # of the batches, for the takes that are there only to teach manoeuvres
_ROWS = 1_000_000


class Corpus(NamedTuple):
    samples: Samples
    adapter: Int[Tensor, " sample"]  # whose adapter each sample trains: the styles', then the helpers'
    order: Int[Tensor, " row"]  # sample numbers, each as often as it should be drawn
    walks: list[Samples]  # each adapter's real walking
    speeds: dict[str, Speeds]
    habits: Habits


def take_samples(takes: Iterable[datasets.Take], *, mirror: bool = False) -> Samples:
    clips = [take.clip for take in takes if len(take.clip) > 3]
    return Samples.joined(
        Labelled.of(clip).samples() for clip in clips + [mirrored(c) for c in clips if mirror]
    )


def style_takes(style: str, split: str, folder: Path | None = None) -> list[datasets.Take]:
    return datasets.takes("bandai2", style, ("walk", *TURNS, "run"), split, folder)


def build_corpus(
    styles: Iterable[str] = STYLES, *, rehearsals: int = 0, folder: Path | None = None
) -> Corpus:
    """Training takes of these styles in equal shares. Rehearsals, and the helper takes, come together."""
    groups: dict[str, list[Samples]] = {}
    repertoires: dict[str, Repertoire] = {}
    walks = []
    for style in styles:
        takes = style_takes(style, "train", folder)
        walking, running = (
            [take for take in takes if (take.content == "run") == run] for run in (False, True)
        )
        parts = [take_samples(group, mirror=True) for group in (walking, running) if group]
        if not walking or not all(straight(part).sum() >= 20 for part in parts):
            raise InputError(
                f"The training takes of the style {style!r} hold no straight walk to learn from."
            )
        strides = [Stride.of(part.rows(straight(part))) for part in parts]
        repertoires[style] = Repertoire(*strides)
        walks.append((strides[0], parts[0]))
        groups[style] = [Samples.joined(parts)]

    habits = Habits.of(walks)
    if rehearsals:
        for style, repertoire in repertoires.items():
            groups[style].append(rehearse(repertoire, habits, rehearsals))
    helpers = _helpers(groups) if rehearsals and not folder else []

    parts, owners, shares = [], [], []
    for owner, group in enumerate([*groups.values(), *([helper] for helper in helpers)]):
        for part in group:
            helping = len(part.phase) / max(1, sum(len(helper.phase) for helper in helpers))
            parts.append(part)
            owners.append(torch.full((len(part.phase),), owner))
            shares.append(
                (1 - HELPER_SHARE) / len(groups) / len(group)
                if owner < len(groups)
                else HELPER_SHARE * helping
            )
    weights = torch.cat(
        [torch.full((len(o),), share / len(o)) for o, share in zip(owners, shares, strict=True)]
    )
    order = torch.multinomial(weights, _ROWS, replacement=True)
    speeds = {style: repertoire.speeds() for style, repertoire in repertoires.items()}
    return Corpus(
        Samples.joined(parts), torch.cat(owners), order, [walk for _, walk in walks] + helpers, speeds, habits
    )


def _helpers(styles: Collection[str]) -> list[Samples]:
    """Real starts, stops, sharp turns, and backward and sideways steps. Each performer gets an adapter."""
    performers = [datasets.takes(source, "neutral", _MANOEUVRES, "train") for source in ("accad", "cmu")]
    lenders = [lender for lender, twin in LENDERS.items() if twin in styles]
    performers += [datasets.takes("bandai1", lender, _SIDEWAYS, "train") for lender in lenders]
    return [take_samples(takes, mirror=True) for takes in performers if takes]
