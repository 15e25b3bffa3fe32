"""Face landmarks in any markup, in photos and video."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mmdvln import extras

if TYPE_CHECKING:
    from mmdvln.runtime.face import Face
    from mmdvln.runtime.landmarker import Landmarker
    from mmdvln.runtime.tracker import Tracker

__version__ = "0.1.0"
__all__ = ["Face", "Landmarker", "Tracker", "__version__"]


def __getattr__(name: str) -> Any:
    # On first use, so that the markups and the training side load no ONNX Runtime.
    if name in ("Face", "Landmarker", "Tracker"):
        extras.require_opencv()
        return getattr(import_module(f"mmdvln.runtime.{name.lower()}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
