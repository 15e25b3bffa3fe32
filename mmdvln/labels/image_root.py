"""Name images without ``..``, which Label Studio and Datumaro refuse, and find them again."""

from __future__ import annotations

import json
import logging
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mmdvln.labels.output import Output, real_place
from mmdvln.labels.registry import head

logger = logging.getLogger(__name__)

_KEY = "mmdvln_images"


class ImageRoot:
    """If any image's usual name leads upward, all are named from the folder that they share.

    Attributes:
        note: For the start of a JSON file, the way to that folder: so many levels up, then a path.
    """

    def __init__(self, out: Output, usual_name: Callable[[Path], str]) -> None:
        self._usual_name = usual_name
        self._top: Path | None = None
        self.note: dict[str, object] = {}
        files = [picture.path for picture in out.planned if picture.path.is_file()]
        if any(".." in Path(usual_name(path)).parts for path in files):
            self._top = Path(os.path.commonpath([real_place(path).parent for path in files]))
            way = Path(os.path.relpath(self._top, os.path.realpath((out.path or Path("_")).parent)))
            up = way.parts.count("..")
            self.note = {_KEY: [up, "/".join(way.parts[up:])]}
            logger.info("%s names its images from %s", out.path or "stdout", self._top)

    def name_of(self, image: Path) -> str:
        """What the label file calls an image."""
        if self._top and image.is_file():
            return real_place(image).relative_to(self._top).as_posix()
        return self._usual_name(image)


def stated_root(label_file: Path) -> Path | None:
    """The folder in a file's note, if it has one."""
    found = re.search(rf'"{_KEY}":\s*\[\s*(\d{{1,3}}),\s*("(?:[^"\\]|\\.)*")', head(label_file))
    with suppress(ValueError):
        if found:
            return label_file.parent.joinpath(*[".."] * int(found[1]), json.loads(found[2]))
    return None
