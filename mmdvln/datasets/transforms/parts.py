"""The parts of a cropped sample's face."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from mmdvln.markups.samples import sample_markup

_LEAST_POINTS = 4


def visible_parts(results: dict[str, Any], names: Sequence[str]) -> dict[str, np.ndarray] | None:
    """Each named outline's points as x + iy, in the crop; ``None`` unless all are labelled."""
    parts, found = sample_markup(results).parts, {}
    for name in names:
        indices = list(parts.get(name, ()))
        if len(indices) < _LEAST_POINTS or not results["keypoints_visible"][0, indices].all():
            return None
        found[name] = results["transformed_keypoints"][0, indices] @ (1, 1j)
    return found
