"""Find folders whose labels are one pixel off in x and y, as when 1-based files are read from 0.

One pixel is less than a point's usual error, so it shows only in the median of many faces.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mmdvln.workflows.audit.findings import ORIGIN, Finding
from mmdvln.workflows.audit.survey import Survey

_FEWEST_FACES = 20
_LARGEST_FACE = 400  # pixels. In larger faces the model's own bias could pass for a shift.
_SEVERITY = 0.1


def find_shifts(survey: Survey) -> Iterator[Finding]:
    """One finding for each folder that is shifted. It shows the folder's first face."""
    if survey.offsets is None:
        return
    faces = survey.labelled.faces
    folders: dict[Path, list[int]] = defaultdict(list)
    for index in np.flatnonzero(np.isfinite(survey.offsets).all(axis=1)).tolist():
        folders[faces[index].image.parent].append(index)
    for folder, rows in folders.items():
        if shift := _common_shift(survey.offsets[rows], survey.measures["size"][rows]):
            way, base = ("right and down", "high") if shift > 0 else ("left and up", "low")
            detail = (
                f"All {len(rows)} faces in {folder} lie about a pixel {way}, "
                f"as if the first pixel's number were one too {base}."
            )
            face = faces[rows[0]]
            yield Finding(
                ORIGIN, survey.labelled.name, face, _SEVERITY, detail, face.points - shift
            )


def _common_shift(offsets: np.ndarray, sizes: np.ndarray) -> int:
    """1, -1 or 0, from the faces' ``(N, 2)`` mean offsets and their sizes, in pixels."""
    if len(offsets) < _FEWEST_FACES or np.median(sizes) > _LARGEST_FACE:
        return 0
    median = np.median(offsets, axis=0)
    doubt = 2 * np.median(abs(offsets - median), axis=0) / len(offsets) ** 0.5
    for sign in (1, -1):
        if (sign * median > 0.5 + doubt).all() and (sign * median < 1.6).all():
            return sign
    return 0
