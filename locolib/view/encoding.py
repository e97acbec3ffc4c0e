"""A scene as the small JSON that the player's JavaScript reads."""

import base64
import zlib
from importlib.resources import files
from typing import Any

import numpy as np

from locolib.view import palette
from locolib.view.scene import FIELD_OF_VIEW, LIGHT, MARGINS, Actor, Panel, Scene

_STEPS_PER_HEIGHT = 3000  # about half a millimetre on a person


def web_source(*names: str) -> str:
    """Files of the folder `web`, joined."""
    return "\n".join((files("locolib.view") / "web" / name).read_text("utf-8") for name in names)


STAGE_SCRIPT = web_source("shaders.js", "meshes.js", "panel.js", "stage.js")
PLAYER_SCRIPT = STAGE_SCRIPT + web_source("player.js")
PLAYER_STYLE = web_source("player.css")


def deflated(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content)).decode()


def pack(array: np.ndarray, quantum: float) -> dict[str, Any]:
    """An array rounded to multiples of `quantum`, in about half a byte a number if its rows change smoothly.

    Second differences down each column are small. With the sign folded into the lowest bit and the bytes
    grouped by significance, they deflate well.
    """
    steps = np.round(array.reshape(len(array), -1).T / np.float64(quantum)).astype(np.int64)
    change = np.diff(np.pad(steps, ((0, 0), (2, 0))), n=2).ravel()
    folded = ((change << 1) ^ (change >> 63)).astype("<u4")
    grouped = folded.view(np.uint8).reshape(-1, 4).T.tobytes()
    return {"packed": deflated(grouped), "shape": list(array.shape), "quantum": quantum}


def encode(scene: Scene) -> dict[str, Any]:
    colours = ("left", "right", "trunk", "highlight", "path")
    return {
        "panels": [_panel(panel) for panel in scene.panels()],
        "colours": {name: getattr(palette, name.upper()) for name in colours},
        "fieldOfView": FIELD_OF_VIEW,
        "margins": list(MARGINS),
        "light": list(LIGHT),
        **{name: getattr(scene, name) for name in ("azimuth", "elevation", "columns", "height")},
    }


def _panel(panel: Panel) -> dict[str, Any]:
    quantum, ground = panel.size[1] / _STEPS_PER_HEIGHT, panel.ground
    return {
        "actors": [_actor(actor, quantum) for actor in panel.actors],
        "paths": [pack(path, quantum) for path in panel.paths],
        "ground": ground
        and {
            "heights": pack(np.asarray(ground.heights), 4 * quantum),
            "origin": [float(value) for value in ground.origin],
            "cell": float(ground.cell),
        },
        "focus": pack(panel.focus, quantum / 4),
        "fps": float(panel.fps),
        "size": list(panel.size),
        "facing": panel.facing,
    }


def _actor(actor: Actor, quantum: float) -> dict[str, Any]:
    body = actor.body
    used = body.used_points()
    slot = {point: index for index, point in enumerate(used)}
    edges = np.flatnonzero(np.diff(actor.highlight, prepend=False, append=False))
    return {
        "label": str(actor.label),
        "fps": float(actor.fps),
        "points": pack(body.points[:, used], quantum),
        "capsules": [
            [slot[start], slot[end], round(float(thick), 5), round(float(thin), 5), colour]
            for start, end, thick, thin, colour in body.capsules
        ],
        "feet": [[slot[joint] for joint in foot] for foot in body.feet],
        "contacts": None if actor.contacts is None else pack(actor.contacts, 1.0),
        "highlight": edges.reshape(-1, 2).tolist(),
    }
