"""How sharp and how well lit the face in a crop is."""

from __future__ import annotations

import cv2
import numpy as np

_SIDE, _INNER = 64, 2 / 3  # The face without its outline, at the size that it has in a 96 px crop.
_FINE, _COARSE = 0.6, 2.0  # Two Gaussians' sigmas.
_SHARP = 1.9  # The ratio of fine slopes to coarse ones at which sharpness is 0.75.
_LIT = 12.0  # The standard deviation of the levels at which the light is 0.7.
_SECOND_DIFFERENCE = np.array([1, -2, 1], np.float32)


def clarity_of(crop: np.ndarray) -> float:
    """From 0 to 1, for a BGR crop. Blur counts in its worst direction, and noise is no detail."""
    height, width = crop.shape[:2]
    top, left = (round((side - min(height, width) * _INNER) / 2) for side in (height, width))
    grey = cv2.cvtColor(crop[top : height - top, left : width - left], cv2.COLOR_BGR2GRAY)
    grey = cv2.resize(grey.astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    # Immerkær's filter passes noise, six times as strong, and hardly any of the picture.
    residue = cv2.sepFilter2D(grey, -1, _SECOND_DIFFERENCE, _SECOND_DIFFERENCE)
    noise = (np.median(np.abs(residue)) / 0.6745 / 6) ** 2
    impulse = np.pad([[np.float32(1)]], _SIDE // 2)[:-1, :-1]
    fine, coarse = (_slopes(grey, sigma) for sigma in (_FINE, _COARSE))
    fine -= noise * _slopes(impulse, _FINE) * impulse.size
    excess = max(np.sqrt(np.maximum(fine, 0) / (coarse + 1e-6)).min() - 1, 0)
    sharpness = 1 - 0.25 ** (excess / (_SHARP - 1))
    spread = float(cv2.GaussianBlur(grey, (0, 0), _COARSE).std())
    return float(sharpness * spread / np.hypot(spread, _LIT))


def _slopes(image: np.ndarray, sigma: float) -> np.ndarray:
    """The mean square of the step to the next pixel, across, down and along both diagonals."""
    smooth = cv2.GaussianBlur(image, (0, 0), sigma)
    own, right, below, beyond = smooth[:-1, :-1], smooth[:-1, 1:], smooth[1:, :-1], smooth[1:, 1:]
    pairs = (own, right), (own, below), (own, beyond), (right, below)
    return np.array([np.square(first - second).mean() for first, second in pairs])
