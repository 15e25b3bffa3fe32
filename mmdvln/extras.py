"""The optional parts of an install, and what to run when one is missing."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec


class MissingExtraError(ImportError, ValueError):
    """Also a ``ValueError``, so a loop over files reports the one that needs it and goes on."""


class MissingLibraryError(ImportError):
    """A package is installed, and a system library that it links to is not."""


def require_opencv() -> None:
    """Import OpenCV. Its Linux wheels link to libraries that servers and slim images lack."""
    try:
        import_module("cv2")
    except ImportError as error:
        if not any(library in str(error) for library in ("libGL", "libglib", "libgthread")):
            raise
        raise MissingLibraryError(
            f"OpenCV needs a system library ({error}). "
            "On Debian or Ubuntu, run: apt-get install libgl1 libglib2.0-0. "
            "On Fedora or Amazon Linux, run: dnf install mesa-libGL glib2"
        ) from None


def require(extra: str, purpose: str, *modules: str) -> None:
    """Raise, with the command to run, unless all the modules are installed. None is imported.

    Args:
        extra: The extra of ``setup.py`` that brings them.
        purpose: What needs them, as the subject of a sentence.
    """
    if missing := [name for name in modules if find_spec(name) is None]:
        raise MissingExtraError(
            f"{purpose} needs {' and '.join(missing)}. "
            f'In a clone of mmdvln, run: pip install ".[{extra}]"'
        )
