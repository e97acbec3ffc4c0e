"""What the text formats share: errors that name a line, and numbers as people save them."""

import codecs
import io
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
import simdjson
from jaxtyping import Float64

from locolib.errors import InputError
from locolib.formats import limits

_BLOCK_BYTES = 1 << 18  # small enough to stay in the processor's cache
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

    def blocks(self, start: int, width: int) -> Iterator[tuple[bytes, Float64[np.ndarray, "row width"]]]:
        """The rows from `start` on, some hundreds at a time: their text, tidied if need be, and numbers."""
        while start < len(self.content):
            stop = self.content.find(b"\n", start + _BLOCK_BYTES) + 1 or len(self.content)
            block = self.content[start:stop]
            if not block.isspace():
                yield (
                    _plain_table(block, width)
                    or _loose_table(block, width)
                    or self._table_by_line(start, block, width)
                )
            start = stop

    def _table_by_line(self, position: int, block: bytes, width: int) -> tuple[bytes, np.ndarray]:
        """Slow, but it knows which line is at fault."""
        rows = []
        for line in block.split(b"\n"):
            words = separated(line).split(None, width)
            row = [self.number(position, word) for word in words[:width]]
            if 0 < len(words) < width:
                raise self.error(position, f"the row is cut short, with {len(words)} of its {width} numbers")
            if len(words) > width:
                raise self.error(position, f"the row has more numbers than the hierarchy's {width} channels")
            rows += [row] if row else []
            position += len(line) + 1
        return "\n".join(" ".join(map(repr, row)) for row in rows).encode(), np.array(rows).reshape(-1, width)


def _plain_table(block: bytes, width: int) -> tuple[bytes, np.ndarray] | None:
    """With a comma after each number the rows are a JSON array, which simdjson reads ten times as fast."""
    if b"[" in block:
        return None
    letters = np.frombuffer(b"".join([b"[ \n", block, b"\n0]"]), np.uint8)
    array = np.maximum(letters, np.full_like(letters, ord(" ")))
    blank = array[1:] == ord(" ")
    commas = (blank[1:] > blank[:-1]).view(np.uint8)
    array[2:] += commas * np.uint8(ord(",") - ord(" "))
    counts = np.add.reduceat(commas, np.flatnonzero(letters == ord("\n"))[:-1] - 1, dtype=np.uint16)
    try:
        numbers = cast(simdjson.Array, simdjson.Parser().parse(array.data))
        values = np.frombuffer(numbers.as_buffer(of_type="d"))[:-1]
    except (ValueError, TypeError, RuntimeError):
        return None
    counts = counts[counts > 0]
    if (counts != width).any() or len(values) != len(counts) * width or not _in_range(values):
        return None
    return block, values.reshape(-1, width)


def _loose_table(block: bytes, width: int) -> tuple[bytes, np.ndarray] | None:
    """For what JSON forbids: .5, +1, 2., decimal commas, and numbers run together."""
    block = separated(block.replace(b",", b"."))
    if block.translate(None, b"0123456789.+-eE \t\n") or len(block) > 4 * _BLOCK_BYTES:
        return None
    try:
        values = np.loadtxt(block.splitlines(), ndmin=2)
    except ValueError:
        return None
    return (block, values) if values.shape[1] == width and _in_range(values) else None


def _in_range(values: np.ndarray) -> bool:
    return bool(values.size and values.min() >= -limits.MAGNITUDE and values.max() <= limits.MAGNITUDE)


def separated(numbers: bytes) -> bytes:
    """Part the numbers that fixed-width exporters run together at a minus sign."""
    return _JOINED_MINUS.sub(b" -", numbers)


def quoted(word: bytes) -> str:
    return repr(word[:40].decode(errors="replace"))
