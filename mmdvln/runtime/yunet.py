"""The YuNet face detector, from whichever of its distributions this machine can have.

Both back ends take a BGR image and give (N, 15) rows: score, box as x, y, width and height from
the image's corner, then the eyes, the nose and the mouth corners.
"""

from __future__ import annotations

import ctypes
import hashlib
import os
import threading
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mmdvln.extras import require
from mmdvln.runtime.forking import forked

HUB_REPOSITORY = "opencv/face_detection_yunet"
HUB_FILE = "face_detection_yunet_2023mar.onnx"
HUB_REVISION = "3cc26e7f1014a5ee5d74a42acee58bafc9d0a310"
HUB_SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"
LOWEST_SCORE = 0.2
"""The compiled detector reports nothing below this, so the other is held to it too."""

# The file and the C++ symbol of `facedetect_cnn` in each of one yuface release's wheels.
_YUFACE_RELEASE = "2023.5.1"
_AVX2, _FMA3 = 11, 12  # OpenCV's numbers for what those wheels are compiled for.
_LIBRARY = {
    "posix": ("libfacedetection.so.v0.0.3", "_Z14facedetect_cnnPhS_iii"),
    "nt": ("facedetection.dll", "?facedetect_cnn@@YAPEAHPEAE0HHH@Z"),
}
_ANSWER_BYTES = 0x20000  # This release needs 0x9000, and earlier ones asked for this much.

YuNet = Callable[[np.ndarray], np.ndarray]


def open_yunet(path: Path | None, threads: int) -> YuNet:
    """The file named, else the ``yuface`` package where it is safe, else the Hugging Face file."""
    if path is None and (library := _yuface_library()):
        return _Compiled(library, threads)
    return _OpenCV(path or fetch())


def fetch() -> Path:
    """The detector's file in Hugging Face's cache, downloaded if it is not there or not intact."""
    require("hub", "Downloading the face detector", "huggingface_hub")
    from huggingface_hub import constants

    # The cache's documented layout. The library's own look-up imports its HTTP client first.
    folder = Path(constants.HF_HUB_CACHE, f"models--{HUB_REPOSITORY.replace('/', '--')}")
    path = folder / "snapshots" / HUB_REVISION / HUB_FILE
    if _intact(path):
        return path
    try:
        from huggingface_hub import hf_hub_download

        options = {"revision": HUB_REVISION, "force_download": path.exists()}
        path = Path(hf_hub_download(HUB_REPOSITORY, HUB_FILE, **options))  # type: ignore[call-overload]
        if not _intact(path):
            raise ValueError(f"the download's SHA-256 is not {HUB_SHA256}")
    except Exception as error:  # Its HTTP client's errors share no base with its own.
        raise OSError(
            f"The face detector is a download of 230 kB, and it could not be fetched ({error}). "
            "Run `mmdvln fetch` once while online. For a machine that never is, run "
            f"`mmdvln fetch --out {HUB_FILE}` elsewhere or take that file from "
            f"https://huggingface.co/{HUB_REPOSITORY}, and name it with detector= or --detector"
        ) from error
    return path


def _intact(path: Path) -> bool:
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == HUB_SHA256


def _yuface_library() -> Path | None:
    """Its library, if that is the release whose symbols we know and this processor can run it."""
    package = find_spec("yuface")  # Importing it could already be an illegal instruction.
    if not (package and package.origin and all(map(cv2.checkHardwareSupport, (_AVX2, _FMA3)))):
        return None
    folder = Path(package.origin).parent
    library = folder / _LIBRARY[os.name][0]
    known = folder.with_name(f"yuface-{_YUFACE_RELEASE}.dist-info").is_dir()
    return library if known and library.is_file() else None


class _Compiled:
    """Calls the library inside ``yuface``: its ``detect`` leaks 36 kB a call and holds the GIL."""

    def __init__(self, path: Path, threads: int) -> None:
        from yuface import yuface

        library = ctypes.CDLL(str(path))
        # OpenMP cannot renew its pool after a fork, and one thread needs none.
        self._detect, self._threads = library[_LIBRARY[os.name][1]], 1 if forked() else threads
        self._detect.argtypes = [ctypes.c_void_p] * 2 + [ctypes.c_int] * 3
        # Its private OpenMP takes every core unless each calling thread says otherwise.
        self._limit = getattr(library, "omp_set_num_threads", None)
        self._hold_threads()
        # The library unpacks its weights on first use and has no lock, so do that under the GIL.
        yuface.detect(np.zeros((32, 32, 3), np.uint8))

    def __call__(self, image: np.ndarray) -> np.ndarray:
        self._hold_threads()
        pixels = np.ascontiguousarray(image, np.uint8)
        height, width, channels = pixels.shape
        if channels != 3:
            raise ValueError(f"The detector takes a BGR image, not one of shape {pixels.shape}")
        answer = np.empty(_ANSWER_BYTES // 2, np.int16)  # A 32-bit count, then 16 values a face.
        self._detect(answer.ctypes.data, pixels.ctypes.data, width, height, 3 * width)
        rows = answer[2 : 2 + 16 * int(answer[0])].reshape(-1, 16)[:, :15].astype(np.float64)
        rows[:, 0] /= 100
        rows[:, 1:] += 0.5  # It truncates to whole pixels.
        return rows

    def _hold_threads(self) -> None:
        if self._threads and self._limit is not None:
            self._limit(self._threads)


class _OpenCV:
    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()  # The network keeps its input size and buffers.
        # From bytes, because OpenCV cannot open every path on Windows.
        model: Any = "onnx", np.fromfile(path, np.uint8), np.empty(0, np.uint8)
        try:
            if cv2.__version__.startswith("4.8."):  # It takes only a path.
                model = str(path), ""
            arguments: Any = *model, (64, 64), LOWEST_SCORE, 0.45
            self._network = cv2.FaceDetectorYN.create(*arguments)
            self(np.zeros((64, 64, 3), np.uint8))
        except cv2.error as error:
            raise ValueError(f"{path}: not a YuNet model that OpenCV can run ({error})") from error

    def __call__(self, image: np.ndarray) -> np.ndarray:
        height, width = image.shape[:2]
        # A single cell at the coarsest stride gives garbage, so keep at least two each way.
        grow = max(64 - height, 0), max(64 - width, 0)
        image = cv2.copyMakeBorder(image, 0, grow[0], 0, grow[1], cv2.BORDER_CONSTANT)
        with self._lock:
            self._network.setInputSize((image.shape[1], image.shape[0]))
            rows = self._network.detect(image)[1]
        return np.empty((0, 15)) if rows is None else np.roll(rows.astype(np.float64), 1, axis=1)
