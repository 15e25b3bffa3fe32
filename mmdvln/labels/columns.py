"""What each column of someone's table of landmarks is for. What could be two things is refused."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PureWindowsPath

from mmdvln.files.folders import suffix_of
from mmdvln.labels.face import NOTES
from mmdvln.media import IMAGE_SUFFIXES

SIDES = ("left", "top", "right", "bottom")

_AXIS = re.compile(r"(?<![a-z])(x|y|v|vis|visible|visibility|score)(?![a-z])")
_NO_LANDMARK = re.compile(
    r"b?box|bounding|rect|^(gaze|pose|rotation|translation)(_|$)"
    r"|^(face|face_center|crop|min|max|center|centre|scale|offset|size)$"
)
_PLAIN_NUMBERING = re.compile(r"(p|pt|point|part|landmarks?|lm|lmk|kp|kpt|keypoints?)?_?#")
_FILE = re.compile(r"(file|image|img|photo|picture|path)(_?(name|path|file|id))?|name(_id)?|id")
_POINT = (
    *("point", "point_id", "point_name", "landmark", "landmark_id", "landmark_name"),
    *("keypoint", "keypoint_id", "part", "label", "name", "index", "idx", "id"),
)


@dataclass
class Columns:
    """Column numbers.

    Attributes:
        headings: As the table has them, and ``names`` in lower case with underscores.
        flags: Each point's visibility, or ``None``. ``scores`` is for all the points, or none.
        point: In a table with a row for each point, the column that says which.
        points: Each point's name: its heading without the axis.
    """

    headings: Sequence[str]
    names: list[str]
    xs: list[int]
    ys: list[int]
    flags: list[int | None]
    scores: list[int]
    box: list[int]
    points: list[str]
    image: int = 0
    point: int | None = None

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that the table has."""
        return next((self.names.index(name) for name in names if name in self.names), None)

    @cached_property
    def depths(self) -> list[int]:
        """``depth_0`` and on, if every point has one."""
        places = {name: column for column, name in enumerate(self.names)}
        wanted = [f"depth_{index}" for index in range(len(self.xs))]
        return [places[name] for name in wanted] if places.keys() >= set(wanted) else []

    def find_image(self, rows: Sequence[Sequence[str]]) -> None:
        """Tell the images' column by its cells, or else by its heading, and then the points'."""
        by_cells = {i for row in rows for i, cell in enumerate(row) if is_image_name(cell)}
        headed = [i for i, name in enumerate(self.names) if _FILE.fullmatch(name)]
        found = sorted(by_cells & set(headed) or by_cells)
        cells = {i: [row[i] for row in rows if i < len(row)] for i in found}
        # A file's name beside its path is one image, and a photo beside its mask is two.
        if len({tuple(PureWindowsPath(c).name for c in column) for column in cells.values()}) > 1:
            raise ValueError(f"the columns {self.listed(found)} each name images; keep one of them")
        if found:
            self.image = max(found, key=lambda i: len(cells[i][0]))
        elif headed:
            self.image = max(headed, key=lambda i: len(self.names[i]))
        else:
            raise ValueError("no column names the images; head one with `file`")
        if len(self.xs) == 1:
            candidates = (self.find(name) for name in _POINT)
            self.point = next((i for i in candidates if i not in (None, self.image)), None)

    def account(self) -> str:
        """What was taken for what."""
        face = self.find("face", "face_id") if self.point is not None else None
        roles: dict[str, Sequence[int | None]] = {
            "the image": [self.image],
            "which point": [self.point],
            "which face": [face],
            "the points": [i for pair in zip(self.xs, self.ys, strict=True) for i in pair],
            "their visibility": self.flags,
            "their scores": self.scores,
            "their depth": self.depths,
            "the box": self.box,
            "notes": [self.find(note) for note in NOTES],
        }
        taken = {role: [i for i in found if i is not None] for role, found in roles.items()}
        used = {i for found in taken.values() for i in found}
        rest = [i for i, name in enumerate(self.names) if name and i not in used]
        text = "; ".join(
            f"{self.listed(found)} for {role}" for role, found in taken.items() if found
        )
        return f"took {text}" + (f". Not used: {self.listed(rest)}" if rest else "")

    def listed(self, columns: Sequence[int]) -> str:
        """Some columns' headings, with the middle left out if they are many."""
        names = [self.headings[i][:30] if i < len(self.headings) else str(i + 1) for i in columns]
        return ", ".join(
            names if len(names) <= 10 else [*names[:4], f"... {names[-1]} ({len(names)} in all)"]
        )


