"""Read a file within a size limit."""

from __future__ import annotations

import os
from pathlib import Path

MAX_LABEL_BYTES = 1 << 20
MAX_LIST_BYTES = 2 << 30


class DataError(ValueError):
    """Data is missing, broken or ambiguous. The message names the files and the causes."""


def check_size(size: int, limit: int = MAX_LIST_BYTES) -> None:
    """Refuse a file of this many bytes, if that is too many. The caller names the file."""
    if size > limit:
        raise ValueError(f"the file is over the limit of {limit >> 20} MB")


def read_bytes(path: Path, limit: int) -> bytes:
    """Return a file's content. The ``ValueError`` gives the cause; the caller names the file."""
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            check_size(size, limit)
            return file.read(size)
    except OSError as error:
        raise ValueError(error.strerror or str(error)) from error


def decode(content: bytes) -> str:
    """Return UTF-8 text without its byte-order mark."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"not UTF-8 text (byte {error.start}); save it as UTF-8") from error


def read_text(path: Path, limit: int = MAX_LIST_BYTES) -> str:
    """Return a UTF-8 file's text."""
    return decode(read_bytes(path, limit))


def read_lines(path: Path, limit: int = MAX_LABEL_BYTES) -> list[str]:
    """Return a text file's lines, blank ones included, so that errors can number them."""
    return read_text(path, limit).splitlines()


def check_version(found: object, supported: int, source: object = "it") -> None:
    """Refuse a stored file that a newer mmdvln wrote. ``source`` names it in the message."""
    if str(found).strip().removesuffix(".0") not in map(str, range(supported + 1)):
        raise DataError(
            f"{source} has format version {str(found)[:20]}, and this mmdvln reads up to "
            f"{supported}. A newer format needs a newer mmdvln; upgrade mmdvln."
        )
