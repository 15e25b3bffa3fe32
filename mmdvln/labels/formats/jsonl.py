"""JSON Lines: a line for each image or frame, with its faces as ``Face.to_dict`` gives them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from mmdvln.files.reading import check_version, read_text
from mmdvln.labels.face import (
    DETAILS,
    FORMAT_VERSION,
    Broken,
    Found,
    LabelledFace,
    corners,
    first_page,
    noted_fields,
    read_face,
)
from mmdvln.labels.output import Output, Picture, Write, file_writer, numbers
from mmdvln.labels.pts import make_pts
from mmdvln.labels.registry import Format, Request, head, register


def _read(request: Request) -> Iterator[Found]:
    for number, line in enumerate(read_text(request.path).split("\n"), 1):
        place = f"line {number}"
        try:
            result = json.loads(line) if line.strip() else {"faces": []}
            check_version(result.get("format_version", 0), FORMAT_VERSION)
            if faces := result["faces"]:
                image = first_page(str(result["file"]), result.get("frame"))
                yield from [_face(place, image, face) for face in faces]
        except ValueError as error:
            yield Broken(place, str(error))
        except (KeyError, TypeError, AttributeError, OverflowError):
            yield Broken(place, "needs a file, and faces that each have points")


def _face(place: str, image: str, face: Mapping[str, Any]) -> Found:
    xy = np.array(face["points"], np.float64).reshape(-1, 2)
    fields = noted_fields(face) | {"box": corners(*face.get("box") or ())}
    if "detector_score" in face:
        fields["details"] = {key: face[key] for key in DETAILS if key in face}
        fields["model_labelled"] = True
    for key in ("scores", "depth"):
        if face.get(key) is not None:
            fields[key] = np.array(face[key], np.float32).reshape(len(xy))
    visible = np.array(face.get("visible", [True] * len(xy)), bool).reshape(len(xy))
    return read_face(place, lambda: (image, make_pts(xy, origin=0, visible=visible)), **fields)


def _write(stream: TextIO, out: Output) -> Iterator[Write]:
    def describe(face: LabelledFace) -> dict[str, Any]:
        notes = out.notes(face)
        placed = np.isfinite(face.points[:, 0]).tolist()
        points = [
            xy if known else [None, None]
            for xy, known in zip(numbers(face.points), placed, strict=True)
        ]
        if face.details:  # Only a model's results have these, and so they say the origin.
            notes = {key: value for key, value in notes.items() if key != "origin"}
        entry = {
            **(face.details or {}),
            **notes,
            "markup": face.markup.name,
            "box": face.box,
            "points": points,
        }
        entry |= {} if face.scores is None else {"scores": numbers(face.scores)}
        entry |= {} if face.depth is None else {"depth": numbers(face.depth)}
        return entry | ({} if face.visible.all() else {"visible": face.visible.tolist()})

    def write(picture: Picture) -> None:
        width, height = picture.size
        record = {"format_version": FORMAT_VERSION, "file": out.name_of(picture.path)}
        record |= {"width": width, "height": height, "faces": list(map(describe, picture.faces))}
        stream.write(json.dumps(record | {"frame": picture.frame, "time": picture.time}) + "\n")

    yield write


def _recognise(path: Path) -> bool:
    return bool(re.search(r'"faces"\s*:', head(path)))


register(Format("jsonl", 50, _recognise, _read, file_writer(_write), (".jsonl", ".ndjson")))
