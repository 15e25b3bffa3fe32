"""Predictions as JSON Lines, CSV, COCO keypoints or ``.pts`` files.

Every writer streams, so memory does not grow with the run, and leaves a valid file when the run
is interrupted.
"""

from __future__ import annotations

import csv
import io
import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from mmdvln.formats import write_pts
from mmdvln.formats.output import claim, path_as_text, staged
from mmdvln.markups import Markup

FORMAT_VERSION = 1
FORMATS = ("jsonl", "csv", "coco", "pts")


class Result(NamedTuple):
    """The faces of one image or frame.

    Attributes:
        file: The input, as the user named it.
        name: The relative path that files made from this input are named after.
        width: In pixels, upright.
        height: In pixels, upright.
        faces: ``Face.to_dict()`` of each face.
        frame: The frame's number, in a video.
        time: The frame's time in seconds, in a video.
    """

    file: str
    name: Path
    width: int
    height: int
    faces: Sequence[Mapping[str, Any]]
    frame: int | None = None
    time: float | None = None


Write = Callable[[Result], None]


@contextmanager
def open_results(
    form: str, path: Path | None, markup: Markup, overwrite: bool = False
) -> Iterator[Write]:
    """Give a function that writes each result: to a file, a folder for ``pts``, or stdout."""
    if form not in FORMATS:
        raise ValueError(f"The format must be one of {', '.join(FORMATS)}; got {form!r}")
    if form == "pts":
        if path is None or path.is_file():
            raise ValueError("The pts format writes a file for each face; name a folder with --out")
        yield lambda result: _write_pts(result, path, overwrite)
        return
    writer = {"jsonl": _jsonl, "csv": _csv, "coco": _coco}[form]
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe's own encoding may lack a script.
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
        with writer(sys.stdout, markup) as write:
            yield write
        return
    # Excel reads a CSV file as UTF-8 only if it starts with the byte-order mark.
    encoding = "utf-8-sig" if form == "csv" else "utf-8"
    with (
        staged(path, overwrite) as partial,
        partial.open("w", encoding=encoding, errors="backslashreplace", newline="") as stream,
        writer(stream, markup) as write,
    ):
        yield write


@contextmanager
def _jsonl(stream: TextIO, markup: Markup) -> Iterator[Write]:
    def write(result: Result) -> None:
        record = {"format_version": FORMAT_VERSION, **result._asdict()}
        del record["name"]
        stream.write(json.dumps(record) + "\n")
        stream.flush()

    yield write


@contextmanager
def _csv(stream: TextIO, markup: Markup) -> Iterator[Write]:
    header = ["format_version", "file", "frame", "time", "face", "markup", "detector_score"]
    header += ["facing", "yaw", "pitch", "roll", "left", "top", "right", "bottom"]
    header += [f"{axis}_{i}" for i in range(markup.num_points) for axis in ("x", "y", "score")]
    table = csv.writer(stream)
    table.writerow(header)

    def write(result: Result) -> None:
        start = [FORMAT_VERSION, path_as_text(result.file), result.frame, result.time]
        for number, face in _numbered(result):
            pose = face["pose"].values() if face["pose"] else [None] * 3
            row = [*start, number, face["markup"], face["detector_score"], face["facing"]]
            values = np.column_stack([face["points"], face["scores"]]).ravel().tolist()
            table.writerow([*row, *pose, *face["box"], *values])
        if not result.faces:
            table.writerow(start + [None] * (len(header) - len(start)))
        stream.flush()

    yield write


@contextmanager
def _coco(stream: TextIO, markup: Markup) -> Iterator[Write]:
    links = [[a + 1, b + 1] for line in markup.lines for a, b in zip(line, line[1:], strict=False)]
    names = [f"kpt-{index}" for index in range(markup.num_points)]
    category = {"id": 1, "name": "face", "keypoints": names, "skeleton": links}
    info = {
        "description": "Model-labelled face landmarks from mmdvln",
        "format_version": FORMAT_VERSION,
        "markup": markup.name,
    }
    stream.write(f'{{"info": {json.dumps(info)},\n"categories": [{json.dumps(category)}],\n')
    stream.write('"images": [')
    images = annotations = 0

    def write(result: Result) -> None:
        nonlocal images, annotations
        image = {"id": images + 1, "file_name": result.file}
        image |= {"width": result.width, "height": result.height}
        if result.frame is not None:
            image["frame_id"] = result.frame
        stream.write(f"{',' if images else ''}\n{json.dumps(image)}")
        images += 1
        for face in result.faces:
            entry = {"id": annotations + 1, "image_id": images, **_annotation(face)}
            spool.write(f"{',' if annotations else ''}\n{json.dumps(entry)}")
            annotations += 1

    with tempfile.TemporaryFile("w+", encoding="utf-8") as spool:
        try:
            yield write
        finally:
            stream.write('],\n"annotations": [')
            spool.seek(0)
            shutil.copyfileobj(spool, stream)
            stream.write("]}\n")


def _annotation(face: Mapping[str, Any]) -> dict[str, Any]:
    x0, y0, x1, y1 = face["box"]
    entry = {
        "category_id": 1,
        "iscrowd": 0,
        "bbox": [x0, y0, round(x1 - x0, 3), round(y1 - y0, 3)],
        "area": round((x1 - x0) * (y1 - y0), 3),
        "num_keypoints": len(face["points"]),
        "keypoints": [value for x, y in face["points"] for value in (x, y, 2)],
        "keypoint_scores": face["scores"],
        "score": round(float(np.mean(face["scores"])), 3),
    }
    return entry if face["id"] is None else {**entry, "track_id": face["id"]}


def _write_pts(result: Result, folder: Path, overwrite: bool) -> None:
    stem = result.name.stem + ("" if result.frame is None else f".{result.frame:06d}")
    for number, face in _numbered(result):
        # Not name_1.pts: 300-W and its like have photos named so.
        name = f"{stem}.face{number}.pts" if number else f"{stem}.pts"
        path = folder / result.name.with_name(name)
        claim(path, overwrite)
        write_pts(path, np.array(face["points"]))


def _numbered(result: Result) -> Iterator[tuple[int, Mapping[str, Any]]]:
    """Each face with its id in a video, or else its place in the image's list."""
    for index, face in enumerate(result.faces):
        yield (index if face["id"] is None else face["id"]), face
