"""The viewer as a notebook widget. It needs no kernel once shown, so it also plays in the built book."""

from typing import Any

import anywidget
import numpy as np
import pythreejs as three
from ipywidgets import Layout, Widget, widget_serialization
from traitlets import Instance, List

from locolib.view.encoding import PLAYER_SCRIPT, PLAYER_STYLE, encode, web_source
from locolib.view.scene import Clips, Scene


class Canvas(anywidget.AnyWidget):
    """A widget whose script draws with a pythreejs renderer."""

    renderer = Instance(three.Renderer).tag(sync=True, **widget_serialization)
    template = Instance(three.Mesh).tag(sync=True, **widget_serialization)

    def __init__(self, **traits: Any) -> None:
        # The browser fills the scene: a widget for each bone would be large and slow to animate.
        points = three.InstancedBufferAttribute(array=np.zeros((1, 3), np.float32))
        geometry = three.InstancedBufferGeometry(attributes={"position": points})
        super().__init__(
            renderer=three.Renderer(three.Scene(), three.ArrayCamera(), antialias=True),
            template=three.Mesh(geometry, three.ShaderMaterial()),
            layout=Layout(width="100%"),
            **traits,
        )


class Player(Canvas):
    """Plays one of `scenes`: the only one, or the one that the `choosers`' indices spell."""

    _esm = PLAYER_SCRIPT + web_source("host.js", "widget.js")
    _css = PLAYER_STYLE

    scenes: Any = List().tag(sync=True)
    choosers: Any = List(Instance(Widget)).tag(sync=True, **widget_serialization)

    def __init__(self, scenes: list[Scene], choosers: list[Widget] | None = None) -> None:
        super().__init__(scenes=[encode(scene) for scene in scenes], choosers=choosers or [])

    def __repr__(self) -> str:
        return "An animated figure, which plays in JupyterLab and in the built book."


def show(clips: Clips | Scene, **options: Any) -> Player:
    """Play a clip, or `{label: clip}` side by side. The options are those of `Scene`."""
    return Player([Scene.of(clips, **options)])
