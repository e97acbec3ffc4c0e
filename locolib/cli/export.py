"""`locolib export`."""

from pathlib import Path
from typing import Annotated

import tyro

from locolib.cli.options import Out
from locolib.cli.outputs import check_output
from locolib.errors import InputError
from locolib.files import write_atomically

_OPTIONS = {"controller": ["--style"], "filler": [], "mocha": ["--as", "--sparse"]}


def export(
    name: Annotated[str, tyro.conf.arg(metavar="controller|filler|mocha")],
    /,
    *,
    out: Out,
    style: Annotated[tuple[str, ...], tyro.conf.arg(metavar="NAME_OR_FILE ...")] = (),
    character: Annotated[str | None, tyro.conf.arg(name="as", metavar="NAME_OR_FILE")] = None,
    sparse: bool = False,
    model: Annotated[Path | None, tyro.conf.arg(metavar="FILE")] = None,
) -> None:
    """Write a model's whole step as one ONNX file, for a game engine or a browser.

    Example: locolib export controller -o controller.onnx

    Args:
        name: The locomotion controller, the transition filler, or the stream that performs as a character.
        out: An .onnx file. Its metadata holds a first value for each input.
        style: For the controller: the styles in those first inputs; by default all that are built in.
        character: For mocha: the character in those first inputs; by default the first that is built in.
        sparse: For mocha: read only the hips, head, hands and feet.
        model: A checkpoint from `locolib train`, in place of the shipped one.
    """
    if name not in _OPTIONS:
        raise InputError(f"There is no model {name!r} to export; the models are {', '.join(_OPTIONS)}.")
    for option, given in (("--style", style), ("--as", character), ("--sparse", sparse)):
        if given and option not in _OPTIONS[name]:
            raise InputError(f"{option} does not apply to the {name} model.")
    check_output(out, [*style, character, model], ".onnx")

    from locolib import exports

    if name == "controller":
        content = exports.controller(style, model)
    elif name == "filler":
        content = exports.filler(model)
    else:
        content = exports.mocha(character, model, sparse=sparse)
    write_atomically(out, content)
