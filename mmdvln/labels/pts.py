"""The ``.pts`` label file: iBUG's text form, MERL-RAV's signs and SCUT's binary form."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mmdvln.files.reading import MAX_LABEL_BYTES, decode, read_bytes
from mmdvln.files.writing import write_whole
from mmdvln.labels.signs import in_merl_rav, past_the_corner, shows_signs
from mmdvln.markups.markup import MAX_POINTS

MAX_COORDINATE = 1e6

_HEADER = re.compile(
    r"\s*version\s*:\s*1\s+(signed|unsigned)(?:, covered:((?: \d{1,9})+))?", re.IGNORECASE
)
# Earlier releases negated covered points under a plain header, in exactly this layout.
_AS_RELEASED = re.compile(
    r"\s*version: 1\s+n_points: \d+\s+\{\s+(?:-?\d+\.\d{3} -?\d+\.\d{3}\s+)+\}\s+"
)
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

    ``-1 -1`` or ``0 0`` is a point with no position. Any other negative pair is a position past
    the image's corner, or in MERL-RAV's convention a covered point, at their absolute values.

    Args:
        signed: Whether the file follows MERL-RAV's convention, if its header does not say. By
            default it does only if its folder, its layout or its points show that.

    Raises:
        ValueError: The file is missing or malformed. The message names it.
    """
    try:
        return load_pts(Path(path), signed)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def load_pts(path: Path, signed: bool | None, set_has_signs: Callable[[], bool] = bool) -> Pts:
    """As :func:`read_pts`, but it is for the caller to name the file in an error.

    Args:
        set_has_signs: Asked only if the file itself leaves its signs in doubt.
    """
    xy, text = _parse(read_bytes(path, MAX_LABEL_BYTES))
    covered = (xy < 0).all(axis=1)
    header = _HEADER.match(text)
    if header:
        signed = header[1].lower() == "signed"
    if signed is not None or not covered.any():
        covered &= bool(signed)
    elif _AS_RELEASED.fullmatch(text) or in_merl_rav(path) or shows_signs(xy) or set_has_signs():
        covered[covered] = ~past_the_corner(xy)
    else:
        covered[:] = False
    xy[covered] *= -1
    listed = list(map(int, header[2].split())) if header and header[2] else []
    if listed and max(listed) >= len(xy):
        raise ValueError(f"its header says that point {max(listed)} is covered, of {len(xy)}")
    covered[listed] = True
    return make_pts(xy, origin=1, visible=~covered)


def proves_signs(path: Path) -> bool:
    """Whether a file shows that its set follows MERL-RAV's convention."""
    with suppress(ValueError):
        xy, text = _parse(read_bytes(path, MAX_LABEL_BYTES))
        return not _HEADER.match(text) and shows_signs(xy)
    return False


def write_pts(path: str | Path, points: ArrayLike, visible: ArrayLike | None = None) -> None:
    """Write 0-based ``points``, and which are ``visible``, to a 1-based ``.pts`` file at ``path``.

    It keeps a thousandth of a pixel. NaN and covered points follow MERL-RAV's convention. If that
    would change a point left of or above the image, the header lists the covered points instead.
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
    covered = ~seen & np.isfinite(xy).all(axis=1)
    header = "version: 1"
    if (xy < 0).all(axis=1).any() or (xy[covered] <= 0).any():
        header += " unsigned"
        if covered.any():
            header += f", covered: {' '.join(map(str, np.flatnonzero(covered)))}"
    elif covered.any():
        header += " signed"
        xy[covered] *= -1
    xy[is_placeholder(xy)] -= 0.001  # A real position must not read as "no position".
    xy[np.isnan(xy).any(axis=1)] = -1
    rows = "".join(f"{x:.3f} {y:.3f}\n" for x, y in xy.tolist())
    return f"{header}\nn_points: {len(xy)}\n{{\n{rows}}}\n".encode()


def _parse(content: bytes) -> tuple[np.ndarray, str]:
    """A file's pairs as written, NaN for those with no position, and its text if it has any."""
    # Text starts with four printable bytes, which make a number far above any point count.
    count = int.from_bytes(content[:4], "little")
    if len(content) >= 4 and count <= MAX_POINTS:
        if len(content) != 4 + 8 * count:
            raise ValueError(
                f"{len(content)} bytes, but {count} binary points take {4 + 8 * count}"
            )
        xy, text = np.frombuffer(content, "<f4", offset=4).reshape(-1, 2), ""
    else:
        text = decode(content)
        xy = _parse_text(text)
    check_points(xy)
    return np.where(is_placeholder(xy)[:, None], np.nan, xy), text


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


def split_numbers(line: str) -> list[str]:
    """A line's words, between spaces, commas or semicolons."""
    return line.translate(_SEPARATORS).split()


def is_placeholder(xy: np.ndarray) -> np.ndarray:
    """Which points are ``0, 0`` or ``-1, -1``, as other tools write those that have no position."""
    return (xy[:, 0] == xy[:, 1]) & ((xy[:, 0] == 0) | (xy[:, 0] == -1))


def are_numbers(words: Sequence[str], count: int) -> bool:
    """Tell whether these are exactly ``count`` numbers."""
    try:
        return len([float(word) for word in words]) == count
    except ValueError:
        return False


def check_points(xy: np.ndarray) -> None:
    """Refuse a number of points, or a coordinate, that is past the limits."""
    if not 1 <= len(xy) <= MAX_POINTS:
        raise ValueError(f"holds {len(xy)} points; a face has 1 to {MAX_POINTS}")
    if (np.abs(xy) > MAX_COORDINATE).any():
        raise ValueError(f"a coordinate is infinite or beyond {MAX_COORDINATE:.0f}")


def make_pts(xy: np.ndarray, *, origin: int, visible: np.ndarray | bool = True) -> Pts:
    """Check ``(K, 2)`` coordinates whose first pixel is ``origin``, and make them 0-based."""
    check_points(xy)
    placed = ~np.isnan(xy).any(axis=1)
    return Pts(np.where(placed[:, None], xy - origin, np.nan).astype(np.float32), placed & visible)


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
