"""Where ``mmdvln predict`` puts its results, so that no run loses those of another."""

from __future__ import annotations

import html
import json
import os
import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from mmdvln.cli.journal import START_AGAIN, Journal
from mmdvln.cli.sources import Source
from mmdvln.files.writing import hidden_path, partial_path
from mmdvln.labels import LabelledFace
from mmdvln.labels.folder_output import STAGING
from mmdvln.labels.output import Output, Picture, StoppedRunError, Write
from mmdvln.labels.registry import formats
from mmdvln.labels.writing import open_labels


class Result(NamedTuple):
    """A picture's size and faces, as plain data.

    Attributes:
        rejected: Whether the detector saw faces, and every fit was rejected.
    """

    size: Sequence[int]
    faces: list[dict[str, Any]]
    rejected: bool
    frame: int | None = None
    time: float | None = None


class OutputError(OSError):
    """The results cannot be written, so going on to the next input is pointless."""


class _UnfinishedError(Exception):
    """Leaves the output as it was."""


class Results:
    """Writes each result to the output, and to the journal if the run could be resumed.

    Attributes:
        pictures: How many were written, with ``faces`` in all and ``rejected`` of them.
    """

    def __init__(self, write: Write, out: Output, journal: Journal | None) -> None:
        self._write, self._out, self._journal = write, out, journal
        self._current: Source | None = None
        self.pictures = self.faces = self.rejected = 0

    def has(self, source: Source, stamp: str) -> bool:
        """Whether the stopped run finished an input."""
        return bool(self._journal and self._journal.has(source.path, stamp))

    def replay(self, source: Source) -> None:
        """Write what the stopped run found in an input."""
        for picture in self._journal.replay(source.path) if self._journal else ():
            self._put(source, Result(**picture))

    def add(self, source: Source, stamp: str, result: Result) -> None:
        """Write a new result."""
        if not self._journal:
            return self._put(source, result)
        with _fatal():
            self._journal.begin()
        self._put(source, result)
        with _fatal():
            if source is not self._current:
                self._journal.add_input(source.path, stamp)
                self._current = source
            self._journal.add_picture(result._asdict())

    def finish(self, source: Source, made: Sequence[Path]) -> None:
        """Note that an input is done, and which drawing and crops were made of it."""
        if self._journal and source is self._current:
            with _fatal():
                self._journal.finish_input(made)

    def fail(self, source: Source) -> None:
        """Note that some or all of an input's results are missing."""
        self._out.failed.add(source.path)

    def _put(self, source: Source, result: Result) -> None:
        faces = [LabelledFace.predicted(source.path, one, self._out.markup) for one in result.faces]
        width, height = result.size
        with _fatal():
            self._write(
                Picture(source.path, source.name, (width, height), faces, result.frame, result.time)
            )
        self.pictures += 1
        self.faces += len(faces)
        self.rejected += result.rejected


@contextmanager
def open_results(
    form: str,
    out: Output,
    sources: Sequence[Source],
    options: Mapping[str, Any],
    resume: bool,
    all_found: bool,
) -> Iterator[Results]:
    """Open the output. It is left as it was if the run stops, or would make it poorer.

    Args:
        options: Those that a resumed run must repeat.
        all_found: Whether every input that was named is among the sources.
    """
    if out.path is None:
        with open_labels(form, out) as write:
            yield Results(write, out, None)
        return
    path = out.path
    one_file = bool(formats()[form].suffixes)
    partial = partial_path(path) if one_file else path / STAGING
    record = hidden_path(path, "journal") if one_file else path / ".journal"
    resumable = all(isinstance(source.origin, Path) for source in sources)
    journal = Journal(record, options) if resumable else None
    out = replace(out, resuming=resume and record.exists())
    try:
        with suppress(_UnfinishedError):
            with open_labels(form, out) as write:
                if journal and out.resuming:
                    journal.load()
                    _check_inputs(journal.files, sources, all_found)
                results = Results(write, out, journal)
                try:
                    yield results
                finally:
                    if results.pictures and not journal:  # It is of results that are now replaced.
                        record.unlink(missing_ok=True)
                if not results.pictures:
                    raise _UnfinishedError
                if one_file and path.exists() and (not all_found or _names(path, out.failed)):
                    _say(
                        f"kept {path}, which may hold results for the inputs that failed. The "
                        f"new results are in {partial}; rename that to take them."
                    )
                    raise _UnfinishedError
            record.unlink(missing_ok=True)
    except StoppedRunError as error:
        advice = ", or --resume to go on" if journal and record.exists() else ""
        raise FileExistsError(f"{error}{advice}") from None
    except KeyboardInterrupt:
        if partial.exists() or record.exists():
            advice = "; add --resume to go on" if journal and record.exists() else ""
            _say(f"the results so far are in {partial if partial.exists() else path}{advice}")
        raise


def _check_inputs(begun: set[str], sources: Sequence[Source], all_found: bool) -> None:
    """Files may have come and gone since, but another job must not take the place of this one."""
    left_out = begun - {os.path.abspath(source.path) for source in sources}
    if left_out and (left_out == begun or not all_found or any(map(os.path.exists, left_out))):
        raise ValueError(
            f"The stopped run read {min(left_out)}, which is not among these inputs. Repeat its "
            f"inputs; or {START_AGAIN}"
        )


def _names(results: Path, inputs: Collection[Path]) -> bool:
    """Whether a file of results, in any text format, names one of the inputs."""
    if not inputs:
        return False
    spellings = {
        spelling
        for name in (path.name for path in inputs)
        for spelling in (name, json.dumps(name)[1:-1], html.escape(name, quote=False))
    }
    # Each format escapes quotes in its own way, so a name counts from after its last.
    ends = (re.escape(re.split("[\"']", spelling)[-1]) for spelling in spellings)
    pattern = re.compile(rf"(?<![\w.-])(?:{'|'.join(ends)})")
    with results.open(encoding="utf-8", errors="replace") as lines:
        return any(map(pattern.search, lines))


@contextmanager
def _fatal() -> Iterator[None]:
    try:
        yield
    except (BrokenPipeError, FileExistsError):
        raise
    except OSError as error:
        raise OutputError(error) from error


def _say(message: str) -> None:
    print(f"mmdvln: {message}", file=sys.stderr)
