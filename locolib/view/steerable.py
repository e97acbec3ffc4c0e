"""A character to steer. Its controller runs in the browser, so it needs no kernel once shown."""

from collections.abc import Mapping
from typing import Any

import safetensors.torch
import torch
from traitlets import Dict

from locolib.errors import InputError
from locolib.formats.bvh_writer import write_bvh
from locolib.motion.clip import Clip
from locolib.motion.rig import FPS, NAMES, PARENTS, RIG
from locolib.styles import style_file
from locolib.styles.controller import WARM_UP
from locolib.styles.graph import CONTROLLER
from locolib.styles.model import Model, load_model
from locolib.styles.pilot import PILOT
from locolib.styles.style import Style
from locolib.view import web_runtime
from locolib.view.body import body_of
from locolib.view.encoding import PLAYER_STYLE, STAGE_SCRIPT, deflated, encode, web_source
from locolib.view.player import Canvas
from locolib.view.scene import Scene

_PARTS = ("style-file.js", "walker.js", "take.js", "input.js", "playground.js", "widget.js")
_STANDING = Clip.from_root(RIG, torch.eye(4)[3].repeat(1, len(RIG), 1), RIG.offsets[:1], FPS)


class Playground(Canvas):
    _esm = STAGE_SCRIPT + web_source("host.js", *(f"playground/{part}" for part in _PARTS))
    _css = PLAYER_STYLE + web_source("playground/playground.css")

    files: Any = Dict().tag(sync=True)  # deflated
    facts: Any = Dict().tag(sync=True)

    def __repr__(self) -> str:
        return "A character to steer, in JupyterLab and in the built book."


def playground(learned: Mapping[str, Style] | None = None, *, model: Model | None = None) -> Playground:
    """Steer the controller by keyboard, gamepad or pointer, in its own styles and the `learned` ones."""
    model = model or load_model()
    if not all(path.exists() for path in web_runtime.FILES.values()):
        raise InputError("The playground needs onnxruntime-web, which `make setup` fetches.")
    if model.kind != "cp" or not CONTROLLER.fits(model.network):
        raise InputError("The playground runs only a controller of the shipped size, with CP adapters.")
    styles = [("Built in", name, model.style(name)) for name in model.speeds]
    styles += [("Learned", name, style) for name, style in (learned or {}).items()]
    for _, name, style in styles:
        if len(style.shares) != 1 or style.network not in ("", model.identity):
            raise InputError(f"The style {name} is a blend, or was fitted to another network.")
    bank = type(model.adapters).joined([style.adapters for _, _, style in styles]).half()
    files = {name: path.read_bytes() for name, path in web_runtime.FILES.items()} | {
        "controller": CONTROLLER.filled(model.network),
        "pilot": PILOT.path.read_bytes(),
        "bank": safetensors.torch.save(bank.state_dict()),
    }
    facts = {
        "styles": [
            {"group": group, "name": name, "speeds": [*style.speeds]} for group, name, style in styles
        ],
        "network": model.identity,
        "version": style_file.VERSION,
        "state": CONTROLLER.inputs["state"][1],
        "warmUp": WARM_UP,
        "fps": FPS,
        "parents": list(PARENTS),
        **_figure(),
        **_bvh(),
    }
    return Playground(files={name: deflated(content) for name, content in files.items()}, facts=facts)


def _figure() -> dict[str, Any]:
    """A scene of the rig at rest, and for each point of its figure, the joint that carries it and where."""
    body = body_of(_STANDING)
    carriers = [*range(len(RIG)), *(joint for joint, _ in RIG.tips)]
    carriers += [NAMES.index("Head")] * (body.points.shape[1] - len(carriers))
    offsets = body.points[0] - body.points[0, carriers]
    scene = Scene(_STANDING, contacts=torch.ones(1, 2), azimuth=35.0, elevation=17.0, zoom=0.8)
    return {
        "scene": encode(scene),
        "points": [[carriers[point], *offsets[point].tolist()] for point in body.used_points()],
    }


def _bvh() -> dict[str, Any]:
    """The hierarchy as the library writes it, and the joints in its order."""
    hierarchy = write_bvh(_STANDING).decode().partition("MOTION")[0]
    return {"hierarchy": hierarchy, "order": [NAMES.index(w) for w in hierarchy.split() if w in NAMES]}
