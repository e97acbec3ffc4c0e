"""Motion as an animated GIF."""

import io
import math
from typing import Any

import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont
from tqdm.auto import tqdm

from locolib.errors import InputError
from locolib.view import palette
from locolib.view.painter import paint
from locolib.view.scene import Clips, Panel, Scene

MAX_SECONDS = 60  # every frame is held in memory until the file is written


def write_gif(clips: Clips | Scene, *, width: int = 360, fps: float = 30, **options: Any) -> bytes:
    """A looping GIF in real time, at no more than `fps`, with panels `width` pixels wide.

    The other options are those of `Scene`.
    """
    scene = Scene.of(clips, **options)
    panels = scene.panels()
    longest = max(panels, key=lambda panel: panel.seconds)
    if longest.seconds > MAX_SECONDS + 0.05:
        raise InputError(
            f"A GIF holds at most {MAX_SECONDS} seconds and this motion lasts {longest.seconds:.1f}, "
            "so shorten it or write .html."
        )
    # Whole source frames are skipped, since an uneven choice of them would judder.
    stride = max(1, math.ceil(longest.fps / fps - 0.01))
    times = np.append(np.arange(0, len(longest.focus), stride) / longest.fps, longest.seconds)
    pixels = (width, scene.height or width)
    frames = (
        _frame(scene, panels, seconds, pixels).quantize(128, Image.Quantize.MEDIANCUT)
        for seconds in tqdm(times[:-1], "Drawing", unit="frame", delay=2, leave=False, disable=None)
    )
    # A GIF counts in hundredths of a second, and browsers slow down anything under two.
    delays = 10 * np.diff(np.round(100 * times)).clip(min=2)
    file = io.BytesIO()
    next(frames).save(file, "GIF", save_all=True, append_images=frames, duration=delays.tolist(), loop=0)
    return file.getvalue()


def _frame(scene: Scene, panels: list[Panel], seconds: float, pixels: tuple[int, int]) -> Image.Image:
    columns = min(len(panels), scene.columns or 6)
    image = Image.new(
        "RGB", (columns * pixels[0], math.ceil(len(panels) / columns) * pixels[1]), palette.PAPER
    )
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 13)
    for index, panel in enumerate(panels):
        left, top = index % columns * pixels[0], index // columns * pixels[1]
        image.paste(paint(scene, panel, seconds, pixels), (left, top))
        ImageDraw.Draw(image).text((left + pixels[0] / 2, top + 12), panel.label, palette.INK, font, "mm")
    return image
