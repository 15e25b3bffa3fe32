"""The faces of a set whose expression or pose is rare."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from mmdvln.markups import Markup

_PARTS = ("left_eye", "right_eye", "left_brow", "right_brow", "nose", "outer_lips", "inner_lips")
_LOOKS = (
    *("wide_eyes", "shut_eyes", "open_mouth", "narrow_mouth"),
    *("raised_brows", "turned", "lowered", "raised"),
)


@np.errstate(invalid="ignore")
def are_extreme(
    shapes: np.ndarray, markup: Markup, shares: float | Mapping[str, float]
) -> np.ndarray:
    """Which of (N, K, 2) shapes are in the top share of at least one look.

    A shape has no look that needs one of its missing points.

    Args:
        shares: One for every look, or one for each look that is named.
    """
    if missing := [name for name in _PARTS if name not in markup.parts]:
        raise ValueError(f"extremes needs the parts {missing}, which {markup} does not name")
    if not isinstance(shares, Mapping):
        shares = dict.fromkeys(_LOOKS, shares)
    if not shares or set(shares) - set(_LOOKS):
        raise ValueError(f"extremes names some of {list(_LOOKS)}; got {list(shares)}")
    if wrong := [share for share in shares.values() if not 0 < share < 1]:
        raise ValueError(f"extremes is a share between 0 and 1; got {wrong[0]}")
    plane = shapes @ (1, 1j)
    left, right = (plane[:, markup.parts[name]].mean(axis=1) for name in _PARTS[:2])
    eyes, mouth = (left + right) / 2, plane[:, markup.parts["outer_lips"]].mean(axis=1)
    # The eyes' middle is then at 0, and the mouth at i.
    upright = (plane - eyes[:, None]) * (1j / (mouth - eyes))[:, None]
    *lids, left_brow, right_brow, nose, lips, gap = (upright[:, markup.parts[n]] for n in _PARTS)
    opening = sum(_height(eye) for eye in lids) / sum(np.ptp(eye.real, axis=1) for eye in lids)
    span = abs((left - right) / (mouth - eyes))
    measures = (
        *(opening, -opening, _height(gap), -np.ptp(lips.real, axis=1) / span),
        -(left_brow.imag.mean(axis=1) + right_brow.imag.mean(axis=1)),
        *(abs(nose.real.mean(axis=1)), nose.imag.max(axis=1), -nose.imag.max(axis=1)),
    )
    looks = dict(zip(_LOOKS, measures, strict=True))
    tops = [looks[name] > np.nanquantile(looks[name], 1 - share) for name, share in shares.items()]
    return np.any(tops, axis=0)


def _height(outline: np.ndarray) -> np.ndarray:
    """Each closed outline's spread across its own longest axis."""
    centred = outline - outline.mean(axis=1, keepdims=True)
    return np.sqrt(
        np.maximum(np.square(abs(centred)).mean(axis=1) - abs(np.square(centred).mean(axis=1)), 0)
    )
