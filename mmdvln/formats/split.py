"""Which photo a face comes from, and which side of the validation split that puts it on."""

from __future__ import annotations

import hashlib
import posixpath
import re
import unicodedata

# File names that identify a photo or person in any folder of any dataset, and the group they give.
_KNOWN_NAMES = tuple(
    (re.compile(pattern), group)
    for pattern, group in (
        (r"(\d{5,})_\d{1,2}", "flickr/{}"),  # HELEN, AFW and LaPa: a Flickr id, then the face
        (r"(?:HELEN|AFW)_(\d+)_[\d_]+", "flickr/{}"),  # LaPa's copies of 300-W photos
        (r"LFPW_image_(train|test)_(\d+)_\d+", "lfpw/{}set/image_{}"),
        (r"IBUG_(image_\d+)[ \d_]+", "ibug/{}"),
        (r"(?:\d{4}-)?(image\d{5})(?:_\d+)?", "aflw/{}"),  # MERL-RAV, and MTFL's test set
        (r"fddb__(image\d+)_\d+", "fddb/{}"),  # Menpo
        (r"(\d{1,2}_[A-Za-z].*[A-Za-z]_\d{1,2}_\d+)(?:_\d+)?", "wider/{}"),  # WFLW
    )
)
_FACE_NUMBER = re.compile(r"(?<=\d{3}) ?_\d{1,2}$")


def photo_group(image: str) -> str:
    """Name the photo behind an image, given its ``/``-separated path inside its dataset.

    ``image_014_01.jpg`` and ``image_014_02.jpg`` are two faces of one photo. Names that the public
    sets share give the same group in all of them. Any other name keeps its folder, because
    ``train/001.jpg`` and ``test/001.jpg`` are different photos.
    """
    path = unicodedata.normalize("NFC", posixpath.splitext(image)[0])
    stem = posixpath.basename(path)
    for pattern, group in _KNOWN_NAMES:
        if match := pattern.fullmatch(stem):
            return group.format(*match.groups())
    return _FACE_NUMBER.sub("", path)


def in_validation(group: str, fraction: float, seed: int) -> bool:
    """Tell whether a person or photo is held out. No other face or dataset has a say in it."""
    digest = hashlib.sha256(f"{seed}:{group}".encode(errors="surrogateescape")).digest()
    return int.from_bytes(digest[:8], "big") < fraction * 2**64
