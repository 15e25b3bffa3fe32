"""Find the images that labels name, with one listing of each folder, and open none of them."""

from __future__ import annotations

from contextlib import suppress
from functools import cache
from pathlib import Path, PureWindowsPath

from mmdvln.files.folders import folded, inside, listing, suffix_of, under, walk
from mmdvln.media import IMAGE_SUFFIXES
from mmdvln.media.video import VIDEO_SUFFIXES


class ImageFinder:
    """Each method returns an image's path, or raises a ``ValueError`` with the cause.

    Attributes:
        elsewhere: By a label file's path without its suffix, an image that is not beside it.
    """

    def __init__(self) -> None:
        self.elsewhere: dict[Path, Path] = {}
        self._indexes: dict[tuple[Path, bool], dict[str, list[str]]] = {}
        self._under = cache(under)

    def by_stem(self, folder: Path, *stems: str, deep: bool = False) -> Path:
        """The image named by the first of ``stems`` that has one, whatever its suffix."""
        if image := self.elsewhere.get(folder / stems[0]):
            with suppress(ValueError):  # What lies beside a model's labels may be a drawn copy.
                return self._exact(image)
        index = self._index(folder, deep)
        for stem in stems:
            found = index.get(folded(stem), [])
            if len(found) > 1:
                found = [name for name in found if Path(name).stem == stem] or found
            if len(found) > 1:
                names = " and ".join(found)
                raise ValueError(f"{names} in {folder} could each be its image; keep one")
            if found:
                return folder / found[0]
        if image:
            return self._exact(image)
        raise ValueError(f"its image is missing: no {stems[0]}.jpg, .png or the like in {folder}")

    def listed(self, folder: Path, name: str) -> Path:
        """The image that a file names, from ``folder``: with either slash, and suffix or none."""
        if "\\" in name:  # Outside Windows, that can be a letter of a name.
            with suppress(ValueError):
                return self._listed(folder, name)
        return self._listed(folder, name.replace("\\", "/"))

    def _listed(self, folder: Path, name: str) -> Path:
        if name in ("", ".") or "\0" in name:
            raise ValueError("it names no image")
        if suffix_of(name) in VIDEO_SUFFIXES:
            raise ValueError(f"it is in a frame of {name}, and labels need image files")
        parts = name.split("/")
        # An absolute path from another machine is looked for by its longest end that is here.
        for start in range(len(parts)) if is_absolute(name) else ():
            with suppress(ValueError):
                return self._exact(folder / "/".join(parts[start:]))
        return self._exact(folder / name)

    def _exact(self, path: Path) -> Path:
        parent = self._under(Path(path.anchor), path.parent.as_posix())
        if suffix_of(path.name) not in IMAGE_SUFFIXES:
            return self.by_stem(parent, path.name)
        found = self._index(parent, deep=False).get(folded(path.stem), [])
        for name in [path.name] if path.name in found else found:
            if suffix_of(name) == suffix_of(path.name):
                return parent / name
        raise ValueError(f"its image is missing: {path}")

    def _index(self, folder: Path, deep: bool) -> dict[str, list[str]]:
        """Map each stem to the paths, inside ``folder``, of the images that have it."""
        index = self._indexes.get((folder, deep))
        if index is None:
            index = self._indexes[folder, deep] = {}
            images = (inside(path, folder) for path in walk(folder, IMAGE_SUFFIXES))
            with suppress(ValueError):  # A folder that cannot be listed has no image to give.
                for name in images if deep else listing(folder):
                    if suffix_of(name) in IMAGE_SUFFIXES:
                        stem = name.rpartition("/")[2].rpartition(".")[0]
                        index.setdefault(folded(stem), []).append(name)
        return index


class NamesOnly(ImageFinder):
    """For predictions, which are matched to labels by name and need no images of their own."""

    def by_stem(self, folder: Path, *stems: str, deep: bool = False) -> Path:
        return folder / f"{stems[0]}.jpg"

    def listed(self, folder: Path, name: str) -> Path:
        return folder / name.replace("\\", "/")


def is_absolute(name: str) -> bool:
    """Whether a path starts at a root or a drive, on any system."""
    return bool(PureWindowsPath(name).anchor)
