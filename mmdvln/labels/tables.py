"""Read a table of landmarks, with a row for each face or for each point."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mmdvln.files.reading import check_version
from mmdvln.labels.cells import Numbers, Row, is_number, read_rows
from mmdvln.labels.columns import Columns, is_image_name, read_header
from mmdvln.labels.face import (
    FORMAT_VERSION,
    MODEL_LABELLED,
    NOTES,
    Broken,
    Found,
    PointNames,
    corners,
    first_page,
    noted_fields,
    read_face,
)
from mmdvln.labels.pts import Pts, is_placeholder, make_pts
from mmdvln.labels.registry import Request
from mmdvln.labels.shapes import PointOrder, Shape
from mmdvln.labels.splits import split_named

logger = logging.getLogger(__name__)

_TITLE_ROWS = 30
_SUMMARIES = ("total", "totals", "sum", "mean", "average")
_FIELDS = (
    *NOTES,
    "format_version",
    "detector_score",
    "frame",
    "face",
    "face_id",
    "set",
    "partition",
)


class NoPointsError(ValueError):
    """A table has no landmarks at all."""


class _Table(NamedTuple):
    """Where a table's faces start, and its columns."""

    path: Path
    delimiter: str
    first_line: int
    columns: Columns

    def rows(self) -> Iterator[Row]:
        rows = read_rows(self.path, self.delimiter)
        return (r for r in rows if r.line >= self.first_line and r.cells != self.columns.headings)


class _Values(NamedTuple):
    """One row: its image, its ``(K, 2)`` points, their flags, and what else is said of its face."""

    line: int
    image: str
    point: str
    xy: np.ndarray
    flags: np.ndarray
    fields: dict[str, Any]


