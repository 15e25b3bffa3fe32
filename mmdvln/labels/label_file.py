"""Read a file that holds a whole set, and find the images that it names."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mmdvln.files.folders import under
from mmdvln.files.reading import MAX_LABEL_BYTES, check_size
from mmdvln.labels.face import Broken, Found, LabelledFace
from mmdvln.labels.finder import ImageFinder, NamesOnly, is_absolute
from mmdvln.labels.orientation import to_upright
from mmdvln.labels.registry import Format, Request
from mmdvln.labels.splits import split_named, split_of

_parsed: dict[Hashable, list[Found]] = {}
_MOST_KEPT = 3


def read_label_file(
    form: Format, request: Request, root: Path, split: str | None
) -> list[tuple[Found, str]]:
    """Each face, and its image's name as the file gives it.

    Args:
        root: The set's folder.
        split: That of the faces that the file gives none.
    """
    path, finder, found = request.path, request.finder, parse_label_file(form, request)
    stated = form.image_root(path) if form.image_root else None
    stored = form.in_stored_pixels is not None and form.in_stored_pixels(path)
    # A split's images may be in a folder of its name, as in CVAT's and COCO's own exports.
    images, part = under(root, "images"), path.stem.rpartition("_")[2]
    folders = [*filter(None, [stated]), *(form.image_folders(path) if form.image_folders else ())]
    folders += [path.parent, root, under(path.parent, "images"), images, under(images, part)]
    folders += [path.parent / "..", Path(), under(path.parent, part)]
    names = [face.image.as_posix() for face in found if isinstance(face, LabelledFace)]
    optional = isinstance(finder, NamesOnly)
    on_disk = ImageFinder() if optional else finder
    if optional and not stored:
        folder = stated or Path()
    else:
        folder = request.images or _image_folder(form, on_disk, folders, names)

    def place(face: Found) -> tuple[Found, str]:
        given = "" if isinstance(face, Broken) else face.image.as_posix()
        name = given.replace("\\", "/")
        # Folders above the set's own say nothing of its splits.
        own = "" if stated or is_absolute(name) or name.startswith("../") else name
        where = split_named(face.split) or split or split_of(own)
        source = f"{path}, {face.source}"
        if isinstance(face, Broken):
            return face._replace(source=source, split=where), name
        try:
            image = _image(form, finder, Path() if optional and stored else folder, given)
        except ValueError as error:
            return Broken(source, str(error), where, face.group), name
        if stored:
            with suppress(ValueError):  # An image that cannot be read is reported when it is used.
                face = to_upright(face, _image(form, on_disk, folder, given))
        points = face.points.copy()  # The parsed ones are kept for the next split.
        return replace(
            face, image=image, points=points, split=where, source=source, file=path
        ), name

    return list(map(place, found))


def parse_label_file(form: Format, request: Request) -> list[Found]:
    """Training asks for a file once for each split, so the last large ones are kept."""
    try:
        size = request.path.stat().st_size
        check_size(size)
        if size <= MAX_LABEL_BYTES:
            return list(form.read(request))
        key = request.path.absolute(), form.read, _digest(request.path)
        if key not in _parsed:
            for old in list(_parsed)[: 1 - _MOST_KEPT]:
                del _parsed[old]
            _parsed[key] = list(form.read(request))
        return _parsed[key]
    except OSError as error:
        raise ValueError(error.strerror) from error
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error


def _digest(path: Path) -> bytes:
    digest = hashlib.sha1()
    with open(path, "rb") as file:
        while piece := file.read(1 << 20):
            digest.update(piece)
    return digest.digest()


def _image_folder(
    form: Format, finder: ImageFinder, folders: Sequence[Path], names: Sequence[str]
) -> Path:
    """The folder from which most of a sample of the names lead to an image."""

    def held(folder: Path) -> int:
        count = 0
        for name in names[:: len(names) // 20 + 1]:
            with suppress(ValueError):
                count += bool(_image(form, finder, folder, name))
        return count

    return max(folders, key=held)


def _image(form: Format, finder: ImageFinder, folder: Path, name: str) -> Path:
    try:
        return finder.listed(folder, name)
    except ValueError:
        with suppress(ValueError):
            if form.other_name:
                return finder.listed(folder, form.other_name(name))
        raise
