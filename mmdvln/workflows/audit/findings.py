"""A suspect label."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mmdvln.labels import LabelledFace

SWAPPED = "swapped sides"
REVERSED = "reversed order"
ORIGIN = "off-by-one origin"
EXIF = "before EXIF rotation"
LEAK = "in train and test"
MISFIT = "far from the face"


@dataclass(frozen=True, eq=False)
class Finding:
    """What seems wrong with a face's labels.

    Attributes:
        severity: About how far the labels are off, over the face's side. It orders the report.
        expected: ``(K, 2)``, where the model would put the points.
        other: For a photo in both splits, its face in the other one.
    """

    kind: str
    set_name: str
    face: LabelledFace
    severity: float
    detail: str
    expected: np.ndarray | None = None
    other: LabelledFace | None = None
