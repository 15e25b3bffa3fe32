"""One random stream for each sample."""

from __future__ import annotations

import random
from typing import Any


def sample_rng(results: dict[str, Any]) -> random.Random:
    """The sample's generator: seeded by our sampler, or else from the worker's own stream."""
    if "rng" not in results:
        seed = results.get("seed")
        results["rng"] = random.Random(random.getrandbits(64) if seed is None else hash(seed))
    return results["rng"]
