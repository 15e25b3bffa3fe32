"""Label files and images, in and out. NumPy, OpenCV and Pillow only."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mmdvln.formats.images import IMAGE_SUFFIXES, as_bgr, read_image, write_image
from mmdvln.formats.pts import Pts, read_pts, write_pts

if TYPE_CHECKING:
    from mmdvln.formats.faces import DataError, LabelledFace, detect_layout, read_faces

__all__ = [
    "IMAGE_SUFFIXES",
    "DataError",
    "LabelledFace",
    "Pts",
    "as_bgr",
    "detect_layout",
    "read_faces",
    "read_image",
    "read_pts",
    "write_image",
    "write_pts",
]


def __getattr__(name: str) -> Any:
    # The dataset readers load on first use: finding landmarks in a photo needs none of them.
    if name in __all__:
        return getattr(import_module("mmdvln.formats.faces"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
