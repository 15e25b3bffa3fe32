"""What a format's writer is given, and the way that every single label file is written."""

from __future__ import annotations

import io
import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from mmdvln.files.writing import claim, claiming, naming, uninterrupted, write_whole
from mmdvln.labels.face import MODEL_LABELLED, LabelledFace
from mmdvln.markups import Markup, get_markup, is_builtin

MARKUP_FILE = "markup.json"


class Picture(NamedTuple):
    """An image or a video's frame with its faces, which may be none.

    Attributes:
        path: The image or video.
        name: The relative path that files made for it alone are named after.
        size: Its upright width and height.
        frame: The frame's number, and ``time`` its time in seconds.
    """

    path: Path
    name: Path
    size: tuple[int, int]
    faces: Sequence[LabelledFace]
    frame: int | None = None
    time: float | None = None

    def numbered(self) -> Iterator[tuple[int, LabelledFace]]:
        """Each face with its id in a video, or else its place in the list."""
        for index, face in enumerate(self.faces):
            track = (face.details or {}).get("id")
            yield (index if track is None else track), face


Write = Callable[[Picture], None]


class StoppedRunError(FileExistsError):
    """Writing would replace what a stopped run had found."""


@dataclass
class Output:
    """Where labels go, and what is known of them before they come.

    Attributes:
        path: A file or a folder; ``None`` for stdout.
        planned: The pictures to come. Those of a model that is still at work have no faces yet.
        predicting: Whether a model is at work. What it has found is then kept if it stops.
        urls: What results call a path, if not by itself: for a stream, its address.
        depth: Whether the faces that a model is yet to find will have depth.
        also: Which of ``ON_REQUEST`` they will have.
        lost: A sentence for each kind of thing that the format had no place for.
        resuming: Whether a stopped run's results will all be written again.
        failed: The inputs that could not be read to their end, once the writing is over.
    """

    path: Path | None
    markup: Markup
    overwrite: bool = False
    planned: Sequence[Picture] = ()
    predicting: bool = False
    urls: Mapping[Path, str] = field(default_factory=dict)
    lost: list[str] = field(default_factory=list)
    depth: bool = False
    also: Sequence[str] = ()
    resuming: bool = False
    failed: set[Path] = field(default_factory=set)

    @cached_property
    def faces(self) -> list[LabelledFace]:
        """The planned faces."""
        return [face for picture in self.planned for face in picture.faces]

    def claim_partial(self, partial: Path) -> None:
        """Refuse the place for unfinished results, if a stopped run's are there."""
        if self.predicting and partial.exists() and not (self.overwrite or self.resuming):
            raise StoppedRunError(
                f"{partial} holds the results of a stopped run; pass --overwrite to replace them"
            )

    def relative(self, image: Path) -> str:
        """An image's path from the label file's folder."""
        folder = os.path.realpath(self.path.parent if self.path else ".")
        return Path(os.path.relpath(real_place(image), folder)).as_posix()

    def name_of(self, image: Path) -> str:
        """Results name an image as the user did, and labels name it from their own folder."""
        return self.urls.get(image, str(image)) if self.predicting else self.relative(image)

    def notes(self, face: LabelledFace) -> dict[str, str]:
        """What there is to say of a face, beside its points and its box."""
        notes = {
            "split": face.split if self._has_splits else "",
            "subset": face.subset,
            "group": face.group,
            "yaw": "" if face.yaw is None else str(face.yaw),
            "markup": "" if face.markup.anonymous else face.markup.name,
            "origin": MODEL_LABELLED if face.model_labelled else "",
        }
        return {key: value for key, value in notes.items() if value}

    def cannot_hold(self, what: str, face: LabelledFace, *fields: str) -> None:
        """Note which of these fields a face has."""
        for name in fields:
            sentence = f"{what} has no place for a face's {name}."
            value = getattr(face, name)
            if sentence not in self.lost and (isinstance(value, np.ndarray) or value):
                self.lost.append(sentence)

    @cached_property
    def _has_splits(self) -> bool:
        return any(face.split != "train" for face in self.faces)


StreamWriter = Callable[[TextIO, Output], Iterator[Write]]


def file_writer(
    writer: StreamWriter, encoding: str = "utf-8"
) -> Callable[[Output], AbstractContextManager[Write]]:
    """A format's ``write``, from a generator that writes its start, yields, and writes its end.

    The end is written however the run stops, and no picture is written by half.
    """

    @contextmanager
    def write_file(out: Output) -> Iterator[Write]:
        with ExitStack() as stack:
            if out.path is None:
                stream = sys.stdout
                if isinstance(stream, io.TextIOWrapper):  # A pipe's encoding may lack a script.
                    stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
            else:
                ending = stack.enter_context(ExitStack())
                partial = stack.enter_context(claiming(out.path, out.overwrite, out.predicting))
                out.claim_partial(partial)
                needs_definition(markup_beside(out.path), out, is_builtin(out.markup))
                stream = stack.enter_context(_LateFile(partial, encoding))
            steps = writer(stream, out)
            write = next(steps)

            def begin() -> None:
                if isinstance(stream, _LateFile):
                    stream.open()

            def write_all_of(picture: Picture) -> None:
                with uninterrupted(), naming(out.path or "stdout"):
                    begin()
                    write(picture)
                    if out.predicting:
                        stream.flush()

            try:
                yield write_all_of
                begin()
            finally:
                with uninterrupted():
                    next(steps, None)
                    stream.flush()
            if out.path:  # The labels and their markup change together.
                claim(out.path, out.overwrite)
                definition = markup_beside(out.path)
                if needs_definition(definition, out, is_builtin(out.markup)):
                    ending.enter_context(uninterrupted())
                    write_whole(definition, markup_text(out.markup).encode())

    return write_file


class _LateFile(io.StringIO):
    """Holds its text back until ``open``, so that a run with no result leaves the file alone."""

    def __init__(self, path: Path, encoding: str) -> None:
        super().__init__(newline="")
        self._path, self._encoding = path, encoding
        self._file: TextIO | None = None

    def open(self) -> None:
        if self._file is None:
            self._file = self._path.open("w", -1, self._encoding, "backslashreplace", newline="")
            self._file.write(self.getvalue())

    def write(self, text: str) -> int:
        return self._file.write(text) if self._file else super().write(text)

    def flush(self) -> None:
        if self._file:
            self._file.flush()

    def close(self) -> None:
        if self._file:
            self._file.close()


def markup_beside(label_file: Path) -> Path:
    """Where a label file's own markup is: ``faces.csv`` has ``faces.markup.json``."""
    return label_file.with_suffix(f".{MARKUP_FILE}")


def markup_text(markup: Markup) -> str:
    """A markup file that a person can read and edit: a line for each field that is set."""
    fields = {key: value for key, value in markup.to_dict().items() if value not in (None, [], {})}
    lines = (f'  "{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in fields.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def needs_definition(path: Path, out: Output, name_suffices: bool) -> bool:
    """Whether to write the markup's file. One that defines another markup must be claimed."""
    if not path.exists():
        return not (out.markup.anonymous or name_suffices)
    with suppress(ValueError):
        if get_markup(path) == out.markup:
            return False
    claim(path, out.overwrite)
    return True


def real_place(image: Path) -> Path:
    """An image's absolute path. If the file itself is a link, it keeps its own name and place."""
    return Path(os.path.realpath(image.parent), image.name)


def numbers(values: Any) -> Any:
    """Python floats, with no more digits than are needed to read back as the same float32."""
    array = np.asarray(values)
    return (array.astype(str) if array.dtype == np.float32 else array).astype(float).tolist()
