"""Looking at motion: a player for notebooks and pages, strips of frames, and plots."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from locolib.view.filmstrip import strip
    from locolib.view.gif import write_gif
    from locolib.view.page import write_html
    from locolib.view.picker import pick
    from locolib.view.player import show
    from locolib.view.scene import Ground, Scene
    from locolib.view.steerable import playground

__all__ = ["Ground", "Scene", "pick", "playground", "show", "strip", "write_gif", "write_html"]

# Each name loads on first use, so that a strip needs no widget library and a player no matplotlib.
_MODULES = {
    "Ground": "scene",
    "Scene": "scene",
    "write_gif": "gif",
    "write_html": "page",
    "pick": "picker",
    "playground": "steerable",
    "show": "player",
    "strip": "filmstrip",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
