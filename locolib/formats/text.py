"""What the text formats share: errors that name a line, and numbers as people save them."""

import codecs
import io
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float64

from locolib.errors import InputError
from locolib.formats import limits

_BLOCK_BYTES = 1 << 19  # small enough to stay in the processor's cache
_JOINED_MINUS = re.compile(rb"-(?<=[\d.]-)")


class FileWarning(UserWarning):
    """Something odd about a file that was read all the same."""


@dataclass(frozen=True, eq=False, repr=False)
class Text:
    """A file's bytes with plain line ends, and the name by which errors call it."""

    name: str
    content: bytes

    @staticmethod
    def of(name: str, content: bytes) -> "Text":
        if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise InputError(f"{name}, line 1: the file is UTF-16 text; save it as UTF-8.")
        content = content.removeprefix(codecs.BOM_UTF8).rstrip(b"\x00\x1a")
        if b"\r" in content:
            content = content.replace(b"\r", b"" if b"\r\n" in content else b"\n")
        if not content or content.isspace():
            raise InputError(f"{name}, line 1: the file is empty.")
        return Text(name, content)

    @staticmethod
    def read(path: Path) -> "Text":
        size = path.stat().st_size
        if size > limits.FILE_BYTES:
            raise InputError(
                f"{path} is {size / 1e9:.1f} GB, and the limit is {limits.FILE_BYTES / 1e9:g} GB."
            )
        return Text.of(str(path), path.read_bytes())

    def lines(self, start: int = 0) -> Iterator[bytes]:
        stream = io.BytesIO(self.content)
        stream.seek(start)
        return stream

    def overwritten(self, start: int, rows: Sequence[tuple[int, int]], filler: bytes) -> "Text":
        """The text with `filler` in place of some ranges of rows, which are counted from `start`."""
        lines, row = [self.content[:start]], 0
        for line in self.lines(start):
            covered = not line.isspace() and any(first <= row < stop for first, stop in rows)
            lines.append(filler + b"\n" if covered else line)
            row += not line.isspace()
        return Text(self.name, b"".join(lines))

    def error(self, position: int, cause: str) -> InputError:
        line = self.content.count(b"\n", 0, position) + 1
        return InputError(f"{self.name}, line {line}: {cause}.")

    def number(self, position: int, word: bytes) -> float:
        try:
            value = float(word.replace(b",", b"."))
        except ValueError:
            raise self.error(position, f"{quoted(word)} is not a number") from None
        if not math.isfinite(value):
            raise self.error(position, f"{quoted(word)} is not a finite number")
        if abs(value) > limits.MAGNITUDE:
            raise self.error(position, f"{quoted(word)} is past the limit of {limits.MAGNITUDE:g}")
        return value

    def numbers(self, position: int, line: bytes) -> list[float]:
        with suppress(ValueError):
            values = list(map(float, line.split()))
            if sum(map(abs, values)) <= limits.MAGNITUDE:
                return values
        return [self.number(position, word) for word in separated(line).split()]

    def blocks(
        self, start: int, width: int
    ) -> Iterator[tuple[list[bytes], Float64[np.ndarray, "row width"]]]:
        """The rows from `start` on, some thousands at a time: their text, tidied if need be, and numbers."""
        while start < len(self.content):
            stop = self.content.find(b"\n", start + _BLOCK_BYTES) + 1 or len(self.content)
            block = self.content[start:stop]
            if not block.isspace():
                yield (
                    _table(block, width)
                    or _table(separated(block).replace(b",", b"."), width)
                    or self._table_by_line(start, block, width)
                )
            start = stop

    def _table_by_line(self, position: int, block: bytes, width: int) -> tuple[list[bytes], np.ndarray]:
        """Slow, but it knows which line is at fault."""
        rows = []
        for line in block.split(b"\n"):
            words = separated(line[: 64 * width + 4096]).split()
            rows += [[self.number(position, word) for word in words]] if words else []
            if 0 < len(words) < width:
                raise self.error(position, f"the row is cut short, with {len(words)} of its {width} numbers")
            if len(words) > width:
                raise self.error(position, f"the row has more numbers than the hierarchy's {width} channels")
            position += len(line) + 1
        return [" ".join(map(repr, row)).encode() for row in rows], np.array(rows).reshape(-1, width)


def _table(block: bytes, width: int) -> tuple[list[bytes], np.ndarray] | None:
    lines = [line for line in block.split(b"\n") if line and not line.isspace()]
    try:
        values = np.loadtxt(lines, comments=None, ndmin=2, encoding="ascii")
    except ValueError:
        return None
    sound = values.shape == (len(lines), width) and np.abs(values).max() <= limits.MAGNITUDE
    return (lines, values) if sound else None


def separated(numbers: bytes) -> bytes:
    """Part the numbers that fixed-width exporters run together at a minus sign."""
    return _JOINED_MINUS.sub(b" -", numbers)


def quoted(word: bytes) -> str:
    return repr(word[:40].decode(errors="replace"))
