"""MediaPipe's 52 blend shapes, from a mesh, by a perceptron that ``fit_blendshapes.py`` trains."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import numpy as np

from mmdvln.markups import canonical, get_markup
from mmdvln.markups.canonical import BLENDSHAPES
from mmdvln.runtime.head.placing import Head
from mmdvln.runtime.model import WEIGHTS

PATH = WEIGHTS / "blendshapes.npz"

Layers = list[tuple[np.ndarray, np.ndarray]]


@cache
def moving_points() -> np.ndarray:
    """The points that the perceptron reads: those of the parts' outlines."""
    parts = get_markup("mesh478").parts
    return np.unique([point for name in parts.keys() - {"surface"} for point in parts[name]])


def features(head: Head) -> np.ndarray:
    """Those points' offsets from the canonical face's, and the side that the camera sees."""
    position = head.transform[:3, 3]
    view = position @ head.transform[:3, :3] / np.linalg.norm(position)
    return np.append((head.shape - canonical.vertices()).take(moving_points(), 0), view)


@cache
def read_layers(path: Path = PATH) -> Layers:
    """Each layer's weight and bias."""
    with np.load(path) as file:
        arrays = [file[name].astype(np.float32) for name in file.files]
    return list(zip(arrays[::2], arrays[1::2], strict=True))


def blendshapes_of(head: Head, layers: Layers | None = None) -> dict[str, float]:
    """Each shape's weight, from 0 to 1."""
    *hidden, (weight, bias) = layers or read_layers()
    values = features(head).astype(np.float32)
    for own_weight, own_bias in hidden:
        values = np.maximum(own_weight @ values + own_bias, 0)
    return dict(
        zip(BLENDSHAPES, (0.5 + np.tanh((weight @ values + bias) / 2) / 2).tolist(), strict=True)
    )
