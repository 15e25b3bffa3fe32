"""Give a set's named points one order, whichever of its files they are in."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from mmdvln.labels.face import Found, LabelledFace, PointNames, markup_named
from mmdvln.markups import Markup
from mmdvln.markups.markup import MAX_POINTS

logger = logging.getLogger(__name__)

_SPLITS = ("train", "val", "test")
_SPARSEST = 4  # Numbers further apart than this on average are a selection, and leave no gaps.
_FACES_TO_COMPARE = 100


def numbers_of(names: Sequence[str]) -> list[int]:
    """Each name's number, if the names differ in nothing else. Otherwise none."""
    found = [match for name in names if (match := re.fullmatch(r"(\D*)([0-9]{1,9})(\D*)", name))]
    alike = len(found) == len(names) and len({(match[1], match[3]) for match in found}) == 1
    return [int(match[2]) for match in found] if alike else []


def by_name(names: Iterable[str]) -> list[str]:
    """In alphabetical order, but with ``jaw_2`` before ``jaw_10``."""
    return sorted(names, key=lambda name: (_padded(name.casefold()), name))


def is_complete(naming: PointNames) -> bool:
    """Whether a file declares its points by number, and without a gap."""
    numbers = numbers_of(naming.names)
    return (
        naming.declared
        and bool(numbers)
        and numbers == sorted(numbers)
        and (numbers[-1] - numbers[0] == len(numbers) - 1)
    )


def in_one_order(
    found: Sequence[Found], markup: Markup | None, others: Sequence[tuple[str, PointNames]] = ()
) -> list[Found]:
    """The faces, with each name at one index. A point that a file lacks has no position.

    Args:
        markup: The one that the set is said to be in.
        others: The splits and the names of those of the set's files that are not read.
    """
    named = [face for face in found if isinstance(face, LabelledFace) and face.naming]
    lists = [*dict.fromkeys((face.split, face.naming) for face in named if face.naming), *others]
    lists.sort(key=lambda pair: _SPLITS.index(pair[0]) if pair[0] in _SPLITS else 0)
    rows: dict[PointNames, tuple[list[int], PointNames]] = {}
    for family in _families(dict.fromkeys(naming for _, naming in lists)):
        order = _order(family, [face for face in named if face.naming in family], markup)
        places = {name: row for row, name in enumerate(map(_padded, order))}
        for naming in family:
            own = [places[_padded(name)] for name in naming.names]
            rows[naming] = own, PointNames(tuple(order))
        if not family[0].declared:
            logger.info("The points are, in order, %.300s", ", ".join(order))
    return [
        _reordered(face, *rows[face.naming])
        if isinstance(face, LabelledFace) and face.naming
        else face
        for face in found
    ]


def _padded(name: str) -> str:
    """``p7`` and ``p07`` are one point."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(9), name)


def _families(namings: Iterable[PointNames]) -> list[list[PointNames]]:
    """The lists that name the same points. Files that name them in other ways go by position."""
    families: list[list[PointNames]] = []
    for naming in namings:
        own = next((family for family in families if _related(family[0], naming)), None)
        if own:
            own.append(naming)
        else:
            families.append([naming])
    return families


def _related(one: PointNames, other: PointNames) -> bool:
    first, second = (set(map(_padded, naming.names)) for naming in (one, other))
    if not one.declared:
        return not first.isdisjoint(second)
    # Two complete lists that differ count from 0 and from 1, or are two markups.
    both_complete = is_complete(one) and is_complete(other)
    return not both_complete and 2 * len(first & second) >= max(len(first), len(second))


def _order(
    family: Sequence[PointNames], faces: Sequence[LabelledFace], markup: Markup | None
) -> list[str]:
    """By number; or else as the training file declares them; or else by name."""
    fullest_first = sorted(family, key=lambda naming: -len(naming.names))
    given = list({_padded(n): n for naming in fullest_first for n in naming.names}.values())
    numbered = bool(numbers_of(given))
    if numbered and all(list(naming.names) == by_name(naming.names) for naming in family):
        fits = markup is not None and markup.num_points == len(given)
        return by_name(given) if fits else _with_gaps(by_name(given))
    if family[0].declared:
        return given
    # A markup may have been made for the order of drawing, and its mirror pairs then show that.
    if markup and markup.flip and markup.num_points == len(given):
        drawn, sorted_ = (_asymmetry(faces, o, markup.flip) for o in (given, by_name(given)))
        if drawn + 1e-6 < sorted_ / 2:
            return given
    return by_name(given)


def _with_gaps(names: list[str]) -> list[str]:
    """Numbered names, and those that are missing between them."""
    numbers = numbers_of(names)
    span = range(numbers[0], numbers[-1] + 1)
    if len(span) > min(_SPARSEST * len(names), MAX_POINTS):
        return names
    known = dict(zip(numbers, names, strict=True))
    return [known.get(number) or re.sub(r"[0-9]+", str(number), names[0]) for number in span]


def _asymmetry(faces: Sequence[LabelledFace], order: Sequence[str], flip: Sequence[int]) -> float:
    """How unlike their mirror images the faces are with their points in this order: 0 to 1."""
    found = []
    for face in faces[:: len(faces) // _FACES_TO_COMPARE + 1]:
        names = map(_padded, face.naming.names if face.naming else ())
        places = dict(zip(names, face.points @ (1, 1j), strict=True))
        shape = np.array([places.get(_padded(name), np.nan) for name in order], complex)
        mirrored = shape[list(flip)].conj()
        known = np.isfinite(shape + mirrored)
        if known.sum() > 2 and (shape[known] != shape[known][0]).any():
            shape, mirrored = (one[known] - one[known].mean() for one in (shape, mirrored))
            found.append(1 - abs(np.vdot(shape, mirrored)) / np.vdot(shape, shape).real)
    return float(np.median(found)) if found else 0.0


def _reordered(face: LabelledFace, rows: list[int], naming: PointNames) -> LabelledFace:
    count = len(naming.names)
    if len(rows) == count and rows == sorted(rows):
        return replace(face, naming=naming)

    placed = np.isfinite(face.points[:, 0])

    def spread(values: np.ndarray, missing: float) -> np.ndarray:
        wider = np.full((count, *values.shape[1:]), missing, values.dtype)
        wider[np.array(rows)[placed]] = values[placed]
        return wider

    return replace(
        face,
        points=spread(face.points, np.nan),
        visible=spread(face.visible, False),
        scores=None if face.scores is None else spread(face.scores, 0),
        depth=None if face.depth is None else spread(face.depth, np.nan),
        markup=markup_named(None, count) if face.markup.anonymous else face.markup,
        naming=naming,
    )
