"""The ``.pts`` label file: iBUG's text form, MERL-RAV's signs and SCUT's binary form."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mmdvln.files.reading import MAX_LABEL_BYTES, decode, read_bytes
from mmdvln.files.writing import write_whole
from mmdvln.markups.markup import MAX_POINTS

MAX_COORDINATE = 1e6

_SIGNED = b"version: 1 signed"
_SEPARATORS = str.maketrans(',;"', "   ")


class Pts(NamedTuple):
    """One face's labels.

    Attributes:
        points: ``(K, 2)`` float32, 0-based, NaN where a point has no position.
        visible: ``(K,)`` bool, false where a point is covered or has no position.
    """

    points: np.ndarray
    visible: np.ndarray


def read_pts(path: str | Path, *, signed: bool | None = None) -> Pts:
    """Read the 1-based ``.pts`` file at ``path``, text or binary, into 0-based points.

    ``-1 -1`` or ``0 0`` is a point with no position. In MERL-RAV's convention any other negative
    pair is a covered point, at their absolute values. One negative number is always a point
    outside the image.

    Args:
        signed: Whether the file follows MERL-RAV's convention. By default it does, except for
            a negative pair right next to the face's other points, beyond the image's corner.

    Raises:
        ValueError: The file is missing or malformed. The message names it.
    """
    try:
        return load_pts(Path(path), signed)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def load_pts(path: Path, signed: bool | None) -> Pts:
    """As :func:`read_pts`, but it is for the caller to name the file in an error."""
    return parse_pts(read_bytes(path, MAX_LABEL_BYTES), signed=signed)


def write_pts(path: str | Path, points: ArrayLike, visible: ArrayLike | None = None) -> None:
    """Write 0-based ``points``, and which are ``visible``, to a 1-based ``.pts`` file at ``path``.

    It keeps a thousandth of a pixel. NaN and covered points follow MERL-RAV's convention, which
    cannot mark a point left of or above the image as covered; that keeps its position only.
    """
    try:
        content = format_pts(points, visible)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    write_whole(path, content)


def format_pts(points: ArrayLike, visible: ArrayLike | None = None) -> bytes:
    """The content of the file that :func:`write_pts` writes."""
    xy = np.array(points, dtype=np.float64)
    if xy.ndim != 2 or xy.shape[1] != 2 or not 1 <= len(xy) <= MAX_POINTS:
        raise ValueError(f"points must be (K, 2), K from 1 to {MAX_POINTS}: {xy.shape}")
    if (np.abs(xy) > MAX_COORDINATE).any():
        raise ValueError(f"a coordinate is infinite or beyond {MAX_COORDINATE:.0f}")
    seen = np.ones(len(xy), bool) if visible is None else np.asarray(visible, dtype=bool)
    if seen.shape != (len(xy),):
        raise ValueError(f"visible must have the shape ({len(xy)},), not {seen.shape}")
    xy = (xy + 1).round(3)
    covered = ~seen & (xy > 0).all(axis=1)
    # Right at the image's corner a negative pair could be a position too, so the header must say.
    doubtful = covered.copy()
    doubtful[covered] = _continues_face(-xy[covered], xy[~(covered | (xy < 0).all(axis=1))])
    signed = doubtful.any() and not (xy < 0).all(axis=1).any()
    xy[covered if signed else covered & ~doubtful] *= -1
    xy[is_placeholder(xy)] -= 0.001  # A real position must not read as "no position".
    xy[np.isnan(xy).any(axis=1)] = -1
    rows = "".join(f"{x:.3f} {y:.3f}\n" for x, y in xy.tolist())
    header = _SIGNED if signed else b"version: 1"
    return header + f"\nn_points: {len(xy)}\n{{\n{rows}}}\n".encode()


def parse_pts(content: bytes, *, signed: bool | None = None) -> Pts:
    """Parse the content of a ``.pts`` file, as :func:`read_pts` describes."""
    # Text starts with four printable bytes, which make a number far above any point count.
    count = int.from_bytes(content[:4], "little")
    if len(content) >= 4 and count <= MAX_POINTS:
        if len(content) != 4 + 8 * count:
            raise ValueError(
                f"{len(content)} bytes, but {count} binary points take {4 + 8 * count}"
            )
        xy = np.frombuffer(content, "<f4", offset=4).reshape(-1, 2)
    else:
        xy = _parse_text(decode(content))

    if (xy > 0).all():
        return make_pts(xy, origin=1)
    xy = np.where(is_placeholder(xy)[:, None], np.nan, xy)
    covered = (xy < 0).all(axis=1) & (signed is not False)
    if signed is None and covered.any() and not content.startswith(_SIGNED):
        covered[covered] = ~_continues_face(xy[covered], xy[~covered])
    xy[covered] *= -1
    return make_pts(xy, origin=1, visible=~covered)


def parse_pairs(lines: Sequence[str], first_line: int = 1) -> np.ndarray:
    """Parse lines of ``x y``, ``x,y`` or ``x;y`` into ``(K, 2)``, skipping blank ones."""
    text = "\n".join(lines).translate(_SEPARATORS)
    if not text.strip():
        raise ValueError("holds no points")
    rows = text.split("\n")
    with suppress(ValueError):
        xy = np.loadtxt(rows, ndmin=2, comments=None)
        if xy.shape[1] == 2:
            return xy
    for index, row in enumerate(rows):
        if row.strip() and not are_numbers(row.split(), 2):
            raise ValueError(
                f"line {first_line + index} should be x and y, with a decimal point if any, "
                f"but is {lines[index].strip()[:60]!r}"
            )
    raise ValueError("numbers must be written in plain ASCII digits")


def is_placeholder(xy: np.ndarray) -> np.ndarray:
    """Which points are ``0, 0`` or ``-1, -1``, as other tools write those that have no position."""
    return (xy[:, 0] == xy[:, 1]) & ((xy[:, 0] == 0) | (xy[:, 0] == -1))


def are_numbers(words: Sequence[str], count: int) -> bool:
    """Tell whether these are exactly ``count`` numbers."""
    try:
        return len([float(word) for word in words]) == count
    except ValueError:
        return False


def make_pts(xy: np.ndarray, *, origin: int, visible: np.ndarray | bool = True) -> Pts:
    """Check ``(K, 2)`` coordinates whose first pixel is ``origin``, and make them 0-based."""
    if not 1 <= len(xy) <= MAX_POINTS:
        raise ValueError(f"holds {len(xy)} points; a face has 1 to {MAX_POINTS}")
    seen = np.full(len(xy), visible)
    if not np.abs(xy).max() <= MAX_COORDINATE:  # Also true when there is a NaN.
        if (np.abs(xy) > MAX_COORDINATE).any():
            raise ValueError(f"a coordinate is infinite or beyond {MAX_COORDINATE:.0f}")
        missing = np.isnan(xy).any(axis=1)
        xy = np.where(missing[:, None], np.nan, xy)
        seen[missing] = False
    return Pts((xy - origin).astype(np.float32), seen)


def _parse_text(text: str) -> np.ndarray:
    header, brace, rest = text.partition("{")
    if not brace:
        return parse_pairs(text.splitlines())
    body, brace, tail = rest.partition("}")
    if not brace:
        raise ValueError("the closing } is missing, so the file may be cut short")
    if tail.strip():
        raise ValueError("text follows the closing }; each face needs a file of its own")
    xy = parse_pairs(body.splitlines(), first_line=len(f"{header}{{".splitlines()))
    declared = re.search(r"n_points\s*:\s*(\d{1,9})", header, re.IGNORECASE)
    if declared and int(declared[1]) != len(xy):
        raise ValueError(f"n_points is {declared[1]}, but {len(xy)} points follow")
    return xy


def _continues_face(candidates: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Tell which candidates are within a tenth of the face's size of one of its other points."""
    others = others[np.isfinite(others).all(axis=1)]
    if not len(others):
        return np.zeros(len(candidates), bool)
    reach = 0.1 * np.hypot(*np.ptp(others, axis=0))
    return np.array([np.hypot(*(others - point).T).min() < reach for point in candidates])