def read_header(row: Sequence[str]) -> Columns | None:
    """Pair up headings such as ``x_0``, ``y0``, ``part_3_x`` or ``noseX``, if the row has any."""
    spaced = (re.sub(r"(?<=[a-z])(?=[XY]$)", "_", cell) for cell in _number_repeats(row))
    names = [re.sub(r"[\W_]+", "_", cell.lower()).strip("_") for cell in spaced]
    box = _box(names)
    axes: dict[str, dict[str, int]] = {"x": {}, "y": {}, "v": {}, "s": {}}
    for column, name in enumerate(names):
        if len(found := _AXIS.findall(name)) == 1 and column not in box:
            key = _AXIS.sub("", name).strip("_")
            if not _NO_LANDMARK.search(key) and axes[found[0][0]].setdefault(key, column) != column:
                raise ValueError(f"two columns are headed {row[column][:40]!r}")
    xs, ys = axes["x"], axes["y"]
    keys = [key for key in xs if key in ys]
    if not keys:
        return None
    # A bare `y` is more likely something to learn than half a point.
    if halves := [column for key, column in (xs | ys).items() if key and key not in keys]:
        raise ValueError(f"the column {row[halves[0]][:40]!r} has no x or y to go with it")
    keys = _in_point_order(keys, [row[xs[key]] for key in keys])
    scores = [axes["s"][key] for key in keys] if set(keys) <= set(axes["s"]) else []
    flags = [axes["v"].get(key) for key in keys]
    x_columns, y_columns = ([axis[key] for key in keys] for axis in (xs, ys))
    return Columns(row, names, x_columns, y_columns, flags, scores, box, keys)


def is_image_name(cell: str) -> bool:
    """Whether a cell ends like an image file's name."""
    return suffix_of(cell) in IMAGE_SUFFIXES


def _number_repeats(row: Sequence[str]) -> list[str]:
    """``x, y, x, y``, and pandas' ``x, y, x.1, y.1`` for it, as ``x_0, y_0, x_1, y_1``."""
    found = [re.fullmatch(rf"{_AXIS.pattern}(\.[0-9]+)?", cell.lower()) for cell in row]
    xs = [match for match in found if match and match[1] == "x"]
    if len(xs) < 2 or xs[0][2]:
        return list(row)
    seen = Counter[str]()
    numbered = []
    for cell, match in zip(row, found, strict=True):
        numbered.append(f"{match[1]}_{seen[match[1]]}" if match else cell)
        seen[match[1] if match else ""] += 1
    return numbered


def _box(names: Sequence[str]) -> list[int]:
    """A box's columns: two corners, or a corner and a size."""
    for sides in (SIDES, ("xmin", "ymin", "xmax", "ymax"), ("x_min", "y_min", "x_max", "y_max")):
        if set(sides) <= set(names):
            return [names.index(side) for side in sides]
    xs = [name for name in names if _AXIS.findall(name) == ["x"]]
    styles = Counter(re.sub(r"\d+", "#", name) for name in xs)
    # A lone x and y with a size are a box too, unless a column may say which point they are.
    others = len(xs) > 1 or set(_POINT).isdisjoint(names)
    sizes = [size for size in (("w", "h"), ("width", "height")) if set(size) <= set(names)]
    # Headings such as x1 are a box only where they stand apart from the other points' headings.
    for gap in ("", "_"):
        for first, second in ("12", "01"):
            sides = f"x{gap}{first}", f"y{gap}{first}", f"x{gap}{second}", f"y{gap}{second}"
            if set(sides) <= set(names) and styles[f"x{gap}#"] == 2 < len(xs):
                return [names.index(side) for side in sides]
            if sizes and set(sides[:2]) <= set(names) and styles[f"x{gap}#"] == 1 and others:
                return [names.index(side) for side in (*sides[:2], *sizes[0])]
    if {"x", "y"} <= set(names) and others and (sizes or "w" in names):
        return [names.index(side) for side in ("x", "y", *(sizes[0] if sizes else "w"))]
    return []


def _in_point_order(keys: list[str], headings: Sequence[str]) -> list[str]:
    """Numbered points go by number, and named ones by column."""
    families = [re.sub(r"\d+", "#", key) for key in keys]
    if len(set(families)) == 1 and families[0].count("#") == 1:
        return sorted(keys, key=lambda key: int(re.sub(r"\D", "", key)[:9]))
    if len(keys) > 1 and ("" in keys or any(map(_PLAIN_NUMBERING.fullmatch, families))):
        rarest = min(families, key=Counter(families).__getitem__)
        stray = families.index("" if "" in keys else rarest)
        raise ValueError(
            f"the column {headings[stray][:40]!r} is headed unlike the other points, and may be a "
            "landmark or not. Head it as they are, or with `box` if it is a box's, or remove it"
        )
    return keys
