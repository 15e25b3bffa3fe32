"""Gather the points that were drawn on an image into objects, and tell the faces among those."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from mmdvln.labels.face import Corners
from mmdvln.labels.kinds import names_a_face, names_a_part, report_others
from mmdvln.labels.point_order import numbers_of
from mmdvln.labels.shapes import Shape

_MARGIN = 0.25  # A chin or an ear may be this far outside its face's rectangle, over its size.


class Frame(NamedTuple):
    """A rectangle, or the box around a polygon, that may belong to an object's points."""

    label: str
    box: Corners | None
    group: Hashable = None
    polygon: bool = False

    def holds(self, x: float, y: float, margin: float = 0) -> bool:
        """Whether a point is in the box, grown on each side by a share of its size."""
        x0, y0, x1, y1 = self.box or (math.nan,) * 4
        return all(
            abs(value - (start + end) / 2) <= (0.5 + margin) * abs(end - start)
            for value, start, end in ((x, x0, x1), (y, y0, y1))
        )

    def encloses(self, other: Frame) -> bool:
        """Whether all of another frame is in this one, or nearly."""
        x0, y0, x1, y1 = other.box or (math.nan,) * 4
        return self.holds(x0, y0, 0.05) and self.holds(x1, y1, 0.05)


class Drawn(NamedTuple):
    """One object.

    Attributes:
        kind: The label of its points, if they share one, or else that of its frame.
        owner: Whatever its reader needs to know of where it is.
    """

    shapes: list[Shape]
    kind: str = ""
    box: Corners | None = None
    owner: Any = None

    @property
    def size(self) -> int:
        """Its number of points."""
        return sum(len(shape.xy) for shape in self.shapes)


def group_marks(marks: Sequence[Shape | Frame], owner: Any = None) -> list[Drawn]:
    """One image's objects, from its marks in the order of drawing: by group, or else by frame."""
    groups: dict[Hashable, list[Shape]] = {}
    for mark in marks:
        if isinstance(mark, Shape):
            groups.setdefault(mark.group, []).append(mark)
    frames = [m for m in marks if isinstance(m, Frame) and m.box and not names_a_part(m.label)]
    own = {frame.group: frame for frame in sorted(frames, key=lambda f: names_a_face(f.label))}
    free = {id(frame) for frame in frames if frame.group is None or frame.group not in groups}
    objects = []
    for group, shapes in groups.items():
        framed: list[tuple[list[Shape], Frame | None]] = [(shapes, own.get(group))]
        if group is None:
            loose = (m for m in marks if id(m) in free or isinstance(m, Shape) and m.group is None)
            framed = _by_frame(list(loose))
        for together, frame in framed:
            for apart in _separate_lists(together):
                names = {shape.name for shape in apart}
                one = Drawn(
                    apart, frame.label if frame else "", frame.box if frame else None, owner
                )
                shared = len(names) == 1 and one.size > 1
                named = shared and (names_a_face(*names) or not names_a_face(one.kind))
                objects.append(one._replace(kind=names.pop()) if named else one)
    return objects


def looks_like_a_face(one: Drawn) -> bool:
    """Whether an object of several points is named as a face, or they as the parts of one."""
    named = names_a_face(one.kind) or any(names_a_part(shape.name) for shape in one.shapes)
    return one.size > 1 and named


def faces_among(path: Path, objects: Sequence[Drawn]) -> list[Drawn]:
    """The objects that look like faces or share their points' names, or else all that are alike.

    Raises:
        ValueError: They are of several kinds, and none looks like a face.
    """
    sure = [one for one in objects if one.size > 1 and names_a_face(one.kind)]
    kinds_tell = bool(sure)
    sure = sure or list(filter(looks_like_a_face, objects))
    unsure = not sure
    sure = sure or sorted(objects, key=lambda one: one.size)[-1:]
    names = {name for one in sure for name in _names(one)}
    several_points = any(one.size > 1 for one in sure)

    def is_face(one: Drawn) -> bool:
        own = [shape.name for shape in one.shapes]
        if kinds_tell and one.kind and not names_a_face(one.kind):
            return _names(one) <= names and not numbers_of(own) and len(set(own)) > 1
        if one.size == 1 and several_points and not one.kind:  # a stray, or a face just begun
            return _names(one) <= names and not names_a_face(own[0])
        return names_a_face(one.kind) or not names.isdisjoint(_names(one))

    others = [one for one in objects if not is_face(one)]
    if unsure and (rival := next((one for one in others if one.size > 1), None)):
        first, second = (one.shapes[0].name[:40] for one in (sure[0], rival))
        raise ValueError(
            f"it has objects with the point {first!r} and others with {second!r}, and which are "
            "the faces is not clear; label those, or rectangles around them, as `face`"
        )
    if others:
        report_others(path, [one.kind or one.shapes[0].name for one in others])
    return list(filter(is_face, objects))


