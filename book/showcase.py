"""The walks on the landing page, and the README's picture of them: `python -m book.showcase`."""

from pathlib import Path

import locolib
from locolib.files import write_atomically
from locolib.view import Scene, write_gif

STYLES = ("elderly", "feminine", "active", "exhausted")
GIF = Path(__file__).parent / "_static" / "walk.gif"


def parade(seconds: float) -> Scene:
    """Several styles side by side, each at its own speed, after a second in which they settle."""
    return Scene({style: locolib.walk(style, seconds=seconds + 1)[30:] for style in STYLES}, azimuth=40.0)


if __name__ == "__main__":
    write_atomically(GIF, write_gif(parade(seconds=3.0), width=200, height=280, fps=15.0))
    print(f"Wrote {GIF}, {GIF.stat().st_size / 1e6:.1f} MB")
