"""Judging a fitted style against real takes of it."""

from collections.abc import Sequence
from functools import cache
from typing import Literal

import torch
from jaxtyping import Float
from torch import Tensor

from locolib import classifier, datasets
from locolib.metrics import jerk, nearest_style, skate, style_signature, total_turn
from locolib.motion.rig import FPS
from locolib.motion.root import root_path
from locolib.styles.baselines import Fitted
from locolib.styles.controller import WARM_UP
from locolib.styles.corpus import STYLES, TURNS
from locolib.styles.plan import DELAY
from locolib.styles.published import published_roll_out
from locolib.styles.rollout import roll_out

Loop = Literal["published", "path feedback", "path feedback and foot lock"]
LOOPS: tuple[Loop, ...] = ("published", "path feedback", "path feedback and foot lock")
Positions = Float[Tensor, "time 21 3"]


@cache
def real_signatures(split: str = "test") -> dict[str, Tensor]:
    """The mean signature of each built-in style's walks and turns."""
    takes = {style: datasets.takes("bandai2", style, ("walk", *TURNS), split) for style in STYLES}
    return {
        style: torch.stack([style_signature(take.clip.positions()) for take in group]).mean(0)
        for style, group in takes.items()
    }


def judged_styles(positions: Positions, split: str = "test") -> tuple[str, str]:
    """The built-in style that this is taken for, by its signature and by a classifier."""
    return nearest_style(positions, real_signatures(split)), classifier.load("style").name(positions)


def distance_to_path(
    points: Float[Tensor, "point 2"], path: Float[Tensor, "corner 2"]
) -> Float[Tensor, " point"]:
    """From each point to the nearest place on a line through the corners."""
    start, span = path[:-1], path.diff(dim=0)

    def nearest(some: Tensor) -> Tensor:
        offset = some[:, None] - start
        along = ((offset * span).sum(-1) / span.square().sum(-1).clamp(min=1e-12)).clamp(0, 1)
        return (offset - along[..., None] * span).norm(dim=-1).amin(1)

    return torch.cat([nearest(some) for some in points.split(512)])


def from_origin(positions: Positions) -> Positions:
    """The motion shifted so that its root starts at the origin."""
    return positions - root_path(positions).position[0]


def retrace(fitted: Fitted, takes: Sequence[Positions], loop: Loop) -> list[Positions]:
    """The controller's motion when told to go the way that each real take goes."""
    frames = max(map(len, takes))
    commands = []
    for take in takes:
        root = root_path(take)
        command = torch.cat([root.position.diff(dim=0)[:, ::2] * FPS, root.yaw[1:, None]], 1)
        # Every loop trails its command by about this much, so every loop is told this early.
        commands.append(command[(torch.arange(-WARM_UP, frames) + round(DELAY)).clamp(0, len(command) - 1)])
    network, adapters, mix = fitted.network, fitted.adapters, torch.ones(len(takes), 1)
    if loop == "published":
        result = published_roll_out(network, adapters, torch.stack(commands), mix)
    else:
        result = roll_out(network, adapters, torch.stack(commands), mix[:, None], foot_lock=loop == LOOPS[2])
    return [positions[: len(take)] for positions, take in zip(result.pose.positions, takes, strict=True)]


def compare(
    motions: Sequence[Positions], takes: Sequence[Positions], style: str | None = None, split: str = "test"
) -> dict[str, float]:
    """Means over motions that should follow these takes. With `style`, also the shares judged to be it."""
    rows = []
    for motion, take in zip(motions, takes, strict=True):
        # A network that blows up is scored as lost, not left out.
        ours, real = from_origin(motion.nan_to_num(0, 0, 0).clamp(-1e3, 1e3)), from_origin(take)
        route = root_path(real).position[:, ::2]
        onward = route[-1:] + 100 * (route[-1:] - route[-10:-9])
        row: dict[str, Tensor | bool] = {
            "path": 100 * distance_to_path(ours[:, 0, ::2], torch.cat([route, onward])).mean(),
            "turn": (total_turn(ours) - total_turn(real)).abs(),
            "skate": skate(ours),
            "jerk": jerk(ours),
        }
        if style:
            signature = style_signature(ours) - real_signatures(split)[style]
            by_signature, by_classifier = judged_styles(ours, split)
            row |= {
                "distance": signature.norm(),
                "signature": by_signature == style,
                "classifier": by_classifier == style,
            }
        else:
            row["distance"] = (style_signature(ours) - style_signature(real)).norm()
        rows.append(row)
    return {key: sum(float(row[key]) for row in rows) / len(rows) for key in rows[0]}
