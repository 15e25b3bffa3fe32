"""Read text within a size limit, and write files whole or not at all."""

from __future__ import annotations

import os
from pathlib import Path

MAX_LABEL_BYTES = 1 << 20
MAX_LIST_BYTES = 2 << 30


def read_bytes(path: Path, limit: int) -> bytes:
    """Return a file's content. The ``ValueError`` gives the cause; the caller names the file."""
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size > limit:
                raise ValueError(f"the file is over the limit of {limit >> 20} MB")
            return file.read(size)
    except OSError as error:
        raise ValueError(error.strerror or str(error)) from error


def decode(content: bytes) -> str:
    """Return UTF-8 text without its byte-order mark."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"not UTF-8 text (byte {error.start}); save it as UTF-8") from error


def read_lines(path: Path, limit: int = MAX_LABEL_BYTES) -> list[str]:
    """Return a text file's lines, blank ones included, so that errors can number them."""
    return decode(read_bytes(path, limit)).splitlines()


def write_whole(path: str | Path, content: bytes) -> None:
    """Write beside ``path`` and rename, so that a failure leaves any older file whole."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        os.replace(partial, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)
