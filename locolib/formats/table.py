"""Small tables of numbers, as people type them and spreadsheets save them."""

import csv
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from locolib.errors import InputError

LARGEST = 20_000_000  # bytes
_SEPARATORS = "\t;,| "
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)


class Row(NamedTuple):
    cells: dict[str, str]  # by column name; empty cells are left out
    place: str  # the file and line, for messages
    separator: str

    def number(self, column: str) -> float:
        text = self.cells.get(column, "")
        plain = text.replace("\N{MINUS SIGN}", "-").removeprefix("'")
        if self.separator == "," and re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", plain):
            raise InputError(
                f"{self.place}: {text!r} could be decimals or thousands; write it with a decimal point."
            )
        plain = plain.replace(",", ".")
        if not _NUMBER.fullmatch(plain) or not math.isfinite(float(plain)):
            found = f"{text[:40]!r}" if text else "empty"
            raise InputError(f"{self.place}: {column} is {found}, where a number such as 1.5 is needed.")
        return float(plain)


class Table(NamedTuple):
    units: dict[str, str]  # what stands in brackets after each column's name, if anything
    rows: list[Row]


def read_table(path: str | Path, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """The named columns, found by a header in any order and letter case, below any title.

    A file of bare numbers with no header is read as the required columns.
    """
    if Path(path).stat().st_size > LARGEST:
        raise InputError(f"{path} is larger than the {LARGEST // 10**6} MB that a table may be.")
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV in UTF-8.") from error
    lines = [(number, line) for number, line in enumerate(text.splitlines(), 1) if _has_content(line)]

    found = _find_header(lines, required) or _find_bare(lines, required)
    if found is None or not lines[found[0] :]:
        raise InputError(
            f"{path} needs a header with the columns {','.join(required)} and rows of numbers below it."
        )
    first, separator, header = found
    labels = [_label(cell) for cell in header]
    names = [name for name, _ in labels]
    known = [name for name in names if name in (*required, *optional)]
    if len(set(known)) < len(known):
        raise InputError(f"{path} has two columns named {max(known, key=known.count)}; keep one.")

    rows = []
    for number, line in lines[first:]:
        cells = _split(line, separator)
        # The space tells a comment from a spreadsheet's #N/A, which must not be skipped.
        if cells == header or line.startswith("# "):
            continue
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {number}: there are more values than the {len(header)} columns; "
                "if commas mark decimals, write decimal points."
            )
        values = {name: cell for name, cell in zip(names, cells, strict=False) if name in known and cell}
        rows.append(Row(values, f"{path}, line {number}", separator))
    return Table({name: unit for name, unit in labels if name in known}, rows)


def _has_content(line: str) -> bool:
    return bool(line.strip(_SEPARATORS + '"`\xa0\x1a'))


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.removeprefix("#").split()
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return [line]


def _label(cell: str) -> tuple[str, str]:
    name, _, unit = cell.lower().replace("[", "(").partition("(")
    return name.strip("# "), unit.strip(" )]")


def _find_header(lines: list[tuple[int, str]], required: Sequence[str]) -> tuple[int, str, list[str]] | None:
    """The last of the opening lines that names the columns: a title may happen to name them too."""
    found = None
    for index, (_, line) in enumerate(lines[:50]):
        for separator in _SEPARATORS:
            cells = _split(line, separator)
            if set(required) <= {_label(cell)[0] for cell in cells}:
                if found is None or cells != found[2]:
                    found = (index + 1, separator, cells)
                break
    return found


def _find_bare(lines: list[tuple[int, str]], required: Sequence[str]) -> tuple[int, str, list[str]] | None:
    for separator in _SEPARATORS if lines else "":
        cells = _split(lines[0][1], separator)
        if len(cells) == len(required) and all(_NUMBER.fullmatch(cell.replace(",", ".")) for cell in cells):
            return 0, separator, list(required)
    return None
