"""Make faces of the named shapes that a labelling tool saves, in whatever order they were drawn."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mmdvln.labels.face import PointNames
from mmdvln.labels.point_order import by_name, numbers_of
from mmdvln.labels.pts import Pts, make_pts
from mmdvln.markups.markup import MAX_POINTS

_FEW_FACES = 3


class Shape(NamedTuple):
    """One or more points under a name.

    Attributes:
        xy: NaN where a point has no position.
        group: What ties a face's shapes together, if anything.
    """

    name: str
    xy: Sequence[Sequence[float]] | np.ndarray
    covered: bool = False
    group: Hashable = None


def in_order(names: Iterable[str], others_sorted: bool = False) -> list[str]:
    """Each name once: by number if only that differs, and else sorted or as they first come."""
    unique = list(dict.fromkeys(names))
    if len(unique) > MAX_POINTS:
        raise ValueError(f"it names {len(unique)} points; a face has at most {MAX_POINTS}")
    if numbers_of(unique):
        return by_name(unique)
    return sorted(unique) if others_sorted else unique


class PointOrder:
    """The order of one file's points, from all its faces. The set's order follows from its files'.

    Args:
        declared: The names in the order that the tool lists them, if it does.
        complete: Whether those are all the points, even any that no face has.
        listed: Whether the shapes' own order is meant, as that of a table's rows is.
    """

    def __init__(
        self,
        faces: Sequence[Sequence[Shape]],
        declared: Sequence[str] = (),
        complete: bool = False,
        listed: bool = False,
    ) -> None:
        self.names = list(declared) if complete else _usual(faces, declared)
        listed = listed or not set(declared).isdisjoint(self.names)
        self._naming = None if complete else PointNames(tuple(self.names), listed)
        if not (listed or any(map(_is_named, faces))):  # lists of points, one for each part
            self.names = by_name(self.names)
        self._ranks = {name: rank for rank, name in enumerate(self.names)}

    def naming(self, shapes: Sequence[Shape]) -> PointNames | None:
        """The names of the points that a face is given, if each has its own."""
        return self._naming if _is_named(shapes) else None

    def __call__(self, shapes: Sequence[Shape]) -> Pts:
        """A face's labels. A named point that it lacks has no position."""
        names = Counter(shape.name for shape in shapes)
        if len(names) > 1 and (repeated := [name for name, count in names.items() if count > 1]):
            raise ValueError(
                f"it has {repeated[0]!r} more than once; give each face's points a group of their "
                "own or a rectangle around them, and each point its own name"
            )
        if _is_named(shapes):
            if unknown := [name for name in names if name not in self._ranks]:
                raise ValueError(
                    f"no other face has its point {unknown[0]!r}; is that misspelt, or stray?"
                )
            shapes = [
                *shapes,
                *(Shape(n, [(np.nan, np.nan)]) for n in self.names if n not in names),
            ]
        ordered = sorted(shapes, key=lambda shape: self._ranks.get(shape.name, len(self._ranks)))
        try:
            xy = np.array([(x, y) for shape in ordered for x, y in shape.xy], np.float64)
        except (TypeError, ValueError):
            raise ValueError("a point should be two numbers, x and y") from None
        visible = np.array([not shape.covered for shape in ordered for _ in shape.xy], bool)
        return make_pts(xy.reshape(-1, 2), origin=0, visible=visible)


def _is_named(shapes: Sequence[Shape]) -> bool:
    """Whether each shape is one point, with a name of its own."""
    single = all(len(shape.xy) == 1 for shape in shapes)
    return single and len({shape.name for shape in shapes}) == len(shapes)


def _usual(faces: Sequence[Sequence[Shape]], declared: Sequence[str]) -> list[str]:
    """The points' names. One that a single face has may be a stray, unless the faces are few."""
    named = list(filter(_is_named, faces)) or faces
    fullest = [shape.name for shape in max(named, key=len, default=())]
    counts = Counter(shape.name for face in named for shape in face)
    repeated = [name for name, count in counts.items() if count > 1]
    if numbers_of(list(counts)):
        return in_order(counts)
    names = in_order([*filter(counts.__contains__, declared), *fullest, *repeated])
    return in_order(name for name in names if counts[name] > 1 or len(named) < _FEW_FACES)
