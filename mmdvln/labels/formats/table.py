"""CSV. Our labels and our results have a row for each face."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from mmdvln.files.reading import MAX_LIST_BYTES
from mmdvln.files.writing import is_formula, path_as_text
from mmdvln.labels.columns import SIDES
from mmdvln.labels.face import FORMAT_VERSION, NOTES, LabelledFace
from mmdvln.labels.output import Output, Picture, Write, file_writer, numbers
from mmdvln.labels.registry import Format, head, register
from mmdvln.labels.tables import NoPointsError, open_table, read_table
from mmdvln.markups.canonical import BLENDSHAPES

_RESULT = ("format_version", "file", "frame", "time", "face", "markup", "detector_score")
_POSE = ("yaw", "pitch", "roll")
# After the points, where a program that counts the columns does not meet them.
_MEASURES = (
    *("quality", "left_eye_opening", "right_eye_opening", "mouth_opening"),
    *("eyes_closed", "blinks"),
)
_REQUESTED = {
    "blendshapes": BLENDSHAPES,
    "transform": tuple(f"transform_{row}{column}" for row in range(4) for column in range(4)),
    "gaze": ("gaze_yaw", "gaze_pitch"),
    "clarity": ("clarity",),
}


def _write(stream: TextIO, out: Output) -> Iterator[Write]:
    faces = out.faces
    axes = ["x", "y"]
    axes += ["visible"] * any((np.isfinite(f.points[:, 0]) & ~f.visible).any() for f in faces)
    axes += ["score"] * (out.predicting or any(face.scores is not None for face in faces))
    points = [f"{axis}_{index}" for index in range(out.markup.num_points) for axis in axes]
    if out.predicting:
        before, after = [*_RESULT, "facing", *_POSE, *SIDES], [*_MEASURES]
    else:
        noted = {key for face in faces for key in out.notes(face)}
        sides = SIDES if any(face.box for face in faces) else ()
        before, after = (
            ["file"],
            [*sides, *(key for key in NOTES if key in noted), "format_version"],
        )
    deep = out.depth or any(face.depth is not None for face in faces)
    after += [f"depth_{index}" for index in range(out.markup.num_points * deep)]
    after += [column for name in _REQUESTED if name in out.also for column in _REQUESTED[name]]
    table = csv.writer(stream)
    table.writerow([*before, *points, *after])

    def write(picture: Picture) -> None:
        shared = {"format_version": FORMAT_VERSION, "file": path_as_text(out.name_of(picture.path))}
        shared |= {"frame": picture.frame, "time": picture.time}
        rows = [
            (shared | {"face": n} | _cells(face, out), _point_cells(face, axes))
            for n, face in picture.numbered()
        ]
        for cells, values in rows or [(shared, [None] * len(points))]:
            table.writerow([*map(cells.get, before), *values, *map(cells.get, after)])

    yield write


def _cells(face: LabelledFace, out: Output) -> dict[str, Any]:
    cells: dict[str, Any] = {
        key: f"'{value}" if key != "yaw" and (is_formula(value) or value[0] == "'") else value
        for key, value in out.notes(face).items()
    }
    if out.predicting and face.details:
        details, closed = face.details, face.details.get("eyes_closed")
        cells = {"markup": face.markup.name, **cells, **details, **(details.get("pose") or {})}
        cells |= {f"{k}_eye_opening": v for k, v in (details.get("eye_opening") or {}).items()}
        cells["eyes_closed"] = None if closed is None else int(closed)
        for name in out.also:
            value: Any = details.get(name)
            values = value.values() if isinstance(value, dict) else np.ravel(value).tolist()
            cells |= zip(_REQUESTED[name], values, strict=False)
    if face.depth is not None:
        cells |= {f"depth_{index}": value for index, value in enumerate(numbers(face.depth))}
    return cells | dict(zip(SIDES, face.box or (), strict=False))


def _point_cells(face: LabelledFace, axes: Sequence[str]) -> list[Any]:
    x, y = numbers(face.points.T)
    scores = [None] * len(x) if face.scores is None else numbers(face.scores)
    columns = {"x": x, "y": y, "visible": face.visible.astype(int).tolist(), "score": scores}
    points = zip(*map(columns.__getitem__, axes), strict=True)
    return [cell if point[0] == point[0] else None for point in points for cell in point]


def _recognise(path: Path) -> bool:
    try:
        if path.stat().st_size > MAX_LIST_BYTES:
            return _has_x_heading(path)
        open_table(path)
    except (NoPointsError, OSError):
        return False
    except UnicodeError:
        return _has_x_heading(path)
    except ValueError:  # It has points, and reading it will say what is wrong with them.
        pass
    return True


def _has_x_heading(path: Path) -> bool:
    """For a table that cannot be read, whether it is meant as labels."""
    return bool(re.search(r"(?<![a-z])x(?![a-z])", head(path)[:4096].replace("\0", ""), re.I))


# Excel reads a CSV file as UTF-8 only if it starts with the byte-order mark.
register(
    Format("csv", 30, _recognise, read_table, file_writer(_write, "utf-8-sig"), (".csv", ".tsv"))
)
