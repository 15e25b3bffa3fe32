"""Ultralytics' YOLO-pose: a text file for each image, in fractions of its size, and a data.yaml."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from mmdvln.files.folders import inside
from mmdvln.files.reading import MAX_LABEL_BYTES, DataError, read_lines
from mmdvln.labels.face import Broken, Found, corners, read_face
from mmdvln.labels.finder import ImageFinder
from mmdvln.labels.kinds import face_kinds
from mmdvln.labels.pts import MAX_COORDINATE, Pts, are_numbers, make_pts, split_numbers
from mmdvln.labels.registry import Format, Request, head, register
from mmdvln.labels.yolo_layout import descriptions, open_set, swapped, text_files
from mmdvln.labels.yolo_output import write_yolo
from mmdvln.media import image_header

_START = 5  # a class and a box come before the points
_FURTHEST = 3  # A fraction beyond this is a number of pixels.


def _recognise(path: Path) -> bool:
    if descriptions(path):
        return True
    rows = (split_numbers(head(file).strip().partition("\n")[0]) for file in text_files(path))
    return any(
        len(row) > _START + 1
        and row[0].isdecimal()
        and are_numbers(row, len(row))
        and all(0 <= float(side) <= 1 for side in row[1:_START])
        for row in islice(filter(None, islice(rows, 200)), 8)
    )


def _shape_of(path: Path, rows: Sequence[np.ndarray]) -> tuple[int, int]:
    """Without a data.yaml, only flags tell points from the corners of an outline."""
    values = max(rows, key=len)[_START:]
    flags = (row[_START + 2 :: 3] for row in rows)
    if len(values) % 3 or not (len(values) % 2 or all(np.isin(f, (0, 1, 2)).all() for f in flags)):
        raise DataError(
            f"{path} seems to be YOLO's, but its rows do not tell their number of points. Add a "
            "data.yaml with kpt_shape: [5, 2] for five points of x and y, or [5, 3] with flags."
        )
    return len(values) // 3, 3


def _rows(label: Path) -> Iterator[tuple[int, np.ndarray]]:
    for number, line in enumerate(read_lines(label, 16 * MAX_LABEL_BYTES), 1):
        if words := split_numbers(line):
            if len(words) < _START or not are_numbers(words, len(words)) or float(words[0]) % 1:
                raise ValueError(f"line {number} should be a class, a box and points, as numbers")
            if (abs(row := np.array(words, float)) > MAX_COORDINATE).any():
                raise ValueError(f"line {number} has a number that is infinite or far too large")
            yield number, row


def _read(request: Request) -> Iterator[Found]:
    about, labels = open_set(request.path)
    rows = []
    for label, split in labels.items():
        try:
            rows += [(label, number, row) for number, row in _rows(label) if len(row) > _START]
        except ValueError as error:
            yield Broken(str(label), str(error), split)
    if not rows:
        return
    count, width = about.shape or _shape_of(request.path, [row for *_, row in rows])
    kinds = [about.classes.get(int(row[0]), f"class {int(row[0])}") for *_, row in rows]
    try:
        wanted = face_kinds(request.path, dict.fromkeys(about.classes.values(), ()), kinds)
    except ValueError as error:
        raise DataError(f"{request.path}: {error}, under `names` in its data.yaml") from error
    rows = [row for row, kind in zip(rows, kinds, strict=True) if kind in wanted]
    # As in COCO, 1 is a covered point only in a set that has 2 for a visible one.
    uses_two = bool(about.ours) or any((row[_START + 2 :: 3] == 2).any() for *_, row in rows)
    top = request.path.parent if request.path.is_file() else request.path
    finder = ImageFinder()  # Even predictions need their images, for the size.

    @cache
    def image_of(label: Path) -> tuple[Path, np.ndarray]:
        folder = swapped(label.parent, "labels", "images")
        if request.images:
            within = [part for part in inside(label.parent, top).split("/") if part != "labels"]
            folder = request.images.joinpath(*within)
            folder = folder if folder.is_dir() else request.images
        image = finder.by_stem(folder, label.stem)
        return image, np.array(image_header(image).size)

    def load(label: Path, row: np.ndarray) -> tuple[Path, Pts]:
        xy, visible = _points(row[_START:], count, width, uses_two)
        image, size = image_of(label)
        return image, make_pts(xy * size, origin=0, visible=visible)

    for label, number, row in rows:
        fields = {"split": labels[label], "file": label, "markup": about.markup}
        fields["model_labelled"] = about.ours.get("model_labelled") is True
        with suppress(ValueError):
            if np.isnan(_points(row[_START:], count, width, uses_two)[0]).all():
                continue  # a box without points
            centre, half = row[1:3] * image_of(label)[1], row[3:5] * image_of(label)[1] / 2
            fields["box"] = corners(*centre - half, *centre + half)
        yield read_face(f"{label}, line {number}", load, label, row, **fields)


def _points(
    values: np.ndarray, count: int, width: int, uses_two: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A row's fractions, and which are visible. A model's rows have scores, and may end in one."""
    if len(values) - count * width not in (0, 1):
        raise ValueError(f"it has {len(values)} values after its box, not {count} times {width}")
    table = values[: count * width].reshape(count, width)
    xy = table[:, :2]
    flags = table[:, 2] if width == 3 else 2.0 * (xy >= 0).all(axis=1)
    placed = (flags > 0) & (xy.any(axis=1) | (width == 3) & (flags >= 1))
    if (abs(xy[placed]) > _FURTHEST).any():
        raise ValueError("its points must be fractions of the image's size, not pixels")
    return np.where(placed[:, None], xy, np.nan), flags >= (2 if uses_two else 0.5)


register(Format("yolo", 42, _recognise, _read, write_yolo))
