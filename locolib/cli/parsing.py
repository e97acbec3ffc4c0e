"""Calling a typed function from the command line, through tyro."""

import functools
import io
import re
from collections.abc import Callable
from contextlib import redirect_stderr
from typing import Any

import tyro

from locolib.errors import InputError

_STYLE = (
    tyro.conf.DisallowNone,
    tyro.conf.FlagCreatePairsOff,
    tyro.conf.OmitArgPrefixes,
    tyro.conf.PositionalMetavarFromFieldName,
)


def call(command: Callable[..., None], program: str, arguments: list[str]) -> None:
    @functools.wraps(command)
    def bind(*values: Any, **options: Any) -> Callable[[], None]:
        return functools.partial(command, *values, **options)

    complaint = io.StringIO()
    try:
        with redirect_stderr(complaint):
            bound = tyro.cli(bind, prog=program, args=arguments, config=_STYLE)
    except SystemExit as stop:
        if stop.code:
            raise InputError(f"{_sentence(complaint.getvalue())}; see `{program} --help`.") from None
        return
    bound()


def _sentence(box: str) -> str:
    """The first panel of tyro's boxed complaint, without the help text that it indents under each option."""
    plain = re.sub(r"\x1b\[[\d;]*m", "", box).replace("│", " ").replace("─", "-")
    # The title comes first, with a rule under it on terminals that cannot draw boxes.
    panels = [panel for panel in re.split(r"(?m)^ *-* *$", plain.partition("\n")[2]) if panel.strip()]
    lines = "".join(panels[:1]).splitlines()
    words = " ".join(line for line in lines if not line.startswith(" " * 10)).split()
    sentence = " ".join(words).rstrip(".") or "The arguments are not understood"
    return sentence[0].upper() + sentence[1:]
