"""Which photo a face comes from, and which split that puts it in."""

from __future__ import annotations

import hashlib
import logging
import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mmdvln.labels.face import Found, LabelledFace

SPLITS = ("train", "val", "test", "all")
VAL_FRACTION = 0.05

logger = logging.getLogger(__name__)

_SPLIT_FOLDER = re.compile(
    r"(?:.*[ _-])?(train|test|val)(?:ing|id|idation)?[ _-]?(?:set|data|images|20\d\d)?", re.I
)
_SPLIT_WORD = re.compile(r"(?<![a-z])(train|test|val)(?:ing|id|idation)?(?:set)?(?![a-z])", re.I)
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


def split_of(relative: str) -> str:
    """Read the split from the folders on a path, such as ``testset``. The default is train."""
    for folder in relative.split("/")[:-1]:
        if match := _SPLIT_FOLDER.fullmatch(folder):
            return match[1].lower()
    return "train"


def split_named(text: str) -> str | None:
    """The split that a file's name or a note speaks of, if any."""
    words = _SPLIT_WORD.findall(text)
    return words[-1].lower() if words else None


def without_split(name: str) -> str:
    """What the names of a set's files share: ``faces_train.csv`` gives ``faces_.csv``."""
    return _SPLIT_WORD.sub("", name).lower()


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


def guess_groups(found: list[Found], names: Mapping[int, str]) -> None:
    """Give the faces at some places in a list the groups of their images' names.

    A name is only a hint. Where it would join faces of two splits, their files must be the same.
    """
    hinted: dict[str, dict[int, LabelledFace]] = defaultdict(dict)
    for index, name in names.items():
        if isinstance(face := found[index], LabelledFace):
            hinted[photo_group(name)][index] = face
    for group, faces in hinted.items():
        doubtful = len({face.split for face in faces.values()}) > 1
        contents = _contents(face.image for face in faces.values()) if doubtful else {}
        groups: dict[Hashable, str] = {}
        for index, face in sorted(faces.items(), key=lambda item: item[1].split != "train"):
            own = group if face.split == "train" and not groups else f"{group}#{len(groups)}"
            chosen = groups.setdefault(contents[face.image], own) if doubtful else group
            found[index] = replace(face, group=chosen)


def cut(
    faces: Sequence[LabelledFace],
    split: str,
    fraction: float = VAL_FRACTION,
    seed: int = 0,
    others: Sequence[Found] = (),
) -> list[LabelledFace]:
    """One split of a set's faces. No photo is in two.

    Args:
        fraction: The share of the training photos that is ``val``, if the set has no such split.
        others: More faces that tell which groups are held out, such as the broken ones.
    """
    if split in ("all", "test"):
        return [face for face in faces if split in ("all", face.split)]
    everyone: list[Found] = [*faces, *others]
    tested = {face.group for face in everyone if face.split == "test"}
    rest = [face for face in faces if face.split != "test"]
    if shared := [face for face in rest if face.group in tested]:
        logger.info(
            "Left out %d training face(s) whose photo or person is tested on, such as %s",
            len(shared),
            shared[0].source,
        )
    held_out = {face.group for face in everyone if face.split == "val"}
    held_out = held_out or {f.group for f in rest if in_validation(f.group, fraction, seed)}
    wanted = split == "val"
    return [f for f in rest if f.group not in tested and (f.group in held_out) == wanted]


def also_tested(faces: Sequence[LabelledFace], foreign: Iterable[Found]) -> list[Found]:
    """Those of another set's test faces whose photos are among ``faces`` too.

    A public photo's id or a stated person is proof enough, and a path that both sets use is not.
    """
    own = defaultdict(list)
    for face in faces:
        own[face.group].append(face)

    def same(face: LabelledFace, other: Found) -> bool:
        if not isinstance(other, LabelledFace) or not (_by_path(face) and _by_path(other)):
            return True
        return len(set(_contents([face.image, other.image]).values())) == 1

    tested = (other for other in foreign if other.split == "test")
    return [other for other in tested if any(same(face, other) for face in own[other.group])]


def _by_path(face: LabelledFace) -> bool:
    public = any(pattern.fullmatch(face.image.stem) for pattern, _ in _KNOWN_NAMES)
    return not public and face.image.stem.startswith(posixpath.basename(face.group))


def _contents(images: Iterable[Path]) -> dict[Path, Hashable]:
    """For each file, a key that its copies share. Only files of the same size are read."""
    by_size = defaultdict(list)
    for image in set(images):
        by_size[os.path.getsize(image) if os.path.isfile(image) else 0].append(image)
    return {
        image: hashlib.sha256(image.read_bytes()).digest() if size and len(alike) > 1 else image
        for size, alike in by_size.items()
        for image in alike
    }
