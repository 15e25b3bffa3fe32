"""What a sampler tells a dataset about one sample, beside its index."""

from __future__ import annotations

import random
from typing import Any

import numpy as np


class Draw(int):
    """A dataset index that also says how to augment the sample.

    Attributes:
        seed: Seeds this sample's augmentation, whichever worker makes it.
        progress: How far the run has come, from 0 to 1.
    """

    seed: tuple[int, ...]
    progress: float


def draw_info(index: int) -> dict[str, Any]:
    """What our sampler says about augmenting a sample.

    It also seeds the global generators, which MMPose's own transforms draw from.
    """
    if not isinstance(index, Draw):
        return {}
    seed = hash((*index.seed, 1))
    random.seed(seed)
    np.random.seed(seed % 2**32)
    return {"seed": index.seed, "progress": index.progress}
