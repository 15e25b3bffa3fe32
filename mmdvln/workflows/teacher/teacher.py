"""An outside model, asked through a process of its own."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

import cv2
import numpy as np

BUILT_IN = {
    "mediapipe": (Path(__file__).with_name("face_landmarker.py"), "mesh478"),
    "mmdvln": (Path(__file__).with_name("exported_mesh.py"), "mesh478"),
}
"""The teacher files that come with mmdvln, and their markups."""


class TeacherError(ChildProcessError):
    """The teacher cannot go on, which is no fault of one image."""


class Teacher:
    """Gives a BGR image's faces as ``(K, 2)`` points, or ``(K, 3)`` with depth.

    Its process starts on first use, and a pickled copy starts its own.

    Args:
        file: Defines ``load(weights)``, which returns such a function for RGB images.
        weights: A path for ``load``.
        python: The interpreter that has the model's packages; by default this one.
    """

    def __init__(self, file: Path, weights: Path | None = None, python: str | None = None) -> None:
        for path in filter(None, (file, weights)):
            if not path.exists():
                raise FileNotFoundError(f"{path}: no such file")
        self.file, self.weights, self.python = file, weights, python or sys.executable
        self._process: subprocess.Popen[bytes] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.file, self.weights, self.python)

    def __call__(self, image: np.ndarray) -> list[np.ndarray]:
        requests = cast(IO[bytes], (self._process or self._start()).stdin)
        with suppress(BrokenPipeError):  # Reading the answer tells why.
            requests.write(b"%d %d\n" % image.shape[:2])
            requests.write(cv2.cvtColor(image, cv2.COLOR_BGR2RGB).tobytes())
            requests.flush()
        faces = list(map(np.array, self._answer()))
        for face in faces:
            if face.ndim != 2 or face.shape[1] not in (2, 3) or len(face) < 2:
                raise TeacherError(
                    f"{self.file} gave a face of the shape {face.shape}; "
                    "it must return a list with a (K, 2) or (K, 3) array for each face"
                )
        return [face for face in faces if np.isfinite(face).all() and np.ptp(face[:, :2], 0).any()]

    def close(self) -> None:
        """End the process."""
        if self._process:
            self._process.kill()
            with suppress(BrokenPipeError), self._log, self._process:
                self._process = None

    def _start(self) -> subprocess.Popen[bytes]:
        server = Path(__file__).with_name("serve.py")
        command = [self.python, str(server), str(self.file), str(self.weights or "")]
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log
            )
        except OSError as error:
            self._log.close()
            raise TeacherError(f"{self.python} cannot be run: {error.strerror}") from error
        self._answer()
        return self._process

    def _answer(self) -> list[Any]:
        assert self._process and self._process.stdout
        try:
            answer = json.loads(self._process.stdout.readline())
        except ValueError:
            self._log.seek(0)
            said = self._log.read()[-500:].decode(errors="replace").strip()
            answer = {"error": f"it ended without an answer. {said}".strip()}
        if "error" in answer:
            self.close()
            missing = answer["error"].startswith("ModuleNotFoundError")
            advice = ". Name the Python of an environment that has it with --python" * missing
            raise TeacherError(f"{self.file}, under {self.python}: {answer['error']}{advice}")
        return answer["faces"]
