"""Controls for a player, which work with or without a kernel."""

import itertools
import os
from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as widgets

from locolib.errors import InputError
from locolib.view.encoding import encode
from locolib.view.player import Player
from locolib.view.scene import Clips, Scene

STATIC_VARIABLE = "LOCOLIB_STATIC_PAGE"  # set while a notebook runs for a page that will have no kernel


def pick(
    make: Callable[..., Clips | Scene], /, *, start: dict[str, Any] | None = None, **choices: Sequence[Any]
) -> widgets.VBox:
    """A player with a control for each keyword of `make`, which returns what to show.

    With a kernel, each change calls `make`, and a slider over floats reaches the values between them too.
    For the built book, every combination is made beforehand. Controls begin at `start`, or else at the
    first name or the middle number.
    """
    static = bool(os.environ.get(STATIC_VARIABLE))
    controls = {name: _control(name, list(values), static) for name, values in choices.items()}
    for name, value in (start or {}).items():
        controls[name].value = value
    message = widgets.Label(layout={"display": "none"})

    def scene(values: Sequence[Any]) -> Scene:
        return Scene.of(make(**dict(zip(choices, values, strict=True))))

    def remake(_change: Any) -> None:
        try:
            player.scenes = [encode(scene([control.value for control in controls.values()]))]
            message.layout.display = "none"
        except InputError as error:
            message.value, message.layout.display = str(error), None

    if static:
        player = Player(
            [scene(values) for values in itertools.product(*choices.values())], [*controls.values()]
        )
    else:
        player = Player([scene([control.value for control in controls.values()])])
        for control in controls.values():
            control.observe(remake, "value")
    return widgets.VBox([widgets.Box([*controls.values()]).add_class("locolib-controls"), message, player])


def _control(name: str, values: list[Any], static: bool) -> widgets.Widget:
    label, middle = name.replace("_", " "), values[len(values) // 2]
    if not all(isinstance(value, int | float) and not isinstance(value, bool) for value in values):
        kind = widgets.ToggleButtons if len(values) <= 10 else widgets.Dropdown
        return kind(options=[(str(value), value) for value in values], description=label)
    if static or not all(isinstance(value, float) for value in values):
        options = [(f"{value:g}", value) for value in values]
        return widgets.SelectionSlider(
            options=options, value=middle, description=label, continuous_update=static
        )
    low, high = min(values), max(values)
    return widgets.FloatSlider(
        middle, min=low, max=high, step=(high - low) / 40, description=label, continuous_update=False
    )
