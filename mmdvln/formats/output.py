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
