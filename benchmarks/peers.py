"""dlib and MediaPipe, which only the benchmarks need."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.boxes import best_match
from mmdvln.geometry import tight_box

DLIB_MODEL = Path("/usr/share/dlib/shape_predictor_68_face_landmarks.dat")
TASK = "face_landmarker.task"
LANDMARKER, MESH = "Face Landmarker", "Face Mesh"


class Dlib:
    """dlib's HOG detector and 68-point predictor. Both get grey images, their faster input."""

    def __init__(self, model: str | Path) -> None:
        import dlib

        if not Path(model).is_file():
            raise FileNotFoundError(f"{model}: no such file; install libdlib-data or name it")
        self._rectangle = dlib.rectangle
        self._detector = dlib.get_frontal_face_detector()
        self.predictor = dlib.shape_predictor(str(model))

    def rectangle(self, box: np.ndarray) -> Any:
        """A box in the type that ``predictor`` takes."""
        return self._rectangle(*(round(value) for value in box.tolist()))

    def detect(self, image: np.ndarray, upsample: int = 0) -> list[np.ndarray]:
        """The detector's boxes in a BGR image."""
        found = self._detector(grey(image), upsample)
        return [np.array([r.left(), r.top(), r.right(), r.bottom()], float) for r in found]

    def points(self, image: np.ndarray, box: np.ndarray) -> np.ndarray:
        """The (68, 2) points from a box of the detector's kind."""
        shape = self.predictor(grey(image), self.rectangle(box))
        return np.array([(point.x, point.y) for point in shape.parts()], float)

    def photo(self, image: np.ndarray) -> list[Any]:
        """Every face's points, left in dlib's own type."""
        pixels = grey(image)
        return [self.predictor(pixels, found) for found in self._detector(pixels, 0)]


class DlibBoxes:
    """Gives dlib the kind of box that it was trained on, for faces that it misses too.

    Args:
        examples: Images, each with a face's 68 true points, to learn the detector's box from.
    """

    def __init__(self, dlib: Dlib, examples: Iterable[tuple[np.ndarray, np.ndarray]]) -> None:
        self.dlib = dlib
        features, offsets = [], []
        for image, truth in examples:
            if (found := self.detected(image, tight_box(truth))) is not None:
                centre, side = _square(tight_box(truth))
                features.append(_features(truth))
                offsets.append((found - centre) / side)
        if not offsets:
            raise ValueError("dlib's detector found none of the training faces")
        self._map = np.linalg.lstsq(np.array(features), np.array(offsets), rcond=None)[0]
        self._offset = np.median(offsets, axis=0)

    def shifted(self, box: np.ndarray) -> np.ndarray:
        """The detector's median box for a landmark box. It sits badly on a turned face."""
        centre, side = _square(box)
        return centre + side * self._offset

    def typical(self, truth: np.ndarray) -> np.ndarray:
        """Where the detector would put its box for a face with these true points."""
        centre, side = _square(tight_box(truth))
        return centre + side * _features(truth) @ self._map

    def points(self, image: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """dlib's points for a labelled face: from its detection, or else from ``typical``."""
        found = self.detected(image, tight_box(truth))
        return self.dlib.points(image, self.typical(truth) if found is None else found)

    def detected(self, image: np.ndarray, box: np.ndarray) -> np.ndarray | None:
        """The detector's box for the face in a landmark box; ``None`` if it misses."""
        found = self.dlib.detect(image, upsample=int(_square(box)[1] < 100))
        index = best_match(found, box)
        return None if index is None else found[index]


class FaceMesh:
    """MediaPipe's older face mesh, following faces or taking each image anew."""

    def __init__(self, video: bool, faces: int = 1) -> None:
        import mediapipe

        self._mesh = mediapipe.solutions.face_mesh.FaceMesh(not video, max_num_faces=faces)

    def photo(self, image: np.ndarray) -> list[Any]:
        """The face's points, left in MediaPipe's own type; empty if there is none."""
        return self._mesh.process(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)).multi_face_landmarks or []

    def points(self, image: np.ndarray) -> list[np.ndarray]:
        """Each face's (K, 2) points in pixels."""
        size = image.shape[1::-1]
        return [
            np.array([(p.x, p.y) for p in self._list(f)]) * size - 0.5 for f in self.photo(image)
        ]

    def _list(self, face: Any) -> Any:
        return face.landmark


class FaceLandmarker(FaceMesh):
    """MediaPipe's Face Landmarker, with its default thresholds."""

    def __init__(
        self, model: str | Path, video: bool, faces: int = 1, blendshapes: bool = False
    ) -> None:
        import mediapipe
        from mediapipe.tasks.python import BaseOptions, vision

        if not Path(model).is_file():
            raise FileNotFoundError(f"{model}: no such file; download it from MediaPipe")
        mode = vision.RunningMode.VIDEO if video else vision.RunningMode.IMAGE
        options = vision.FaceLandmarkerOptions(BaseOptions(str(model)), mode, num_faces=faces)
        options.output_face_blendshapes = blendshapes
        task, clock = vision.FaceLandmarker.create_from_options(options), count(0, 33)
        self._image = partial(mediapipe.Image, mediapipe.ImageFormat.SRGB)
        self._find = (lambda i: task.detect_for_video(i, next(clock))) if video else task.detect

    def photo(self, image: np.ndarray) -> list[Any]:
        return self._result(image).face_landmarks

    def expression(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """The first face's (478, 3) pixels and depths, and its 52 blend shapes."""
        if not (result := self._result(image)).face_landmarks:
            return None
        height, width = image.shape[:2]
        mesh = np.array([(p.x, p.y, p.z) for p in result.face_landmarks[0]])
        weights = np.array([shape.score for shape in result.face_blendshapes[0]])
        return mesh * (width, height, width) - (0.5, 0.5, 0), weights

    def _result(self, image: np.ndarray) -> Any:
        return self._find(self._image(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)))

    def _list(self, face: Any) -> Any:
        return face


def meshes(data: Path) -> dict[str, Callable[..., FaceMesh]]:
    """MediaPipe's two models by name. Each takes ``video`` and ``faces``."""
    return {LANDMARKER: partial(FaceLandmarker, data / TASK), MESH: FaceMesh}


def grey(image: np.ndarray) -> np.ndarray:
    """A BGR image in grey."""
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def _square(box: np.ndarray) -> tuple[np.ndarray, float]:
    return np.tile((box[:2] + box[2:]) / 2, 2), float((box[2:] - box[:2]).max())


def _features(truth: np.ndarray) -> np.ndarray:
    """The detector's box follows the eyes, nose and mouth, which leave the centre in a turn."""
    centre, side = _square(tight_box(truth))
    return np.array([1, *(np.nanmean(truth[27:60], axis=0) - centre[:2]) / side])
