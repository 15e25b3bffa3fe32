"""Writing a long output so that neither it nor the file it replaces can be lost."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def claim(path: Path, overwrite: bool) -> None:
    """Make a file's folder, and refuse a path that is taken."""
    if path.exists() and not path.is_file():
        raise FileExistsError(f"{path}: exists and is not a regular file")
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path}: already exists; pass --overwrite to replace it")
    path.parent.mkdir(parents=True, exist_ok=True)


def partial_path(path: Path) -> Path:
    """Where an output is until it is complete: ``faces.csv`` is ``faces.partial.csv``."""
    return path.with_name(f"{path.stem}.partial{path.suffix}")


@contextmanager
def staged(path: Path, overwrite: bool) -> Iterator[Path]:
    """Give the partial path to write, and rename it if the block ends without an error.

    After an error, what was written stays under the partial name, and ``path`` is untouched.
    """
    claim(path, overwrite)
    partial = partial_path(path)
    yield partial
    if partial.exists():
        os.replace(partial, path)


def path_as_text(path: str) -> str:
    """A path that a spreadsheet would run as a formula gets a ``./``, and is still that path."""
    return f"./{path}" if is_formula(path) else path


def is_formula(cell: str) -> bool:
    """Whether a spreadsheet might run a cell."""
    return cell[:1] in tuple("=+-@") or cell[:1].isspace()