def _names(one: Drawn) -> set[str]:
    """Its points' names, with all numbers alike."""
    return {re.sub(r"\d+", "#", shape.name) for shape in one.shapes}


def _separate_lists(shapes: list[Shape]) -> Iterator[list[Shape]]:
    """A list of points is a whole object unless it is a part, and a single point by it is stray.

    So are single points that are all called ``face``.
    """
    lists = [shape for shape in shapes if len(shape.xy) > 1]
    labels, counts = {shape.name for shape in lists}, Counter(shape.name for shape in shapes)
    whole = len(labels) == 1 or any(map(names_a_face, labels))
    if lists and (len(counts) == 1 or (whole and not any(map(names_a_part, counts)))):
        yield from ([shape] for shape in lists)
    elif any(count > 1 and name.lower() == "face" for name, count in counts.items()):
        yield from ([shape for shape in shapes if shape.name == name] for name in counts)
    else:
        yield shapes


def _by_frame(marks: Sequence[Shape | Frame]) -> list[tuple[list[Shape], Frame | None]]:
    """Share out the shapes that have no group among the frames that have no shapes."""
    shapes = [mark for mark in marks if isinstance(mark, Shape)]
    frames = [mark for mark in marks if isinstance(mark, Frame)]
    faces = [frame for frame in frames if names_a_face(frame.label)]
    distinct = len({shape.name for shape in shapes}) == len(shapes)
    if not frames or (distinct and not faces):
        around = (f for f in frames if all(_holders(shape, [f]) != () for shape in shapes))
        return [(shapes, next(around, None))]
    if runs := _in_turns(marks):
        return runs
    frames = [frame for frame in frames if not frame.polygon] or frames
    # A whole person's rectangle would take the points that are just outside the face's.
    frames = [f for f in frames if f in faces or not any(f.encloses(face) for face in faces)]
    holders = [_holders(shape, frames) for shape in shapes]
    if len({*holders} - {None}) > 1 and any(len(found or ()) > 1 for found in holders):
        raise ValueError("a point is in two overlapping rectangles; group each face's points")
    held: dict[int | None, list[Shape]] = {}
    place = None
    for shape, found in zip(shapes, holders, strict=True):
        if found is not None:  # A point with no position goes with the one before.
            place = found[0] if found else None
        held.setdefault(place, []).append(shape)
    outside = [shape.name for shape in held.get(None, ())]
    if distinct and len(held) == 2 and (numbers_of(outside) or any(map(names_a_part, outside))):
        return [(shapes, None)]  # one face, and a rectangle that is too small for it
    return [(own, None if place is None else frames[place]) for place, own in held.items()]


def _in_turns(marks: Sequence[Shape | Frame]) -> list[tuple[list[Shape], Frame | None]]:
    """The objects, if each was drawn in one go, and its frame just before or after its points."""
    runs: list[list[Any]] = [list(run) for _, run in groupby(marks, type)]
    if len(runs) % 2:
        return []
    objects: list[tuple[list[Shape], Frame | None]] = []
    for pair in zip(runs[::2], runs[1::2], strict=True):
        shapes, frames = pair if isinstance(pair[0][0], Shape) else pair[::-1]
        frame, *more = [frame for frame in frames if not frame.polygon] or frames
        if more or any(_holders(shape, [frame]) == () for shape in shapes):
            return []
        objects.append((shapes, frame))
    return objects


def _holders(shape: Shape, frames: Sequence[Frame]) -> tuple[int, ...] | None:
    """The frames that a shape is in, or else near, and faces' first. None if it has no position."""
    try:
        x, y = (sum(map(float, axis)) / len(axis) for axis in zip(*shape.xy, strict=True))
    except (TypeError, ValueError, OverflowError):  # It is reported with its face.
        return None
    if math.isnan(x + y):
        return None
    for margin in (0, _MARGIN):
        found = [index for index, frame in enumerate(frames) if frame.holds(x, y, margin)]
        if found:
            return tuple([index for index in found if names_a_face(frames[index].label)] or found)
    return ()
