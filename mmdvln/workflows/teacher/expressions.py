"""Examples for the blend shapes' perceptron: our mesh of a face, and the teacher's weights for it.

MediaPipe's blend shapes are a function of its mesh. Photos seldom show a strong expression, so one
is added to the teacher's mesh and to ours alike, and that function is asked again.
"""

from __future__ import annotations

import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from mmdvln.files.reading import DataError
from mmdvln.markups import canonical, get_markup
from mmdvln.markups.canonical import BLENDSHAPES
from mmdvln.runtime.head.blendshapes import features
from mmdvln.runtime.head.placing import Camera, Head, place_head

Weigh = Callable[[np.ndarray], np.ndarray]
"""From a mesh's (478, 2) pixels to its 52 weights."""

CAMERA = Camera(640, 480)
# Beside the brows, eyes, irises, lips and outline, the teacher reads these points of the middle.
_MIDDLE = (1, 4, 5, 6, 8, 168, 195, 197)
_READ = ["outline", "outer_lips", "inner_lips"]
_READ += [f"{s}_{p}" for s in ("left", "right") for p in ("brow", "eye", "iris", "pupil")]
_MOVING = 0.02  # A shape whose weights spread less than this tells too little of its motion.
_PLAIN = 0.3  # The share of examples to which no expression is added.


def open_teacher(task: Path) -> Weigh:
    """The function inside ``face_landmarker.task``. It needs the package ``ai-edge-litert``."""
    from ai_edge_litert.interpreter import Interpreter

    try:
        with zipfile.ZipFile(task) as archive:
            network = Interpreter(model_content=archive.read("face_blendshapes.tflite"))
    except (zipfile.BadZipFile, KeyError) as error:
        raise DataError(f"{task} is not MediaPipe's face_landmarker.task ({error})") from error
    network.allocate_tensors()
    parts = get_markup("mesh478").parts
    read = sorted({*_MIDDLE, *(point for part in _READ for point in parts[part])})
    (taken,), (given,) = network.get_input_details(), network.get_output_details()

    def weigh(points: np.ndarray) -> np.ndarray:
        network.set_tensor(taken["index"], points[None, read].astype(np.float32))
        network.invoke()
        return network.get_tensor(given["index"])

    return weigh


def examples(
    pairs: Sequence[tuple[Head, Head]], weigh: Weigh, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Features and weights without end, from pairs of the teacher's head and ours."""
    weights = np.array([weigh(_seen(head.transform, head.shape)[:, :2]) for head, _ in pairs])
    motions = _motions(np.array([head.shape for head, _ in pairs]), weights)
    moving = np.flatnonzero(weights.std(axis=0) > _MOVING)
    twins = [BLENDSHAPES.index(_twin(name)) for name in BLENDSHAPES]
    while True:
        index, change = rng.integers(len(pairs)), np.zeros(len(BLENDSHAPES))
        for shape in rng.choice(moving, rng.integers(1, 5) * (rng.random() > _PLAIN)):
            chosen = [shape, twins[shape]] if rng.random() < 0.6 else [shape]
            change[chosen] = rng.random() - weights[index, chosen]
        motion, turn = np.tensordot(change, motions, 1), np.eye(4)
        turn[:3, :3] = cv2.Rodrigues(rng.normal(0, np.radians((4, 4, 6))))[0]
        theirs, ours = (_seen(one.transform @ turn, one.shape + motion) for one in pairs[index])
        yield features(place_head(ours, CAMERA)), weigh(theirs[:, :2])


def _seen(transform: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """A shape's (478, 3) pixels and depths."""
    points = shape @ transform[:3, :3].T + transform[:3, 3]
    depth = (points[:, 2] / transform[2, 3] - 1) * CAMERA.focal_length
    return np.column_stack([CAMERA.project(points), depth])


def _motions(shapes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(52, 478, 3): how each blend shape moves the mesh, by ridge regression."""
    centred = weights - weights.mean(axis=0)
    gram = centred.T @ centred + len(centred) * _MOVING**2 * np.eye(centred.shape[1])
    offsets = (shapes - canonical.vertices()).reshape(len(shapes), -1)
    return np.linalg.solve(gram, centred.T @ offsets).reshape(-1, *shapes.shape[1:])


def _twin(name: str) -> str:
    """The other side's shape. The mouth and the jaw move to one side only."""
    for side, other in (("Left", "Right"), ("Right", "Left")):
        if name.endswith(side) and name.removesuffix(side) not in ("jaw", "mouth"):
            return name.removesuffix(side) + other
    return name
