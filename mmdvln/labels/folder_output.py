"""Write a label file for each image, so that a folder never holds parts of two runs."""

from __future__ import annotations

import csv
import filecmp
import io
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from mmdvln.files.folders import inside, under, walk
from mmdvln.files.reading import DataError, read_text
from mmdvln.files.writing import claim, locked, naming, uninterrupted
from mmdvln.labels.output import (
    MARKUP_FILE,
    Output,
    Picture,
    Write,
    markup_text,
    needs_definition,
    real_place,
)
from mmdvln.media.video import VIDEO_SUFFIXES

MODEL_LABELLED_FILE = "model-labelled.txt"
STAGING = ".partial"
"""New files wait in this subfolder, and are all moved into place at the end."""

FURTHER_FACE = re.compile(r"(?<=.)\.face([0-9]{1,9})$")
_MOVING = ".moving"
_LIST_HEADING = "These label files are model-labelled. Each is followed by its image."

Encode = Callable[[Picture, Path, Output], Mapping[str, bytes]]
"""From a picture and where its image will be, to its files' contents by their names' endings."""


def folder_writer(
    suffix: str, encode: Encode, count_points: Callable[[Path], int]
) -> Callable[[Output], AbstractContextManager[Write]]:
    """A format's ``write``. ``count_points`` reads one of its files that is there already."""

    @contextmanager
    def write_folder(out: Output) -> Iterator[Write]:
        if out.path is None or out.path.is_file():
            raise FileExistsError(
                f"This format has a {suffix} file for each image; name a folder with --out"
            )
        out.path.mkdir(parents=True, exist_ok=True)
        with locked(out.path / STAGING):
            folder = _Folder(out.path, out, suffix, encode, count_points)
            try:
                yield folder.write
            except BaseException:
                if not out.predicting:
                    folder.abandon()
                elif not folder.replaced:  # Otherwise both runs are kept, apart.
                    folder.commit()
                raise
            folder.commit()

    return write_folder


def model_labelled(root: Path, labels: Iterable[Path]) -> dict[Path, Path | None]:
    """Those of a folder's label files that a model placed, and their images if those are listed."""
    path = under(root, MODEL_LABELLED_FILE)
    if not path.is_file():
        return {}
    try:
        rows = [
            row for row in csv.reader(io.StringIO(read_text(path), newline=""), "excel-tab") if row
        ]
    except (ValueError, csv.Error) as error:
        raise DataError(f"{path}: {error}") from error
    if not rows or rows[0][0].strip() != _LIST_HEADING:  # Any other text speaks for them all.
        return dict.fromkeys(labels)
    return {root / label: root / image[0] if any(image) else None for label, *image in rows[1:]}


def check_whole(root: Path) -> None:
    """Refuse a folder whose writer was killed while it moved the new files in."""
    if (root / _MOVING).is_dir():
        raise DataError(
            f"{root} holds parts of two runs, as a write to it was cut off. Move the files from "
            f"{root / _MOVING} up into it, and delete that folder."
        )


def _move_in(root: Path) -> None:
    moving = root / _MOVING
    for folder, _, names in os.walk(moving):
        target = root / Path(folder).relative_to(moving)
        target.mkdir(exist_ok=True)
        for name in names:
            shutil.move(Path(folder, name), target / name)
    shutil.rmtree(moving)


