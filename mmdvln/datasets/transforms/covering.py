"""Things in front of a face, and the record of which points they cover."""

from __future__ import annotations

import cmath
import random
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from mmpose.registry import TRANSFORMS

from mmdvln.datasets.targets import PERHAPS_COVERED
from mmdvln.datasets.transforms.parts import visible_parts
from mmdvln.datasets.transforms.randomness import sample_rng
from mmdvln.datasets.transforms.scenery import WithScenery

_EYES = ("left_eye", "right_eye")
_ANGLES = np.exp(2j * np.pi * np.arange(16) / 16)
# Outlines and patches are x + iy from an eye's centre, in units of the height from eyes to mouth.
_ORBIT = np.array(
    [x + 1j * y for x in (-0.12, -0.06, 0, 0.06, 0.12) for y in (-0.04, 0.03, 0.1, 0.16)]
)
_CHEEK = np.array([x + 1j * y for x in (-0.08, 0, 0.08) for y in (0.5, 0.58, 0.66)])
_BESIDE = 0.025  # How far a covered point's cover is taken to reach, over the crop's side.
_DARK = 0.41  # An orbit with less than this share of the cheeks' light is behind a lens.


@TRANSFORMS.register_module()
class CoverFace(WithScenery):
    """Put dark glasses or a piece of a photo over a face. The points beneath learn low scores.

    So do eyes that were photographed behind dark lenses, and every markup's points beside those
    that the labels mark as covered. It goes after the crop.

    Args:
        photos: A folder or several, of which up to 1,000 photos are used.
        prob: The probability per crop of a piece.
        glasses: That of dark glasses, in a markup that outlines the eyes and the lips.
        piece: As in ``SurroundFace``.
        glare: That of lightening real dark lenses, since the lighter ones are not recognised.
        dim: Eyes with less than this share of the cheeks' light may be behind lenses or in shadow,
            so their scores learn nothing.
    """

    def __init__(
        self,
        photos: str | Sequence[str],
        prob: float = 0.25,
        glasses: float = 0.05,
        piece: tuple[float, float] = (0.08, 0.4),
        glare: float = 0.0,
        dim: float = 0.0,
    ) -> None:
        super().__init__(photos, prob, piece)
        self.glasses, self.glare, self.dim = glasses, glare, dim

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        rng, image = sample_rng(results), results["img"]
        covered = np.zeros(image.shape[:2], np.uint8)
        if "keypoints_covered" in results:
            centres = results["transformed_keypoints"][results["keypoints_covered"]] @ (1, 1j)
            _fill(covered, centres[:, None] + _BESIDE * max(covered.shape) * _ANGLES, 255)
        if parts := visible_parts(results, (*_EYES, "outer_lips")):
            eyes = [parts[name] for name in _EYES]
            unit = (parts["outer_lips"].mean() - np.concatenate(eyes).mean()) / 1j
            darkness, lenses = lens_darkness(image, eyes, unit), _lenses(eyes, unit, 0.8 * _ANGLES)
            if darkness < _DARK:
                _fill(covered, lenses, 255)
                if self.glare and rng.random() < self.glare:
                    image = self._lighten(image, _lenses(eyes, unit, 1.1 * _ANGLES), rng)
            elif darkness < self.dim:
                covered = np.maximum(covered, _fill(0 * covered, lenses, PERHAPS_COVERED))
            elif rng.random() < self.glasses:
                image = self._wear_glasses(image, covered, eyes, unit, rng)
        if rng.random() < self.prob:
            size = complex(*image.shape[1::-1])
            centre = complex(size.real * rng.uniform(0.1, 0.9), size.imag * rng.uniform(0.1, 0.95))
            radii = [abs(size) * rng.uniform(0.04, 0.2) for _ in range(2)]
            outline = (radii[0] * _ANGLES.real + 1j * radii[1] * _ANGLES.imag) * cmath.rect(
                1, rng.uniform(0, 3.2)
            )
            outline *= [rng.uniform(0.85, 1.15) for _ in outline]
            mask = _fill(np.zeros_like(covered), [centre + outline], 255)
            image = _blend(image, self._cut_piece(image, rng, rng.uniform(-180, 180)), mask, 1)
            covered = np.maximum(covered, cv2.erode(mask, np.ones((3, 3), np.uint8)))
        return results | {"img": image, "covered": covered}

    def _lighten(
        self, image: np.ndarray, lenses: Sequence[np.ndarray], rng: random.Random
    ) -> np.ndarray:
        piece = self._cut_piece(image, rng, 0)
        glare = cv2.convertScaleAbs(piece, alpha=rng.uniform(0, 0.5), beta=rng.uniform(0, 70))
        mask = cv2.blur(_fill(np.zeros(image.shape[:2], np.uint8), lenses, 255), (5, 5))
        return _blend(image, np.maximum(image, glare), mask, 1)

    def _wear_glasses(
        self,
        image: np.ndarray,
        covered: np.ndarray,
        eyes: Sequence[np.ndarray],
        unit: complex,
        rng: random.Random,
    ) -> np.ndarray:
        squareness = rng.uniform(0.5, 1)
        x, y = (np.sign(axis) * abs(axis) ** squareness for axis in (_ANGLES.real, _ANGLES.imag))
        shape = x * rng.uniform(0.9, 1.15) + 1j * (y * rng.uniform(0.75, 1.2) + rng.uniform(0, 0.3))
        lenses = _lenses(eyes, unit, shape)
        mirrored = rng.random() < 0.25
        gain = rng.uniform(0.4, 1) if mirrored else rng.uniform(0, 0.25)
        reflection = cv2.convertScaleAbs(
            self._cut_piece(image, rng, 0), alpha=gain, beta=rng.uniform(0, 35)
        )
        glass = _fill(np.zeros_like(covered), lenses, 255)
        image = _blend(image, reflection, glass, rng.uniform(0.93, 1))
        np.maximum(covered, glass, out=covered)
        inner = [
            lens[abs(lens - other.mean() + 0.1j * unit).argmin()]
            for lens, other in (lenses, lenses[::-1])
        ]
        rim, width = (rng.choice((20, 20, 60, 140, 230)),) * 3, rng.choice((1, 1, 2))
        return cv2.polylines(
            image, _pixels([*lenses, np.array(inner)]), True, rim, width, cv2.LINE_AA, 4
        )


