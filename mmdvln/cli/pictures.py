"""The drawn copies and the crops that ``mmdvln predict`` writes."""

from __future__ import annotations

import math
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mmdvln.cli.sources import Source
from mmdvln.files.folders import listing
from mmdvln.files.writing import claiming
from mmdvln.labels.output import real_place
from mmdvln.media import IMAGE_SUFFIXES
from mmdvln.media.encoding import WRITABLE_SUFFIXES
from mmdvln.media.video import VIDEO_SUFFIXES
from mmdvln.runtime.face import Face

_WRITTEN_IMAGES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
_PHOTO_CROP = re.compile(r"(.+)\.face[0-9]+(\.\w+)", re.DOTALL)
_FRAME_CROP = re.compile(r"(.+)\.[0-9]{6,}\.face[0-9]+(\.jpg)", re.DOTALL)


def encoded(path: Path, image: np.ndarray) -> bytes:
    """A BGR image in the format that a path's suffix names."""
    done, content = cv2.imencode(path.suffix.lower(), image)
    if not done:
        raise ValueError(f"{path}: cannot encode an image of shape {image.shape}")
    return content.tobytes()


@dataclass(frozen=True)
class Saver:
    """Writes a picture where no file is, or with ``resume``, where that same picture is."""

    overwrite: bool
    resume: bool

    def __call__(self, path: Path, image: np.ndarray) -> None:
        with claiming(path, self.overwrite, resuming=self.resume) as partial:
            partial.write_bytes(encoded(path, image))


def drawings_for(sources: Sequence[Source], draw: Path | None) -> list[Path | None]:
    """Where each source's drawn copy goes."""
    if draw is None or not sources:
        return [None] * len(sources)
    suffix = draw.suffix.lower()
    if not draw.is_dir() and (suffix in IMAGE_SUFFIXES or suffix in VIDEO_SUFFIXES):
        if len(sources) > 1:
            raise ValueError(f"{draw}: with several inputs, --draw is a folder")
        allowed = WRITABLE_SUFFIXES if sources[0].is_video else _WRITTEN_IMAGES
        if suffix not in allowed:
            raise ValueError(f"{draw}: this input is drawn as one of {', '.join(sorted(allowed))}")
        return [draw]
    return [draw / _writable_name(source) for source in sources]


def pass_for_inputs(sources: Sequence[Source], drawings: Sequence[Path | None], out: Path) -> bool:
    """Whether a reader of the results in the file ``out`` might take drawn copies for the photos.

    Readers look for a relative name from the file's folder first, and then from those next to it.
    """
    home = Path(os.path.realpath(out.parent))
    for source, drawing in zip(sources, drawings, strict=True):
        if drawing is None or source.is_video or source.path.is_absolute():
            continue
        if real_place(home / source.path) == real_place(source.path):
            continue
        folder = real_place(drawing).parent
        named = tuple(part for part in source.path.parent.parts if part != "..")
        ends_as_named = folder.parts[len(folder.parts) - len(named) :] == named
        if ends_as_named and folder.is_relative_to(home.parent):
            return True
    return False


@dataclass(frozen=True)
class Crops:
    """Writes each face to a file: ``a.face0.jpg``, or from a video ``a.mp4.000012.face0.jpg``."""

    folder: Path
    margin: float
    save: Saver

    def __post_init__(self) -> None:
        if not 0 <= self.margin < math.inf:
            raise ValueError(f"--margin must be 0 or more; got {self.margin}")
        if self.folder.exists() and not self.folder.is_dir():
            raise ValueError(f"{self.folder}: --crops is a folder, and this is a file")

    def protect(self, sources: Sequence[Source], outputs: Sequence[Path | None]) -> None:
        """Refuse what could make a crop replace an input, an output, or another source's crop."""
        paths = [*(source.path for source in sources), *filter(None, outputs)]
        taken = {
            (*match.groups(), pattern): str(path)
            for path in paths
            for place in (os.path.realpath(path), str(real_place(path)))
            for pattern in (_PHOTO_CROP, _FRAME_CROP)
            if (match := pattern.fullmatch(place))
        }
        for source in sources:
            if (key := self._key(source)) in taken:
                raise ValueError(
                    f"{source.path}: its crops could replace {taken[key]}; write them elsewhere"
                )
            taken[key] = f"those of {source.path}"

    def existing(self, sources: Sequence[Source]) -> dict[Source, set[Path]]:
        """The crops that each source has from earlier runs."""
        keys = {source: self._key(source) for source in sources}
        found = defaultdict(set)
        for folder in {Path(stem).parent for stem, *_ in keys.values()}:
            for name in listing(folder):
                for pattern in (_PHOTO_CROP, _FRAME_CROP):
                    if match := pattern.fullmatch(str(folder / name)):
                        found[match[1], match[2], pattern].add(folder / name)
        return {source: found[key] for source, key in keys.items() if key in found}

    def write(
        self, source: Source, image: np.ndarray, faces: Sequence[Face], frame: int | None = None
    ) -> list[Path]:
        """Write the faces of a photo or a frame, and return their files."""
        stem, suffix = self._name(source)
        stem += "" if frame is None else f".{frame:06}"
        paths = []
        for rank, face in enumerate(faces):
            if (crop := face.crop(image, self.margin)).size:
                paths.append(Path(f"{stem}.face{rank if face.id is None else face.id}{suffix}"))
                self.save(paths[-1], crop)
        return paths

    def _key(self, source: Source) -> tuple[str, str, re.Pattern[str]]:
        """What all of a source's crops share: their paths' start and end, and their pattern."""
        stem, suffix = self._name(source)
        return str(real_place(Path(stem))), suffix, _FRAME_CROP if source.is_video else _PHOTO_CROP

    def _name(self, source: Source) -> tuple[str, str]:
        if source.is_video:
            return str(self.folder / source.name), ".jpg"
        return os.path.splitext(self.folder / _writable_name(source))


def _writable_name(source: Source) -> str:
    """The source's own name, with a suffix added if its format cannot be written."""
    suffix = source.name.suffix.lower()
    if source.is_video:
        return f"{source.name}{'' if suffix in WRITABLE_SUFFIXES else '.mp4'}"
    return f"{source.name}{'' if suffix in _WRITTEN_IMAGES else '.png'}"
