"""Move labels between the upright image and its pixels as stored, before an EXIF rotation."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from mmdvln.geometry import tight_box
from mmdvln.labels.face import LabelledFace, corners
from mmdvln.media.images import Header, image_header

_INVERSE = {6: 8, 8: 6}  # The other orientations undo themselves.
_SIDEWAYS = (5, 6, 7, 8)


def to_upright(face: LabelledFace, image: Path) -> LabelledFace:
    """A face whose labels are in an image's stored pixels, in its upright ones."""
    return _moved(face, image_header(image))


def to_stored(face: LabelledFace, image: Path) -> LabelledFace:
    """The inverse of :func:`to_upright`."""
    header = image_header(image)
    (width, height), orientation = header.size, header.orientation
    size = (height, width) if orientation in _SIDEWAYS else (width, height)
    return _moved(face, Header(size, _INVERSE.get(orientation, orientation)))


def _moved(face: LabelledFace, header: Header) -> LabelledFace:
    if header.orientation == 1:
        return face
    box = face.box and corners(*tight_box(header.upright(np.reshape(face.box, (2, 2)))))
    return replace(face, points=header.upright(face.points), box=box)
