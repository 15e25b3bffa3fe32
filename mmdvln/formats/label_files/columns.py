"""What the columns of someone's table of landmarks mean."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from mmdvln.formats.images import IMAGE_SUFFIXES

_AXIS = re.compile(r"(?<![a-z])(x|y|v|vis|visible|visibility)(?![a-z])")
_BOXES = re.compile(r"b?box|bounding|rect|^face$|^crop$|^(min|max)$")
_FILE = re.compile(r"(file|image|img|photo|picture|path)(_?(name|path|file|id))?|name|id")


class Columns(NamedTuple):
    """Column numbers. ``flags`` has ``None`` for a point without one."""

    names: list[str]
    xs: list[int]
    ys: list[int]
    flags: list[int | None]

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that the table has."""
        return next((self.names.index(name) for name in names if name in self.names), None)

    def image(self, rows: Sequence[Sequence[str]]) -> int:
        """The column of the images' names, told by its cells, or else by its heading."""
        cells = (i for row in rows for i, cell in enumerate(row) if is_image_name(cell))
        headings = (i for i, name in enumerate(self.names) if _FILE.fullmatch(name))
        found = next(cells, max(headings, key=lambda i: len(self.names[i]), default=None))
        if found is None:
            raise ValueError("no column names the images; head one with `file`")
        return found


def read_header(row: Sequence[str]) -> Columns | None:
    """Pair up headings such as ``x_0``, ``y0``, ``part_3_x`` or ``noseX``, if the row has any."""
    spaced = (re.sub(r"(?<=[a-z])(?=[XY]$)", "_", cell.strip()) for cell in row)
    names = [re.sub(r"[\W_]+", "_", cell.lower()).strip("_") for cell in spaced]
    axes: dict[str, dict[str, int]] = {"x": {}, "y": {}, "v": {}}
    for column, name in enumerate(names):
        if len(found := _AXIS.findall(name)) == 1:
            key = _AXIS.sub("", name).strip("_")
            if not _BOXES.search(key) and axes[found[0][0]].setdefault(key, column) != column:
                raise ValueError(f"two columns are headed {row[column].strip()[:40]!r}")
    keys = [key for key in axes["x"] if key in axes["y"]]
    if not keys:
        return None
    # Among x_0 to x_67, a lone pair such as gaze_x and gaze_y is no landmark.
    family, count = Counter(re.sub(r"\d+", "#", key) for key in keys).most_common(1)[0]
    if family.count("#") == 1 and count > max(len(keys) * 0.75, len(keys) - 4):
        keys = [key for key in keys if re.sub(r"\d+", "#", key) == family]
        keys.sort(key=lambda key: int(re.sub(r"\D", "", key)[:9]))
    elif len(keys) > 1:
        keys = [key for key in keys if key]  # A bare x and y belong to a box.
    xs, ys = ([axes[axis][key] for key in keys] for axis in "xy")
    return Columns(names, xs, ys, [axes["v"].get(key) for key in keys])


def is_image_name(cell: str) -> bool:
    """Whether a cell ends like an image file's name."""
    return cell[cell.rfind(".") :].strip().lower() in IMAGE_SUFFIXES
