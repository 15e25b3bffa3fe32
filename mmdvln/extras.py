"""The optional parts of an install, and what to run when one is missing."""

from __future__ import annotations

from importlib.util import find_spec


class MissingExtraError(ImportError, ValueError):
    """Also a ``ValueError``, so a loop over files reports the one that needs it and goes on."""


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