def open_table(path: Path) -> _Table:
    """Find the delimiter and the header, or else rows of a name and then x and y by turns."""
    starts = {}
    for delimiter in ";\t|,":
        try:
            starts[delimiter] = list(islice(read_rows(path, delimiter), _TITLE_ROWS))
        except UnicodeError:
            raise
        except ValueError:  # With the wrong delimiter, a long row is one cell, over csv's limit.
            continue
    for delimiter, start in starts.items():
        for line, cells in start:
            if not any(map(is_image_name, cells)) and (columns := read_header(cells)):
                return _Table(path, delimiter, line + 1, columns)
    for delimiter, start in starts.items():
        for index, (line, (name, *values)) in enumerate(start):
            count = max((i + 1 for i, cell in enumerate(values) if cell), default=0)
            above = start[index - 1].cells[2:] if index else []
            if is_image_name(name) and count > 3 and all(map(is_number, values + above)):
                count = max(
                    max(i for i, cell in enumerate(row.cells) if cell) for row in start[index:]
                )
                headings = [f"{axis}{i}" for i in range(count // 2) for axis in "xy"]
                if count % 2 or not (columns := read_header(["file", *headings])):
                    raise ValueError(
                        f"it has no header, and its {count} numbers a row are not pairs of x and y"
                    )
                columns.headings = [f"column {i + 1}" for i in range(count + 1)]
                return _Table(path, delimiter, line, columns)
    raise NoPointsError("no header names the points; use the columns file, x_0, y_0, x_1, y_1...")


def read_table(request: Request) -> Iterator[Found]:
    """A table's faces. For another program's table, it logs what each column was taken for."""
    table = open_table(request.path)
    columns, first = table.columns, [row.cells for row in islice(table.rows(), _TITLE_ROWS)]
    if not first:
        return
    if any(len(cell) > 4096 and cell[:99].replace(" ", "").isdecimal() for cell in first[0]):
        raise ValueError(
            "it seems to be Kaggle's table of facial keypoints, which holds each image's pixels. "
            "Save those as image files, and put their names in that column"
        )
    columns.find_image(first)
    places = columns.xs + columns.ys
    number = Numbers([cells[i] for i in places if i < len(cells)] for _, cells in table.rows())
    rows: list[_Values] = []
    for line, cells in table.rows():
        note = not any(cells[1:]) or cells[0].lower().rstrip(":") in _SUMMARIES
        if not note or any(map(is_image_name, cells[:1] + cells[columns.image :][:1])):
            try:
                rows.append(_values(line, cells, columns, number))
            except ValueError as error:
                yield Broken(f"line {line}", str(error))

    ours = "format_version" in columns.names
    coco_flags = any((row.flags == 2).any() for row in rows)
    placed = [_place(row, coco_flags, ours) for row in rows]
    if len(columns.xs) == 1:
        yield from _gather_points(placed, columns)
    else:
        placed = [row for row in placed if not np.isnan(row.xy).all()]  # an image without a face
        if not (ours or columns.box):
            _refuse_a_box_among(placed, columns)
        naming = None if ours else PointNames(tuple(columns.points))
        for row in placed:
            fields = _face_fields(row.fields)
            yield read_face(f"line {row.line}", _load, row, naming=naming, **fields)
    if not ours:
        logger.info("%s: %s", request.path, columns.account())


def _values(line: int, cells: list[str], columns: Columns, number: Numbers) -> _Values:
    width = len(columns.names)
    # A spreadsheet may leave out the empty cells of an image without a face.
    cut_short = len(cells) <= max(*columns.xs, *columns.ys) and any(cells[min(columns.xs) :])
    if cut_short or any(cells[width:]):
        raise ValueError(f"has {len(cells)} cells, where the header has {width}")
    cells = cells + [""] * (width + 1 - len(cells))
    fields: dict[str, Any] = {
        k: cells[i].removeprefix("'") for k in _FIELDS if (i := columns.find(k)) is not None
    }
    check_version(fields.get("format_version") or 0, FORMAT_VERSION)
    if fields.get("split") and not split_named(fields["split"]):
        raise ValueError(
            f"its split is {fields['split'][:40]!r}, which is none of train, val and test"
        )

    def read(indices: Iterable[int]) -> np.ndarray:
        return number([cells[index] for index in indices])

    xy = np.column_stack([read(columns.xs), read(columns.ys)])
    if len(halves := np.flatnonzero(np.isnan(xy[:, 0]) != np.isnan(xy[:, 1]))):
        raise ValueError(f"point {halves[0]}, counted from 0, has only one of its x and y")
    flags = np.broadcast_to(np.nan, len(xy))
    if any(index is not None for index in columns.flags):
        flags = number(["" if i is None else cells[i] for i in columns.flags], words=True)
        if len(odd := flags[(flags < 0) | ((flags > 1) & (flags != 2))]):
            raise ValueError(f"a point's visibility is {odd[0]:g}; that is 0 to 1, or COCO's 2")
    for key, indices in (("scores", columns.scores), ("depth", columns.depths)):
        if indices and not np.isnan(values := read(indices)).any():
            fields[key] = values.astype(np.float32)
    if len(columns.box) == 4:
        x, y, right, bottom = read(columns.box)
        sized = columns.names[columns.box[2]] in ("w", "width")
        fields["box"] = corners(x, y, right + sized * x, bottom + sized * y)
    point = "" if columns.point is None else cells[columns.point]
    return _Values(line, cells[columns.image], point, xy, flags, fields)


def _place(row: _Values, coco_flags: bool, ours: bool) -> _Values:
    """Apply other tools' ways to say that a point has no position, and make the flags booleans."""
    if not ours:
        seen_in_corner = (row.flags > 0) & (row.xy[:, 0] == 0)
        row.xy[is_placeholder(row.xy) & ~seen_in_corner] = np.nan
        row.xy[coco_flags & (row.flags == 0)] = np.nan
    return row._replace(flags=~(row.flags < (2 if coco_flags else 0.5)))


def _load(row: _Values) -> tuple[str, Pts]:
    frame = row.fields.get("frame") if "format_version" in row.fields else None
    return first_page(row.image, frame), make_pts(row.xy, origin=0, visible=row.flags)


def _face_fields(cells: dict[str, Any]) -> dict[str, Any]:
    notes = dict(cells)
    if "detector_score" in cells:  # `mmdvln predict` wrote it, and its yaw is no label.
        notes = {"markup": cells.get("markup"), "origin": MODEL_LABELLED}
    elif "format_version" not in cells and not cells.get("split"):
        hints = (cells.get(key, "") for key in ("set", "partition", "subset"))
        notes["split"] = next((h for h in hints if h.isalpha() and split_named(h)), "")
    return noted_fields(notes) | {key: cells.get(key) for key in ("box", "scores", "depth")}


def _refuse_a_box_among(rows: Sequence[_Values], columns: Columns) -> None:
    """No markup begins or ends with two points that make a box around the rest, in every face."""
    count, faces = len(columns.xs), np.array([row.xy for row in rows[:200]])
    for pair in ([0, 1], [count - 2, count - 1]) if rows and count > 6 else ():
        corner, other, rest = faces[:, pair[0]], faces[:, pair[1]], np.delete(faces, pair, axis=1)
        low, high = np.fmin.reduce(rest, axis=1), np.fmax.reduce(rest, axis=1)
        for size in (other - corner, other):  # The second pair is the far corner, or the size.
            centred = abs(corner + size / 2 - (low + high) / 2) < 0.15 * size
            if (centred & (size > 0.8 * (high - low)) & (size < 5 * (high - low))).all():
                found = [axis[index] for index in pair for axis in (columns.xs, columns.ys)]
                raise ValueError(
                    f"{columns.listed(found)} seem to be a box around the other points. Head them "
                    "left, top, right and bottom, or box_x, box_y, box_w and box_h"
                )


def _gather_points(rows: Sequence[_Values], columns: Columns) -> Iterator[Found]:
    """Faces from a row for each point. Without a `face` column, a repeated point starts one."""
    images: dict[tuple[str, str], list[dict[str, _Values]]] = {}
    for row in rows:
        faces = images.setdefault(
            (row.image, row.fields.get("face") or row.fields.get("face_id", "")), [{}]
        )
        if row.point in faces[-1]:
            faces.append({})
        faces[-1][row.point] = row
    found = [list(face.values()) for faces in images.values() for face in faces]
    if len(found) > len(images) and max(map(len, found)) == 1:
        raise ValueError(
            "it has one x and y in each row, and several rows for an image. Say which point each "
            "is in a column `point`, or which face in a column `face`"
        )
    # Numbers that run on through the table, as pandas' index does, give only the order.
    running = len(found) > 1 and len({row.point for row in rows}) == len(rows)
    shapes = [
        [Shape("" if running else row.point, row.xy, not row.flags[0]) for row in face]
        for face in found
    ]
    order = PointOrder(shapes, listed=True)
    for face, own in zip(found, shapes, strict=True):
        fields = _face_fields(face[0].fields) | {"scores": None, "depth": None}
        if not all(np.isnan(row.xy).all() for row in face):
            yield read_face(
                f"line {face[0].line}",
                lambda row, own: (row.image, order(own)),
                face[0],
                own,
                naming=order.naming(own),
                **fields,
            )
