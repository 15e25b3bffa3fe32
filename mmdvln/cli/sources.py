"""The images, videos and streams that a command's arguments name."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from mmdvln.files.folders import walk
from mmdvln.media import IMAGE_SUFFIXES
from mmdvln.media.addresses import SCHEMES, escaped_url, is_url, public_name, public_url
from mmdvln.media.images import has_frames
from mmdvln.media.video import VIDEO_SUFFIXES

# A JPEG or a HEIC may hold further pictures too, but a viewer shows its main one.
_MAY_HAVE_FRAMES = frozenset({".avif", ".gif", ".png", ".tif", ".tiff", ".webp"})


class Source(NamedTuple):
    """A file, a URL or a camera's number, and the relative path that its outputs are named after.

    Attributes:
        is_video: Whether it has frames to track.
        address: What stands for a stream in results. It holds no secret.
    """

    origin: Path | str | int
    name: Path
    is_video: bool
    address: str | None = None

    @classmethod
    def file(cls, path: Path, name: Path) -> Source:
        suffix = path.suffix.lower()
        has_several = suffix in _MAY_HAVE_FRAMES and has_frames(path)
        return cls(path, name, suffix in VIDEO_SUFFIXES or has_several)

    @classmethod
    def stream(cls, url: str, number: int = 1) -> Source:
        """``number`` tells apart streams that differ only in what is not shown of them."""
        address = public_url(url)
        name = "_".join(re.findall(r"[\w.-]+", address.partition("://")[2]))[:120]
        if number > 1:
            address, name = f"{address}#{number}", f"{name}_{number}"
        return cls(escaped_url(url), Path(name), True, address)

    @classmethod
    def camera(cls, number: int) -> Source:
        return cls(number, Path(f"camera{number}.mp4"), True)

    @property
    def path(self) -> Path:
        """What stands for it in results."""
        if isinstance(self.origin, int):
            return Path(f"camera{self.origin}")
        return Path(self.address or self.origin)


def find_sources(
    inputs: Sequence[str],
    outputs: Collection[Path],
    report: Callable[[Exception], None],
    skip: Callable[[Path], None],
) -> list[Source]:
    """Each file once, in order. Folders are searched throughout, hidden entries aside.

    Args:
        inputs: Files, folders and URLs.
        outputs: Folders that are not to be searched.
        report: Called for each input that is missing, unreadable or empty.
        skip: Called for each file in a folder that is no image or video.
    """
    found: dict[str, Source] = {}
    streams = Counter[str]()
    for given in dict.fromkeys(inputs):
        path, sources = Path(given), []
        if is_url(given):
            streams[public_url(given)] += 1
            try:
                found[given] = Source.stream(given, streams[public_url(given)])
            except ValueError as error:
                report(error)
        elif os.path.isdir(path):
            # Several folders keep their names in the output, so that their files cannot clash.
            top = Path(os.path.abspath(path)).name if len(inputs) > 1 else ""
            for file in walk(path, None, outputs, report):
                if file.suffix.lower() in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
                    sources.append(Source.file(file, top / file.relative_to(path)))
                else:
                    skip(file)
            if not sources:
                report(ValueError(f"{path}: no images or videos in this folder"))
        elif os.path.exists(path):
            sources = [Source.file(path, Path(path.name))]
        elif "://" in given or public_name(given) != given:
            advice = f"a URL starts with one of {', '.join(SCHEMES)}"
            report(ValueError(f"{public_url(given)}: no such file, and {advice}"))
        else:
            report(FileNotFoundError(f"{path}: no such file or folder"))
        for source in sources:
            found.setdefault(os.path.abspath(source.path), source)
    return list(found.values())
