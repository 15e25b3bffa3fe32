"""Masks, dark glasses, hats and shade, painted on a face from its placement alone."""

from __future__ import annotations

import cmath
import math
import random

import cv2
import numpy as np

from mmdvln.geometry import Placement

_SHIFT = 4  # OpenCV draws between pixels from coordinates with this many fractional bits.
# Outlines are x + iy from the placement's centre, in units of its side.
_HALF_MASK = np.array([-0.22j, 0.14 - 0.16j, 0.47 - 0.1j, 0.42 + 0.26j, 0.22 + 0.48j, 0.55j])
_MASK = np.concatenate([_HALF_MASK, -_HALF_MASK[-2:0:-1].conj()])
_CIRCLE = np.exp(2j * np.pi * np.arange(12) / 12)
_CLOTHS = ((235, 205, 160), (235, 235, 235), (30, 30, 30), (190, 200, 130))


def wear_mask(image: np.ndarray, face: Placement, rng: random.Random) -> None:
    """Cover the nose, mouth and chin with cloth."""
    cloth = np.array(rng.choice([*_CLOTHS, _any_colour(rng)])) * rng.uniform(0.6, 1.05)
    outline = _MASK * rng.uniform(0.85, 1.1) + complex(rng.gauss(0, 0.05), rng.gauss(0.02, 0.04))
    _fill(image, face, outline, cloth)
    for _ in range(rng.randrange(4)):  # Folds and shadows.
        shade = _oval(rng.uniform(0.1, 0.3), rng.uniform(0.02, 0.1))
        shade += complex(rng.gauss(0, 0.07), rng.uniform(0, 0.3))
        _fill(image, face, shade, cloth * rng.uniform(0.8, 1.1))


def wear_glasses(image: np.ndarray, face: Placement, rng: random.Random) -> None:
    """Cover the eyes with dark lenses."""
    lens = _oval(rng.uniform(0.15, 0.21), rng.uniform(0.09, 0.15))
    bridge, tint = complex(rng.gauss(0, 0.04), rng.gauss(-0.27, 0.02)), rng.uniform(0, 0.25)
    colour = tint * _any_colour(rng)
    for side in (-0.21, 0.21):
        _fill(image, face, lens + bridge + side, colour)


def wear_hat(image: np.ndarray, face: Placement, rng: random.Random) -> None:
    """Cover the head down to about the brows."""
    height = rng.uniform(0.25, 0.45)
    hat = _oval(rng.uniform(0.5, 0.8), height) * cmath.rect(1, rng.gauss(0, 0.2))
    _fill(image, face, hat - 1j * (height + rng.uniform(0.25, 0.5)), _any_colour(rng))


def cast_shade(image: np.ndarray, face: Placement, rng: random.Random) -> None:
    """Darken a head against its setting: all of it, from one side, or in patches."""
    reach = face.side * rng.uniform(0.9, 1.6)
    left, top = (max(int(at - reach), 0) for at in face[:2])
    region = image[top : int(face.y + reach), left : int(face.x + reach)]
    cells, darkest = rng.choice((2, 2, 3, 6)), rng.uniform(0.15, 0.6)
    lightest = rng.uniform(darkest, 1.2)
    grid = np.ones((cells + 2, cells + 2), np.float32)
    grid[1:-1, 1:-1].flat[:] = [rng.uniform(darkest, lightest) for _ in range(cells**2)]
    light = cv2.resize(grid, region.shape[1::-1])
    region[:] = cv2.multiply(region, cv2.merge([light] * 3), dtype=cv2.CV_8U)


def _oval(across: float, down: float) -> np.ndarray:
    return across * _CIRCLE.real + 1j * down * _CIRCLE.imag


def _any_colour(rng: random.Random) -> np.ndarray:
    level = rng.uniform(0, 255)
    return np.array([level + rng.gauss(0, 40) for _ in range(3)])


def _fill(image: np.ndarray, face: Placement, outline: np.ndarray, colour: np.ndarray) -> None:
    points = complex(face.x, face.y) + outline * cmath.rect(face.side, math.radians(face.roll))
    corners = (points * 2**_SHIFT).view(float).reshape(-1, 2).astype(np.int32)
    cv2.fillPoly(image, [corners], colour.tolist(), cv2.LINE_AA, _SHIFT)
