"""The viewer as one HTML file that needs no network."""

import html
import json
from importlib.metadata import distribution
from pathlib import Path
from string import Template
from typing import Any

from locolib.view.encoding import PLAYER_SCRIPT, PLAYER_STYLE, encode, web_source
from locolib.view.scene import Clips, Scene


def write_html(clips: Clips | Scene, *, title: str = "locolib", **options: Any) -> bytes:
    """A page that plays the clips. The options are those of `Scene`."""
    # Found by its package's record: importing pythreejs would load every widget library.
    three = Path(str(distribution("pythreejs").locate_file("pythreejs/static/three.js")))
    page = Template(web_source("page.html")).substitute(
        title=html.escape(title),
        style=PLAYER_STYLE,
        scene=json.dumps(encode(Scene.of(clips, **options))).replace("<", "\\u003c"),
        three=three.read_text("utf-8"),
        player=PLAYER_SCRIPT,
    )
    return page.encode(errors="replace")
