"""Find labels that are one pixel off in both x and y, as when 0-based and 1-based files are mixed.

That is less than a point's usual error, but all the points share it. Generalised least squares
weighs each point by how well it and its neighbours usually agree with the model.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mmdvln.workflows.adapt.mixing import as_complex, as_pairs
from mmdvln.workflows.audit.findings import ORIGIN, Finding
from mmdvln.workflows.audit.survey import Survey

_FEWEST_FACES = 20
_LOG_ODDS = 5.0  # how much likelier a shift must be than none
_LEAST_SHIFT = 0.8  # pixels. Sound labels stray further than a normal curve would have them.
_LARGEST_FACE = 400  # pixels. In larger faces the model's own lean could pass for a folder's shift.
_MOST_POINTS = 200
_FOLDS = 10


def find_shifts(survey: Survey) -> Iterator[Finding]:
    """Whole folders that are shifted, and then single faces that differ from their folder."""
    if survey.misses is None:
        return
    sound = np.flatnonzero(np.isfinite(survey.misses).any(axis=1))
    if len(sound) < _FEWEST_FACES:
        return
    faces, steps = survey.labelled.faces, survey.steps[sound]
    misses = survey.misses[sound, :: survey.misses.shape[1] // _MOST_POINTS + 1].astype(complex)

    def finding(row: int, shift: float, severity: float, subject: str) -> Finding:
        face = faces[sound[row]]
        way, base = ("right and down", "too high") if shift > 0 else ("left and up", "too low")
        detail = f"{subject} about a pixel {way}, as if the first pixel's number were one {base}."
        expected = as_pairs(as_complex(face.points) - np.sign(shift) * (1 + 1j))
        return Finding(ORIGIN, survey.labelled.name, face, severity, detail, expected)

    folders: dict[Path, list[int]] = defaultdict(list)
    for row, index in enumerate(sound):
        folders[faces[index].image.parent].append(row)
    pixels = np.nanmean(misses, axis=1) * steps
    for folder, rows in folders.items():
        if shift := _common_shift(pixels[rows], abs(steps[rows])):
            yield finding(rows[0], shift, 0.1, f"All {len(rows)} faces in {folder} lie")
            misses[rows] -= shift * (1 + 1j) / steps[rows, None]

    shifts, spreads = _estimate(misses, steps)
    odds = (abs(shifts) - 0.5) / spreads**2
    about_one = (abs(shifts) > _LEAST_SHIFT) & (abs(shifts) < 1 + 3 * spreads)
    for row in np.flatnonzero((odds > _LOG_ODDS) & about_one):
        yield finding(row, shifts[row], 2**0.5 / abs(steps[row]), "The labels lie")


def _common_shift(pixels: np.ndarray, sides: np.ndarray) -> int:
    """1, -1 or 0, from faces' mean misses in pixels."""
    if len(pixels) < _FEWEST_FACES or np.median(sides) > _LARGEST_FACE:
        return 0
    values = as_pairs(pixels)
    middle = np.median(values, axis=0)
    doubt = 2 * np.median(abs(values - middle), axis=0) / len(values) ** 0.5
    for sign in (1, -1):
        if (sign * middle > 0.5 + doubt).all() and (sign * middle < 1.6).all():
            return sign
    return 0


def _estimate(misses: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each face's shift along the diagonal in pixels, and that figure's standard deviation."""
    known = np.isfinite(misses)
    values = as_pairs(np.where(known, misses, 0)).reshape(len(misses), -1)
    present = np.repeat(known, 2, axis=1)
    values = present * (values - values.sum(axis=0) / np.maximum(present.sum(axis=0), 1))
    # Faces count equally toward the covariance, however large their errors are.
    units = values / (np.sqrt((values**2).mean(axis=1, keepdims=True)) + 1e-12)
    directions = present * np.tile(as_pairs((1 + 1j) / steps), misses.shape[1])
    shifts, information, noise = np.zeros((3, len(values)))
    # A face inside its own covariance would teach it that such a shift is usual.
    folds = np.arange(len(values)) % _FOLDS
    for own in (folds == fold for fold in range(_FOLDS)):
        covariance = units[~own].T @ units[~own] / (~own).sum()
        shrink = np.clip(0.5 * values.shape[1] / len(values), 0.03, 0.9)
        covariance += shrink * (np.diag(covariance.diagonal() + 1e-3) - covariance)
        precision = np.linalg.inv(covariance)
        weights = directions[own] @ precision
        information[own] = (weights * directions[own]).sum(axis=1)
        shifts[own] = (weights * values[own]).sum(axis=1) / information[own]
        rest = values[own] - shifts[own, None] * directions[own]
        noise[own] = ((rest @ precision) * rest).sum(axis=1) / present[own].sum(axis=1)
    spreads = np.sqrt(noise / information) + 1e-9
    # The points' errors are less independent than this model has them, so scale it to the set.
    return shifts, spreads * max(np.quantile(abs(shifts / spreads), 0.9) / 1.645, 1e-6)
