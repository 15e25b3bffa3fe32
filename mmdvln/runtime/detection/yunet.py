"""YuNet, by Shiqi Yu and co-authors: our detector's teacher, which may also stand in for it."""

from __future__ import annotations

import hashlib
import threading
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from mmdvln.extras import require
from mmdvln.geometry import Placement
from mmdvln.runtime.detection.pyramid import Detection

HUB_REPOSITORY = "opencv/face_detection_yunet"
HUB_FILE = "face_detection_yunet_2023mar.onnx"
HUB_REVISION = "3cc26e7f1014a5ee5d74a42acee58bafc9d0a310"
HUB_SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"

_LOWEST_SCORE = 0.2


def fetch() -> Path:
    """YuNet's file in Hugging Face's cache, downloaded if it is not there or not intact."""
    require("hub", "Downloading YuNet", "huggingface_hub")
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
            f"YuNet is a download of 230 kB, and it could not be fetched ({error}). "
            f"Take {HUB_FILE} from https://huggingface.co/{HUB_REPOSITORY} on another machine"
        ) from error
    return path


def _intact(path: Path) -> bool:
    return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == HUB_SHA256


class YuNet:
    """From an 8-bit BGR view to its candidates, through OpenCV."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()  # The network keeps its input size and buffers.
        # From bytes, because OpenCV cannot open every path on Windows.
        model: Any = "onnx", np.fromfile(path, np.uint8), np.empty(0, np.uint8)
        try:
            if cv2.__version__.startswith("4.8."):  # It takes only a path.
                model = str(path), ""
            arguments: Any = *model, (64, 64), _LOWEST_SCORE, 0.45
            self._network = cv2.FaceDetectorYN.create(*arguments)
            self(np.zeros((64, 64, 3), np.uint8))
        except cv2.error as error:
            raise ValueError(f"{path}: not a YuNet model that OpenCV can run ({error})") from error

    def __call__(self, image: np.ndarray) -> list[Detection]:
        height, width = image.shape[:2]
        # A single cell at the coarsest stride gives garbage, so keep at least two each way.
        grow = max(64 - height, 0), max(64 - width, 0)
        image = cv2.copyMakeBorder(image, 0, grow[0], 0, grow[1], cv2.BORDER_CONSTANT)
        with self._lock:
            self._network.setInputSize((image.shape[1], image.shape[0]))
            rows = self._network.detect(image)[1]
        # Its box includes the forehead, and its eyes stay level however the head is tilted.
        return [
            Detection(score, Placement(x + across / 2, y + 0.6 * down, max(0.8 * down, 1)))
            for x, y, across, down, *_, score in ([] if rows is None else rows.tolist())
        ]
