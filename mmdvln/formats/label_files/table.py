"""CSV, as programs and spreadsheets save it: a row for each face, or for each point."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np

from mmdvln.formats.label_files.base import (
    FORMAT_VERSION,
    MODEL_LABELLED,
    NOTES,
    Format,
    Record,
    check_version,
    corners,
    notes_of,
    shortest,
)
from mmdvln.formats.label_files.columns import Columns, is_image_name, read_header
from mmdvln.formats.output import is_formula, path_as_text
from mmdvln.formats.pts import Pts, make_pts

_TITLE_ROWS = 30
_SIDES = ("left", "top", "right", "bottom")
_POINT_NUMBERS = (
    "point",
    "point_id",
    "landmark",
    "landmark_id",
    "keypoint",
    "index",
    "idx",
    "part",
)
_EMPTY = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none", "-"})
_FLAGS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_NUMBER = re.compile(r"[-+]?[0-9.,]*[0-9][.,]?(e[-+]?[0-9]+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")

_Row = tuple[int, list[str]]


def has_points(text: str) -> bool:
    """Whether the start of a text looks like a table of landmarks."""
    try:
        _open(text)
    except ValueError as error:
        return not isinstance(error, _NoPointsError)
    return True


class _NoPointsError(ValueError):
    pass


def _rows(text: str, delimiter: str) -> Iterator[_Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if "".join(row).strip():
                yield reader.line_num, [cell.strip() for cell in row]
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: {error}") from error


def _open(text: str) -> tuple[Columns | None, Iterator[_Row]]:
    """Find the delimiter and the header, if there is one, and give the rows of faces."""
    starts = {}
    for delimiter in ";\t|,":
        with suppress(ValueError):
            starts[delimiter] = list(islice(_rows(text, delimiter), _TITLE_ROWS))
    for delimiter, start in starts.items():
        for index, (_, row) in enumerate(start):
            if not any(map(is_image_name, row)) and (columns := read_header(row)):
                rest = islice(_rows(text, delimiter), index + 1, None)
                return columns, (entry for entry in rest if entry[1] != row)
    for delimiter, start in starts.items():
        for index, (_, row) in enumerate(start):
            numbers = [cell for cell in row[1:] if cell]
            if is_image_name(row[0]) and len(numbers) > 3 and all(map(_NUMBER.fullmatch, numbers)):
                above = start[index - 1][1][1:] if index else []
                if all(_NUMBER.fullmatch(cell) for cell in above[1:] if cell):
                    return None, islice(_rows(text, delimiter), index, None)
    raise _NoPointsError("no header names the points; use the columns file, x_0, y_0, x_1, y_1...")


def _read(text: str) -> Iterator[Record]:
    columns, rest = _open(text)
    rows = list(rest)
    if columns is None:
        number = _number_reader([cell for _, row in rows for cell in row[1:]])
        yield from (_bare_face(line, row, number) for line, row in rows)
        return
    if not rows:
        return
    image = columns.image([row for _, row in rows[:_TITLE_ROWS]])
    places = columns.xs + columns.ys
    number = _number_reader([row[i] for _, row in rows for i in places if i < len(row)])
    flags = (row[i] for _, row in rows for i in columns.flags if i is not None and i < len(row))
    coco_flags = any(flag[:1] == "2" for flag in flags)
    if len(columns.xs) == 1 and columns.find(*_POINT_NUMBERS) is not None:
        faces = _group_points(rows, columns, image)
    else:
        faces = [[row] for row in rows]
    for face in faces:
        line, first = face[0]
        fields = dict(zip(columns.names, first, strict=False))
        name, ours = first[image] if image < len(first) else "", "format_version" in fields
        check_version(fields.get("format_version"))
        notes = {key: value.removeprefix("'") for key, value in notes_of(fields).items()}
        if "detector_score" in fields:  # `mmdvln predict` wrote it, and its yaw is no label.
            notes = {"markup": notes.get("markup", ""), "origin": MODEL_LABELLED}
        try:
            labels = _labels(face, columns, number, coco_flags, ours)
            if np.isnan(labels.points).all():  # an image without a face, or a note below the table
                continue
            sides = [fields.get(side, "") for side in _SIDES]
            box = corners(*map(number, sides)) if all(sides) else None
            yield Record(f"line {line}", name, labels, box, notes)
        except ValueError as error:
            if any(row[1:] != [""] * (len(row) - 1) for _, row in face) or is_image_name(name):
                yield Record(f"line {line}", name, error, notes=notes)


def _group_points(rows: Sequence[_Row], columns: Columns, image: int) -> list[list[_Row]]:
    """Gather a table with a row for each point into faces. A repeated point starts a new one."""
    point, face = columns.find(*_POINT_NUMBERS) or 0, columns.find("face", "face_id")
    groups: dict[tuple[str, ...], list[dict[str, _Row]]] = {}
    for line, row in rows:
        key = tuple(row[i] for i in (image, face) if i is not None and i < len(row))
        name, faces = row[point] if point < len(row) else "", groups.setdefault(key, [{}])
        if name in faces[-1]:
            faces.append({})
        faces[-1][name] = line, row
    order = dict.fromkeys(name for faces in groups.values() for one in faces for name in one)
    ranks = {name: int(name[:9]) if name.isdecimal() else i for i, name in enumerate(order)}
    return [
        [one[name] for name in sorted(one, key=ranks.__getitem__)]
        for faces in groups.values()
        for one in faces
    ]


def _labels(
    rows: Sequence[_Row],
    columns: Columns,
    number: Callable[[str], float],
    coco_flags: bool,
    ours: bool,
) -> Pts:
    values = []
    for _, row in rows:
        needed = max(*columns.xs, *columns.ys, *filter(None, columns.flags)) + 1
        if len(row) < needed or any(row[len(columns.names) :]):
            raise ValueError(f"has {len(row)} cells, where the header has {len(columns.names)}")
        for x, y, flag in zip(columns.xs, columns.ys, columns.flags, strict=True):
            seen = "" if flag is None else _FLAGS.get(row[flag].lower(), row[flag])
            values.append((number(row[x]), number(row[y]), number(seen)))
    xy, flags = np.hsplit(np.array(values), [2])
    if len(halves := np.flatnonzero(np.isnan(xy[:, 0]) != np.isnan(xy[:, 1]))):
        raise ValueError(f"point {halves[0]}, counted from 0, has only one of its x and y")
    if not ours:  # Other tools' ways to say that a point has no position.
        unset = (flags[:, 0] == 0) & (coco_flags | (xy == 0).all(axis=1))
        xy[unset | (xy == -1).all(axis=1)] = np.nan
    return make_pts(xy, origin=0, visible=~(flags[:, 0] < (2 if coco_flags else 0.5)))


def _bare_face(line: int, row: list[str], number: Callable[[str], float]) -> Record:
    """A name, then x and y by turns."""
    try:
        values = [number(cell) for cell in row[1 : 1 + max(i for i, c in enumerate(row) if c)]]
        if len(values) % 2:
            raise ValueError(f"has {len(values)} numbers, which are not pairs of x and y")
        return Record(f"line {line}", row[0], make_pts(np.reshape(values, (-1, 2)), origin=0))
    except ValueError as error:
        return Record(f"line {line}", row[0], error)


def _number_reader(cells: Sequence[str]) -> Callable[[str], float]:
    """Settle, for the whole table, whether a comma marks the decimals or groups the thousands."""
    commas = [cell for cell in cells if "," in cell and _NUMBER.fullmatch(cell)]
    decimal = any(c.rfind(",") > c.rfind(".") and not _GROUPED.fullmatch(c) for c in commas)
    if commas and not decimal and not any("." in cell for cell in cells):
        if len(commas) < sum(map(bool, cells)):  # or else all have three decimals
            raise ValueError(
                f"{commas[0]} may have a decimal comma or a thousands separator; "
                "save the table without separators, or with decimal points"
            )
        decimal = True
    group, mark = (".", ",") if decimal else (",", ".")
    grouped = re.compile(rf"[-+]?[1-9][0-9]{{0,2}}([{group}][0-9]{{3}})+([{mark}][0-9]*)?")

    def number(cell: str) -> float:
        if cell.lower() in _EMPTY:
            return np.nan
        plain = cell.replace("\N{MINUS SIGN}", "-").replace("\xa0", "").replace("\u202f", "")
        if group in plain and grouped.fullmatch(plain) and (mark in plain or not decimal):
            plain = plain.replace(group, "")
        if group in plain or not _NUMBER.fullmatch(plain) or plain.count(mark) > 1:
            raise ValueError(f"{cell[:40]!r} is not a number with {mark!r} as its decimal mark")
        return float(plain.replace(",", "."))

    return number


def _write(records: Sequence[Record], links: Sequence[tuple[int, int]]) -> str:
    notes = [key for key in NOTES if any(key in record.notes for record in records)]
    sides = _SIDES if any(record.box for record in records) else ()
    covered = any((np.isfinite(r.pts.points[:, 0]) & ~r.pts.visible).any() for r in records)
    axes = ("x", "y", "visible") if covered else ("x", "y")
    text = io.StringIO()
    text.write("\N{ZERO WIDTH NO-BREAK SPACE}")  # Excel reads UTF-8 only after a byte-order mark.
    table = csv.writer(text)
    points = [f"{axis}_{i}" for i in range(len(records[0].pts.points)) for axis in axes]
    table.writerow(["file", *points, *sides, *notes, "format_version"])
    for record in records:
        row: list[object] = [path_as_text(record.image)]
        for (x, y), seen in zip(*record.pts, strict=True):
            row += ([shortest(x), shortest(y), int(seen)] if x == x else [""] * 3)[: len(axes)]
        row += map(shortest, record.box) if record.box else [""] * len(sides)
        for key in notes:
            value = record.notes.get(key, "")
            quoted = key != "yaw" and (is_formula(value) or value.startswith("'"))
            row.append(f"'{value}" if quoted else value)
        table.writerow([*row, FORMAT_VERSION])
    return text.getvalue()


CSV = Format("csv", ".csv", _read, _write)
