"""What ``mmdvln predict`` has done so far, for ``--resume`` to go on from.

A journal is JSON Lines. The first line has the run's options. Then each input has a line with its
``file``, a line for each ``picture`` of it, and if it was finished, a line with the files ``made``.
Results are replayed from it into the format's writer, so no format has to be read or appended to.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from mmdvln.files.reading import check_version
from mmdvln.files.writing import naming, write_whole

FORMAT_VERSION = 1
START_AGAIN = "to start again, pass --overwrite in place of --resume"


class _Finished(NamedTuple):
    stamp: str
    offset: int
    made: list[str]


class Journal:
    """The record at ``path``. Until :meth:`begin`, that of an earlier run is left alone.

    Args:
        options: All that the results depend on, beside the inputs.

    Attributes:
        files: The inputs that the stopped run had begun, once :meth:`load` has read them.
    """

    def __init__(self, path: Path, options: Mapping[str, Any]) -> None:
        self.path, self.options = path, options
        self.files: set[str] = set()
        self._finished: dict[str, _Finished] = {}
        self._begun = False

    def load(self) -> None:
        """Take up a stopped run's record, as far as it is whole."""
        with self.path.open("r+b") as file:
            self._check(next(_lines(file), {}))
            name, stamp, start, end = "", "", 0, file.tell()
            for line in _lines(file):
                end = file.tell()
                if "file" in line:
                    name, stamp, start = line["file"], line["stamp"], end
                    self.files.add(name)
                    self._finished.pop(name, None)
                elif "made" in line:
                    self._finished[name] = _Finished(stamp, start, line["made"])
            file.truncate(end)
        self._begun = True

    def has(self, file: Path, stamp: str) -> bool:
        """Whether an input was finished as it is now, and the files made of it are still there."""
        finished = self._finished.get(os.path.abspath(file))
        return bool(
            finished and finished.stamp == stamp and all(map(os.path.exists, finished.made))
        )

    def replay(self, file: Path) -> Iterator[dict[str, Any]]:
        """A finished input's pictures."""
        with self.path.open("rb") as journal:
            journal.seek(self._finished[os.path.abspath(file)].offset)
            for line in takewhile(lambda line: "picture" in line, _lines(journal)):
                yield line["picture"]

    def begin(self) -> None:
        """Replace any earlier record, unless it is being gone on with."""
        if not self._begun:
            write_whole(self.path, _line(format_version=FORMAT_VERSION, options=self.options))
            self._begun = True

    def add_input(self, file: Path, stamp: str) -> None:
        """Note the input that the next pictures are of. ``stamp`` tells if it has changed."""
        self._append(_line(file=os.path.abspath(file), stamp=stamp))

    def add_picture(self, picture: Mapping[str, Any]) -> None:
        self._append(_line(picture=picture))

    def finish_input(self, made: Sequence[Path]) -> None:
        self._append(_line(made=list(map(os.path.abspath, made))))

    def _append(self, line: bytes) -> None:
        with naming(self.path), self.path.open("ab") as file:
            file.write(line)

    def _check(self, header: Mapping[str, Any]) -> None:
        check_version(header.get("format_version", 0), FORMAT_VERSION, self.path)
        if not isinstance(before := header.get("options"), dict):
            raise ValueError(
                f"{self.path}: the record of the stopped run is damaged; {START_AGAIN}"
            )
        for key in sorted({*before, *self.options}):
            if before.get(key) != self.options.get(key):
                raise ValueError(
                    f"The stopped run had another --{key.replace('_', '-')} "
                    f"({before.get(key, 'none')}). Repeat its options; or {START_AGAIN}"
                )


def _line(**fields: Any) -> bytes:
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"


def _lines(file: Iterator[bytes]) -> Iterator[dict[str, Any]]:
    """The lines before the first that a kill or a power cut has torn."""
    for text in file:
        try:
            line = json.loads(text)
        except ValueError:
            return
        if not (isinstance(line, dict) and text.endswith(b"\n")):
            return
        yield line
