"""The teacher file for a model of mmdvln's own that has the mesh."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from mmdvln.runtime.landmarker import Landmarker
from mmdvln.runtime.model import DEFAULT_MODEL

SMALLEST = 48  # In pixels. A smaller face has too little detail to learn a mesh from.


def load(weights: str | None) -> Callable[[np.ndarray], list[np.ndarray]]:
    """A function from an RGB image to each face's (478, 3) points, in pixels."""
    model = Landmarker(weights or DEFAULT_MODEL, channels="rgb")
    if "mesh478" not in model.info.depth:
        raise ValueError(f"{weights} has no mesh478 with depth")

    def find(image: np.ndarray) -> list[np.ndarray]:
        meshes = (np.c_[face.points, face.depth] for face in model(image, markup="mesh478"))
        return [mesh for mesh in meshes if np.ptp(mesh[:, :2], axis=0).max() >= SMALLEST]

    return find
