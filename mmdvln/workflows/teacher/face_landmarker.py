"""The teacher file for MediaPipe's Face Landmarker. mmdvln itself never imports it."""

from __future__ import annotations

from collections.abc import Callable

import mediapipe
import numpy as np
from mediapipe.tasks.python import BaseOptions, vision

MOST_FACES = 20


def load(weights: str | None) -> Callable[[np.ndarray], list[np.ndarray]]:
    """A function from an RGB image to each face's (478, 3) points, in pixels."""
    if weights is None:
        raise ValueError("name MediaPipe's face_landmarker.task with --weights")
    # Below MediaPipe's 0.5, since the views' agreement is the better test of a face.
    options = vision.FaceLandmarkerOptions(
        BaseOptions(weights),
        num_faces=MOST_FACES,
        min_face_detection_confidence=0.3,
        min_face_presence_confidence=0.3,
    )
    model = vision.FaceLandmarker.create_from_options(options)

    def find(image: np.ndarray) -> list[np.ndarray]:
        height, width = image.shape[:2]
        faces = model.detect(mediapipe.Image(mediapipe.ImageFormat.SRGB, image)).face_landmarks
        # Its fractions count from the first pixel's corner, and depth is in widths.
        shapes = (np.array([(point.x, point.y, point.z) for point in face]) for face in faces)
        return [shape * (width, height, width) - (0.5, 0.5, 0) for shape in shapes]

    return find
