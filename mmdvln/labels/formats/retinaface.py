"""RetinaFace's ``label.txt``: five points for WIDER FACE's faces, under each image's name."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mmdvln.files.folders import under
from mmdvln.files.reading import read_text
from mmdvln.labels.face import Broken, Found, corners, read_face
from mmdvln.labels.pts import Pts, are_numbers, make_pts, split_numbers
from mmdvln.labels.registry import Format, Request, head, register
from mmdvln.labels.splits import split_named

_BOX = 4
_WITH_POINTS = (19, 20)  # a box, five times x, y and a flag, and perhaps a measure of blur
# SCRFD's labelv2.txt has the image's size after its name, and two corners for a box.
_HEADING = re.compile(r"#\s*(.*?)(\s+\d+\s+\d+)?")


def _recognise(path: Path) -> bool:
    start = head(path)
    rows = map(split_numbers, start.splitlines()) if start.lstrip().startswith("#") else ()
    return any(len(row) in _WITH_POINTS and are_numbers(row, len(row)) for row in rows)


def _image_folders(path: Path) -> Iterator[Path]:
    yield path.parent
    part = split_named(path.absolute().parent.name) or "train"
    for top in (path.parent, path.parent / "..", path.parent / "../.."):
        yield under(top, f"WIDER_{part}/images")


def _load(name: str, values: np.ndarray) -> tuple[str, Pts]:
    xy, flags = values[:, :2], values[:, 2]  # -1 is unlabelled, 0 visible, and any other covered.
    return name, make_pts(np.where(flags[:, None] < 0, np.nan, xy), origin=0, visible=flags == 0)


def _read(request: Request) -> Iterator[Found]:
    name, has_corners = "", False
    for number, line in enumerate(read_text(request.path).splitlines(), 1):
        if heading := _HEADING.fullmatch(line.strip()):
            name, has_corners = heading[1], bool(heading[2])
            continue
        row, place = split_numbers(line), f"line {number}"
        if len(row) not in (0, _BOX, _BOX + 1, *_WITH_POINTS) or not are_numbers(row, len(row)):
            yield Broken(place, "should be a box, then x, y and a flag for each of five points")
        elif len(row) in _WITH_POINTS:
            x, y, right, bottom, *rest = map(float, row)
            box = corners(x, y, *((right, bottom) if has_corners else (x + right, y + bottom)))
            values = np.reshape(rest[:15], (5, 3))
            if (values[:, 2] >= 0).any():  # Half of the faces are too small to have points.
                yield read_face(place, _load, name, values, box=box, markup="mtfl5")


register(
    Format("retinaface", 45, _recognise, _read, suffixes=(".txt",), image_folders=_image_folders)
)
