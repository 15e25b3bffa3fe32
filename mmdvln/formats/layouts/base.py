"""What a layout is, and the folder walking that all of them share."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mmdvln.formats.files import MAX_LABEL_BYTES, read_bytes
from mmdvln.formats.images import IMAGE_SUFFIXES
from mmdvln.formats.pts import Pts, parse_pts

_SPLIT_FOLDER = re.compile(
    r"(?:.*[ _-])?(train|test|val)(?:ing|id|idation)?[ _-]?(?:set|data|images|20\d\d)?", re.I
)


class DataError(ValueError):
    """Labelled data is missing, broken or ambiguous. The message names the files and causes."""


@dataclass(frozen=True)
class Entry:
    """A face that a layout has found. Its labels are parsed only if its split is asked for.

    Attributes:
        source: The label file, or its line, for error messages.
        split: ``train``, ``test``, or ``val`` in a set that brings its own.
        load: Returns the image and the labels, or raises a ``ValueError`` with the cause.
        markup: The markup's name, if the file gives one.
    """

    source: str
    split: str
    group: str
    load: Callable[[], tuple[Path, Pts]]
    subset: str = ""
    yaw: float | None = None
    box: tuple[float, float, float, float] | None = None
    markup: str | None = None
    model_labelled: bool = False


@dataclass(frozen=True)
class Request:
    """Where a layout is to look. With ``as_asked``, a label file is the split that is asked for."""

    root: Path
    split: str
    images: Path | None = None
    ann_file: Path | None = None
    as_asked: bool = False


@dataclass(frozen=True)
class Layout:
    """A way to arrange labelled faces on disk.

    Attributes:
        markups: The markups that the publisher uses; none if the layout does not tell.
        matches: Tells, from its content, whether a folder is in this layout.
        scan: Lists the faces, in a stable order.
    """

    name: str
    markups: tuple[str, ...]
    matches: Callable[[Path], bool]
    scan: Callable[[Request], Iterator[Entry]]


def broken(source: str, split: str, cause: object) -> Entry:
    """Stand in for a face that could not even be listed, so that it is reported with the rest."""

    def load() -> tuple[Path, Pts]:
        raise ValueError(str(cause))

    return Entry(source, split, source, load)


def listing(folder: Path) -> list[os.DirEntry[str]]:
    """List a folder in order, without hidden files or what macOS adds to archives."""
    try:
        with os.scandir(folder) as found:
            items = [item for item in found if not item.name.startswith((".", "__MACOSX"))]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise DataError(f"{folder}: {error.strerror}") from error
    return sorted(items, key=lambda item: item.name)


def under(folder: Path, relative: str) -> Path:
    """Join a ``/``-separated path to a folder, in the letter case that the disk has it in."""
    for name in relative.split("/"):
        if not os.path.exists(folder / name):
            same = (item.name for item in listing(folder) if _normal(item.name) == _normal(name))
            name = next(same, name)
        folder = folder / name
    return folder


def walk(folder: Path, suffixes: Collection[str], _above: tuple[str, ...] = ()) -> Iterator[Path]:
    """Yield the files with these suffixes, in any case, in order, through symbolic links."""
    real = os.path.realpath(folder)
    if real in _above:
        return
    for item in listing(folder):
        if item.is_dir():
            yield from walk(folder / item.name, suffixes, (*_above, real))
        elif item.name[item.name.rfind(".") :].lower() in suffixes:
            yield folder / item.name


def holds(folder: Path, suffix: str) -> bool:
    """Tell whether there is a file with this suffix anywhere under a folder."""
    return next(walk(folder, {suffix}), None) is not None


def inside(path: Path, root: Path) -> str:
    """Return the ``/``-separated path of a file under ``root``."""
    return "/".join(path.parts[len(root.parts) :])


def split_of(relative: str) -> str:
    """Read the split from the folders on a path, such as ``testset``. The default is train."""
    for folder in relative.split("/")[:-1]:
        if match := _SPLIT_FOLDER.fullmatch(folder):
            return match[1].lower()
    return "train"


def load_pts(path: Path, signed: bool | None) -> Pts:
    """Read a ``.pts`` file; errors leave it to :attr:`Entry.source` to name it."""
    return parse_pts(read_bytes(path, MAX_LABEL_BYTES), signed=signed)


class ImageFinder:
    """Finds images with one listing of each folder, and opens none of them."""

    def __init__(self) -> None:
        self._indexes: dict[tuple[Path, bool], dict[str, list[str]]] = {}
        self._under = cache(under)

    def by_stem(self, folder: Path, *stems: str, deep: bool = False) -> Path:
        """Return the image named by the first of ``stems`` that has one, whatever its suffix."""
        index = self._index(folder, deep)
        for stem in stems:
            found = index.get(_normal(stem), [])
            if len(found) > 1:
                found = [name for name in found if Path(name).stem == stem] or found
            if len(found) > 1:
                names = " and ".join(found)
                raise ValueError(f"{names} in {folder} could each be its image; keep one")
            if found:
                return folder / found[0]
        raise ValueError(f"its image is missing: no {stems[0]}.jpg, .png or the like in {folder}")

    def listed(self, folder: Path, name: str) -> Path:
        """Return the image that a list names, with either kind of slash, from ``folder``."""
        path = folder / name.replace("\\", "/")
        parent = self._under(Path(path.anchor), path.parent.as_posix())
        found = self._index(parent, deep=False).get(_normal(path.stem), [])
        if path.name in found:
            return parent / path.name
        for other in found:
            if other.lower().endswith(path.suffix.lower()):
                return parent / other
        raise ValueError(f"its image is missing: {path}")

    def _index(self, folder: Path, deep: bool) -> dict[str, list[str]]:
        """Map each stem to the paths, inside ``folder``, of the images that have it."""
        index = self._indexes.get((folder, deep))
        if index is None:
            if deep:
                names = [inside(path, folder) for path in walk(folder, IMAGE_SUFFIXES)]
            else:
                names = [item.name for item in listing(folder)]
            index = self._indexes[folder, deep] = {}
            for name in names:
                stem, dot, suffix = name.rpartition("/")[2].rpartition(".")
                if dot + suffix.lower() in IMAGE_SUFFIXES:
                    index.setdefault(_normal(stem), []).append(name)
        return index


def _normal(name: str) -> str:
    # Windows ignores case, and macOS stores an accented letter as two characters.
    return unicodedata.normalize("NFC", name).casefold()