class _Folder:
    def __init__(
        self, root: Path, out: Output, suffix: str, encode: Encode, count: Callable[[Path], int]
    ) -> None:
        if out.resuming and (root / _MOVING).is_dir():
            _move_in(root)
        check_whole(root)
        out.claim_partial(root / STAGING)
        self.root, self.staging, self.out = root, root / STAGING, out
        self._encode, self._count_points = encode, count
        self._old = {p for p in walk(root, {suffix}) if not p.name.lower().endswith(MARKUP_FILE)}
        self._by_stem: dict[Path, set[Path]] = defaultdict(set)
        self._by_video: dict[Path, set[Path]] = defaultdict(set)
        for path in self._old:
            stem = FURTHER_FACE.sub("", path.stem)
            self._by_stem[path.with_name(stem)].add(path)
            if frame := re.fullmatch(r"(.+)\.[0-9]{6,}", stem):
                self._by_video[path.with_name(frame[1])].add(path)
        self._listed = model_labelled(root, self._old)
        self._new: dict[Path, Path | None] = {}  # each file, and its image if it is model-labelled
        self._written: dict[Path, list[Path]] = {}  # each input's new files
        self._superseded: dict[Path, set[Path]] = {}  # and its earlier ones
        self._last_stem: Path | None = None

        owners: dict[Path, Path] = {}
        for picture in out.planned:
            if (other := owners.setdefault(self._stem(picture), picture.path)) != picture.path:
                raise ValueError(
                    f"{picture.path} and {other} would share a {suffix} file. "
                    "Two images cannot share this output; rename one"
                )
            if not out.predicting:
                self._claim(picture)
        self._definition({path for picture in out.planned for path in self._earlier(picture)})

    @property
    def replaced(self) -> set[Path]:
        """The earlier files that the new ones supersede."""
        return {path for earlier in self._superseded.values() for path in earlier}

    def write(self, picture: Picture) -> None:
        if not (picture.faces or self.out.overwrite):
            return
        stem = self._stem(picture)
        if first := stem != self._last_stem:  # A video's frames share one.
            self._claim(picture)
        image = picture.path if self.out.predicting else self.root / picture.name
        frame = "" if picture.frame is None else f".{picture.frame:06d}"
        endings = self._encode(picture, image, self.out) if picture.faces else {}
        contents = {stem.with_name(stem.name + frame + end): data for end, data in endings.items()}
        for path, content in contents.items():
            if self.out.resuming and path.is_file() and path.read_bytes() != content:
                claim(path, self.out.overwrite)  # Somebody has corrected it since.
        by_model = any(face.model_labelled for face in picture.faces)
        with uninterrupted():
            if not self._written:  # Until now, a stopped run's files were left alone.
                shutil.rmtree(self.staging, ignore_errors=True)
            written = self._written.setdefault(picture.path, [])
            if not self.out.predicting and not image.exists():
                self._stage(image, picture.path.read_bytes())
            for path, content in contents.items():
                self._stage(path, content)
                self._new[path] = image if by_model else None
                written.append(path)
            if first and self.out.overwrite:
                self._superseded[picture.path] = self._earlier(picture)
            self._last_stem = stem

    def abandon(self) -> None:
        """Delete the new files."""
        if self._written:
            shutil.rmtree(self.staging, ignore_errors=True)

    def commit(self) -> None:
        """Move the new files in, and delete those that they supersede."""
        for video in self.out.failed:  # A part of a video does not replace its earlier results.
            if self._superseded.pop(video, None):
                for path in self._written[video]:
                    (self.staging / inside(path, self.root)).unlink()
                    del self._new[path]
        replaced = self.replaced
        if not (self._new or replaced):
            self.abandon()
            return
        if definition := self._definition(replaced):
            self._stage(definition, markup_text(self.out.markup).encode())
        listed = {p: i for p, i in self._listed.items() if p not in replaced and p.exists()}
        listed |= {path: image for path, image in self._new.items() if image}
        marker = under(self.root, MODEL_LABELLED_FILE)
        if listed:
            self._stage(marker, self._list(listed))
        self.staging.mkdir(exist_ok=True)
        with uninterrupted():
            self.staging.rename(self.root / _MOVING)
            for path in replaced if listed else {*replaced, marker}:
                path.unlink(missing_ok=True)
            _move_in(self.root)

    def _stem(self, picture: Picture) -> Path:
        return self.root / picture.name.with_suffix("")

    def _earlier(self, picture: Picture) -> set[Path]:
        """The files that hold a picture's faces so far."""
        video = picture.frame is not None or picture.name.suffix.lower() in VIDEO_SUFFIXES
        earlier = (self._by_video if video else self._by_stem).get(self._stem(picture), set())
        top = Path(os.path.realpath(self.root))
        sources = (real_place(face.file) for face in picture.faces if face.file)
        own = {self.root / inside(path, top) for path in sources if path.is_relative_to(top)}
        return earlier | (own & self._old)

    def _claim(self, picture: Picture) -> None:
        for path in sorted(self._earlier(picture)):
            claim(path, self.out.overwrite or (self.out.resuming and path in self._listed))
        copy = self.root / picture.name
        if not self.out.predicting and copy.exists() and not filecmp.cmp(copy, picture.path, False):
            raise FileExistsError(f"{copy}: another image is there already")

    def _definition(self, replaced: set[Path]) -> Path | None:
        """The markup's file, if it is to be written. Labels that stay must fit the new ones."""
        path, markup = under(self.root, MARKUP_FILE), self.out.markup
        needed = needs_definition(path, self.out, name_suffices=False)
        if not (staying := min(self._old - replaced, default=None)):
            return path if needed else None
        try:
            fits = self._count_points(staying) == markup.num_points
        except ValueError:
            fits = True
        if not fits or (needed and path.exists()):
            raise FileExistsError(
                f"{self.root} would hold two markups: {staying} is not in {markup.name}, and "
                "would stay. Write to another folder."
            )
        return None  # Nothing says which markup the others are in.

    def _stage(self, path: Path, content: bytes) -> None:
        staged = self.staging / inside(path, self.root)
        with naming(path, staged):
            staged.parent.mkdir(parents=True, exist_ok=True)
            staged.write_bytes(content)

    def _list(self, listed: Mapping[Path, Path | None]) -> bytes:
        text, top = io.StringIO(), os.path.realpath(self.root)
        table = csv.writer(text, "excel-tab")
        table.writerow([_LIST_HEADING])
        for label, image in sorted(listed.items()):
            name = Path(os.path.relpath(real_place(image), top)).as_posix() if image else ""
            table.writerow([f"./{inside(label, self.root)}", name and f"./{name}"])
        return text.getvalue().encode(errors="backslashreplace")
