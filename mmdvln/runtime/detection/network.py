"""An exported ``FaceDetector``, opened in ONNX Runtime."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from mmdvln.geometry import Placement
from mmdvln.runtime.detection.pyramid import Detection
from mmdvln.runtime.model import WEIGHTS

SHIPPED_DETECTOR = WEIGHTS / "detector.onnx"

MULTIPLE = 32
"""A view's sides must be multiples of this, the network's coarsest stride."""


class DetectorNetwork:
    """From an 8-bit colour view, in either channel order, to its candidates."""

    def __init__(self, path: Path = SHIPPED_DETECTOR, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self._session = onnxruntime.InferenceSession(
            path.read_bytes(), options, ["CPUExecutionProvider"]
        )

    def __call__(self, view: np.ndarray) -> list[Detection]:
        below, right = (-side % MULTIPLE for side in view.shape[:2])
        padded = cv2.copyMakeBorder(view, 0, below, 0, right, cv2.BORDER_CONSTANT)
        (rows,) = self._session.run(None, {"view": padded[None]})
        return [Detection(score, Placement(*place)) for score, *place in rows.tolist()]