def lens_darkness(image: np.ndarray, eyes: Sequence[np.ndarray], unit: complex) -> float:
    """The light of the nearer eye's orbit over that of its cheek."""
    eye = max(eyes, key=lambda eye: np.ptp((eye / unit).real))
    places = eye.mean() + unit * np.concatenate([_ORBIT, _CHEEK])
    rows, columns = (
        np.clip(axis, 0, n - 1).round().astype(int)
        for axis, n in zip((places.imag, places.real), image.shape, strict=False)
    )
    levels = image[rows, columns].reshape(len(places), -1).max(axis=1)
    orbit, cheek = np.sort(levels[: len(_ORBIT)]), np.sort(levels[len(_ORBIT) :])
    return (float(orbit[-5]) + 4) / (float(cheek[len(cheek) // 2]) + 4)


def _lenses(eyes: Sequence[np.ndarray], unit: complex, shape: np.ndarray) -> list[np.ndarray]:
    """A lens is narrower where its eye is turned away."""
    widths = (max(np.ptp((eye / unit).real), 0.12) for eye in eyes)
    return [
        eye.mean() + unit * (width * shape.real + 0.27j * shape.imag)
        for eye, width in zip(eyes, widths, strict=True)
    ]


def _pixels(outlines: Sequence[np.ndarray]) -> list[np.ndarray]:
    """With four fractional bits, as OpenCV takes them."""
    return [np.round(16 * np.c_[one.real, one.imag]).astype(np.int32) for one in outlines]


def _fill(mask: np.ndarray, outlines: Sequence[np.ndarray], level: int) -> np.ndarray:
    for outline in _pixels(outlines):  # Drawn together, they would cancel where they overlap.
        cv2.fillPoly(mask, [outline], (level,), cv2.LINE_AA, 4)
    return mask


def _blend(image: np.ndarray, front: np.ndarray, mask: np.ndarray, opacity: float) -> np.ndarray:
    share = mask.astype(np.float32) * (opacity / 255)
    return cv2.blendLinear(front, image, share, 1 - share)
