"""The rows and numbers of a table, as programs and spreadsheets save them."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

_EMPTY = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none", "-"})
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_ROWS_TO_SETTLE = 30
_LONGEST_LINE = 16 << 20
_NUMBER = re.compile(r"[-+]?[0-9.,]*[0-9][.,]?(e[-+]?[0-9]+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,][0-9]{3})+")


class Row(NamedTuple):
    """A row that is not blank, and the number of its line."""

    line: int
    cells: list[str]


def read_rows(path: Path, delimiter: str) -> Iterator[Row]:
    """A file's rows, one at a time."""
    with open(path, encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(_lines(file), delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                if any(cells := list(map(str.strip, cells))):
                    yield Row(reader.line_num, cells)
        except csv.Error as error:
            raise ValueError(f"line {reader.line_num}: {error}") from error
        except UnicodeDecodeError as error:
            raise UnicodeError("not UTF-8 text; save it as UTF-8") from error


def _lines(file: TextIO) -> Iterator[str]:
    """``csv`` would take a line of any length into memory before it found a cell too long."""
    while line := file.readline(_LONGEST_LINE + 1):
        if len(line) > _LONGEST_LINE:
            raise ValueError(f"a line is over the limit of {_LONGEST_LINE >> 20} MB")
        yield line


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with either decimal mark, or says that there is none."""
    return cell.lower() in _EMPTY or bool(_NUMBER.fullmatch(_plain(cell)))


class Numbers:
    """Reads a table's numbers. Whether a comma marks the decimals is settled once, for them all."""

    def __init__(self, rows: Iterable[Sequence[str]]) -> None:
        self.mark = _decimal_mark(rows)
        self._group = "," if self.mark == "." else "."
        groups = rf"[-+]?[1-9][0-9]{{0,2}}([{self._group}][0-9]{{3}})+"
        self._grouped = re.compile(
            rf"{groups}(\.[0-9]*)?" if self.mark == "." else f"{groups},[0-9]*"
        )

    def __call__(self, cells: Sequence[str], words: bool = False) -> np.ndarray:
        """NaN for an empty cell. With ``words``, true and false are 1 and 0."""
        text = "\n".join(cells)
        if text.isascii() and "_" not in text and self._group not in text:
            with suppress(ValueError):  # The usual case, at once.
                return np.array(
                    cells if self.mark == "." else text.replace(",", ".").split("\n"), float
                )
        return np.array(
            [_WORDS[c.lower()] if words and c.lower() in _WORDS else self._one(c) for c in cells]
        )

    def _one(self, cell: str) -> float:
        if cell.lower() in _EMPTY:
            return np.nan
        plain = _plain(cell)
        if self._grouped.fullmatch(plain):
            plain = plain.replace(self._group, "")
        if self._group in plain or not _NUMBER.fullmatch(plain) or plain.count(self.mark) > 1:
            raise ValueError(
                f"{cell[:40]!r} is not a number with {self.mark!r} as its decimal mark"
            )
        return float(plain.replace(",", "."))


def _plain(cell: str) -> str:
    return cell.replace("\N{MINUS SIGN}", "-").replace("\xa0", "").replace("\u202f", "")


def _decimal_mark(rows: Iterable[Sequence[str]]) -> str:
    """The mark of the first number that leaves no doubt, which ``1,234`` does."""
    doubtful, points, whole = "", 0, False
    for cells in rows:
        text = "".join(cells)
        points += "." in text
        if "," not in text:
            if points >= _ROWS_TO_SETTLE and not doubtful:
                return "."
            whole = whole or bool(text)
            continue
        for cell in filter(None, map(_plain, cells)):
            mark = max(".,", key=cell.rfind)
            if mark not in cell or not _NUMBER.fullmatch(cell):
                whole = True
            elif not _THOUSANDS.fullmatch(cell) or {".", ","} <= set(cell):
                return mark
            elif mark == ",":
                doubtful = doubtful or cell
    if doubtful and whole and not points:  # or else all have three decimals
        raise ValueError(
            f"{doubtful} may have a decimal comma or a thousands separator; "
            "save the table without separators, or with decimal points"
        )
    return "," if doubtful and not points else "."
