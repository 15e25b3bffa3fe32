"""Recognise the faces that a model learned from, without keeping their names or pictures.

A fingerprint is five bytes of a hash, of a photo's file or of a face's labels. The first survives
copying, renaming and relabelling, and the second survives saving the photo again.
"""

from __future__ import annotations

import base64
import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from mmdvln.labels import LabelledFace

_BYTES = 5  # Among 100,000 fingerprints, one face in five million matches by chance.
_BLOCKS, _BLOCK_BYTES = 8, 8192
_FEWEST_POINTS = 10  # Fewer can fall on the same pixels in two aligned photos.
_ROUNDING = 0.4567  # Whole and half pixels lie well clear of this step.


def of_photo(path: str | Path) -> bytes:
    """A file's fingerprint. Of a large one, only its size and evenly spaced blocks count."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        content = str(size).encode()
        for start in range(0, size, max(size // _BLOCKS, _BLOCK_BYTES)):
            file.seek(start)
            content += file.read(_BLOCK_BYTES)
    return _hashed(content)


def of_face(face: LabelledFace) -> set[bytes]:
    """The fingerprints of a face's photo, and of its labels if they are enough to tell it by."""
    found = {of_photo(face.image)}
    labelled = face.points[np.isfinite(face.points).all(axis=1)]
    if len(labelled) >= _FEWEST_POINTS:
        found.add(_hashed(np.floor(labelled + _ROUNDING).astype("<i4").tobytes()))
    return found


def pack(fingerprints: Iterable[bytes]) -> str:
    """Fingerprints as text. They are sorted, so that nothing pairs a photo with its labels."""
    return base64.b64encode(b"".join(sorted(set(fingerprints)))).decode()


def unpack(text: str) -> set[bytes]:
    """The inverse of :func:`pack`."""
    content = base64.b64decode(text, validate=True)
    return {content[start : start + _BYTES] for start in range(0, len(content), _BYTES)}


def _hashed(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:_BYTES]
