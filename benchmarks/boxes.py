"""Which of several found faces is the labelled one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

LEAST_OVERLAP = 0.3


def best_match(found: Sequence[np.ndarray], box: np.ndarray) -> int | None:
    """The index of the box with the highest intersection over union; ``None`` if that is low."""
    if not found:
        return None
    boxes = np.array(found)
    sides = np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2])
    shared = sides.clip(0).prod(axis=1)
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1) + (box[2:] - box[:2]).prod()
    overlaps = shared / (areas - shared)
    return int(overlaps.argmax()) if overlaps.max() >= LEAST_OVERLAP else None
