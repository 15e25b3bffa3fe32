"""The formats that labels are kept in. Each is a file in ``formats/`` that registers itself."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

from mmdvln.labels.face import Found
from mmdvln.labels.finder import ImageFinder
from mmdvln.labels.output import Output, Write

_HEAD_BYTES = 1 << 20


@dataclass(frozen=True)
class Request:
    """What to read: a folder, or for a format with ``suffixes``, one file.

    Attributes:
        images: Where the images are, if not where the format has them.
        markup: The name of the markup that the set is said to be in, if any.
    """

    path: Path
    images: Path | None = None
    finder: ImageFinder = field(default_factory=ImageFinder)
    markup: str = ""


@dataclass(frozen=True)
class Format:
    """A kind of label file, or a way to arrange labels in a folder.

    Attributes:
        order: Formats are tried from the lowest, so the surest signs come first. Of a folder's
            label files, those of the lowest ten are read.
        recognise: Tells from its content whether a path is in this format.
        read: Gives the faces in a stable order, or raises a ``ValueError`` if all is broken. Where
            the format does not tell a face's ``split`` or ``group``, it leaves them empty.
        write: Opens an output, for images to be written one at a time. Publishers' layouts have
            none.
        suffixes: Those of a format that holds a whole set in one file. Its faces' images are as
            the file names them, and are looked for afterwards.
        markups: Those that the publisher uses.
        image_folders: Where the publisher puts a label file's images.
        other_name: What else an image may be called on the disk.
        image_root: The folder that a label file says its names start from, if it does.
        in_stored_pixels: Whether a label file's coordinates are from before an EXIF rotation.
    """

    name: str
    order: int
    recognise: Callable[[Path], bool]
    read: Callable[[Request], Iterator[Found]]
    write: Callable[[Output], AbstractContextManager[Write]] | None = None
    suffixes: tuple[str, ...] = ()
    markups: tuple[str, ...] = ()
    image_folders: Callable[[Path], Iterable[Path]] | None = None
    other_name: Callable[[str], str] | None = None
    image_root: Callable[[Path], Path | None] | None = None
    in_stored_pixels: Callable[[Path], bool] | None = None


_FORMATS: dict[str, Format] = {}


def register(form: Format) -> None:
    """Make a format known to every command, and to training."""
    _FORMATS[form.name] = form


def formats() -> dict[str, Format]:
    """Every format by its name, in the order that they are tried."""
    for module in pkgutil.iter_modules(import_module("mmdvln.labels.formats").__path__):
        import_module(f"mmdvln.labels.formats.{module.name}")
    return {form.name: form for form in sorted(_FORMATS.values(), key=lambda form: form.order)}


def writable() -> Sequence[str]:
    """The names of the formats that can be written."""
    return [name for name, form in formats().items() if form.write]


def head(path: Path) -> str:
    """The start of a file, to recognise it by; empty if it cannot be read."""
    try:
        with open(path, "rb") as file:
            return file.read(_HEAD_BYTES).decode("utf-8-sig", "replace")
    except OSError:
        return ""
