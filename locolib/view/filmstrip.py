"""Motion as a still picture: a row of frames for each clip."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from locolib.view import palette
from locolib.view.painter import paint
from locolib.view.scene import Clips, Scene


def strip(clips: Clips | Scene, *, frames: int | Sequence[int] = 8, **options: Any) -> Figure:
    """Draw `frames` evenly spaced frames, or the listed ones, counted in the longest clip.

    The options are those of `Scene`. The floor's tiles are fixed in the world, so sliding shows.
    """
    scene = Scene.of(clips, **options)
    panels = scene.panels()
    longest = max(panels, key=lambda panel: panel.seconds)
    if isinstance(frames, int):
        frames = np.linspace(0, len(longest.focus) - 1, frames).round().astype(int).tolist()
    width = min(1400 // len(frames), 420)
    height = int(np.clip(width * longest.size[1] / longest.size[0], 120, 280))
    figure = Figure(figsize=(width * len(frames) / 140, (height + 40) * len(panels) / 140 + 0.2), dpi=140)
    figure.set_layout_engine("constrained")
    for axes, panel in zip(figure.subplots(len(panels), squeeze=False)[:, 0], panels, strict=True):
        axes.imshow(
            np.hstack(
                [np.asarray(paint(scene, panel, frame / longest.fps, (width, height))) for frame in frames]
            )
        )
        axes.set_title(panel.label, loc="left", fontsize=9, color=palette.INK, pad=2, parse_math=False)
        axes.set_xticks(
            (np.arange(len(frames)) + 0.5) * width, map(str, frames) if panel is panels[-1] else []
        )
        axes.tick_params(length=0, labelsize=8, labelcolor=palette.MUTED)
        axes.set(yticks=[], frame_on=False)
        axes.grid(False)
    return figure
