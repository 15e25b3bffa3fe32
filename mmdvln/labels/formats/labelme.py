"""LabelMe: a JSON file for each image, in which a face is a group of ``point`` shapes."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from mmdvln.files.folders import inside, walk
from mmdvln.files.reading import DataError, check_version, read_text
from mmdvln.labels.face import FORMAT_VERSION, Broken, Found, corners, noted_fields, read_face
from mmdvln.labels.folder_output import folder_writer
from mmdvln.labels.objects import Drawn, Frame, faces_among, group_marks
from mmdvln.labels.output import Output, Picture, numbers, real_place
from mmdvln.labels.pts import Pts
from mmdvln.labels.registry import Format, Request, head, register
from mmdvln.labels.shapes import PointOrder, Shape
from mmdvln.markups.markup import MAX_POINTS

_KINDS = {"point", "points", "rectangle", "oriented_rectangle", "polygon", "circle", "mask"}
_KINDS |= {"line", "linestrip"}
_OURS = "mmdvln"  # LabelMe keeps the keys that it does not know.


def _files(path: Path) -> Iterator[Path]:
    files = [path] if path.is_file() else walk(path, {".json"})
    return (
        file
        for file in files
        if re.match(r'\s*\{.*"(shapes"\s*:\s*\[|imageData")', head(file), re.DOTALL)
    )


def _recognise(path: Path) -> bool:
    files = [path] if path.is_file() else islice(walk(path, {".json"}), 8)
    return any(any(_files(file)) for file in files)


def _parse(file: Path) -> tuple[dict[str, Any], list[Drawn]]:
    """Our notes on a file, and its objects. Each is owned by the file, the image and its fields."""
    try:
        data = json.loads(read_text(file))
        ours = dict(data.get(_OURS, {}))
        check_version(ours.get("format_version", 0), FORMAT_VERSION)
        marks: list[Shape | Frame] = []
        for shape in data["shapes"]:
            kind, group = (
                (shape.get("shape_type") or "polygon").strip().lower(),
                shape.get("group_id"),
            )
            if kind not in _KINDS:
                raise ValueError(f"LabelMe has no shape of the type {kind[:40]!r}")
            if kind in ("point", "points"):
                covered = any(
                    (shape.get("flags") or {}).get(key) for key in ("covered", "occluded")
                )
                marks.append(Shape(str(shape["label"]), list(shape["points"]), covered, group))
            elif kind == "rectangle":
                xy = np.ravel(shape["points"])  # Some forks of LabelMe save all four corners.
                box = corners(*(xy[[0, 1, 4, 5]] if len(xy) == 8 else xy))
                marks.append(Frame(str(shape.get("label") or ""), box, group))
        image, objects = str(data.get("imagePath") or file.stem), []
        for one in group_marks(marks):
            fields = noted_fields(ours.get("faces", {}).get(str(one.shapes[0].group), {}))
            objects.append(one._replace(owner=(file, image, fields)))
        return ours, objects
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError("each of its shapes needs a label and a list of points") from error


def _read(request: Request) -> Iterator[Found]:
    root, objects, broken, count = request.path, [], [], 0
    for file in _files(root):
        try:
            ours, found = _parse(file)
        except ValueError as error:
            broken.append(Broken(str(file), str(error)))
            continue
        count = ours["points"] if isinstance(ours.get("points"), int) else count
        objects += found
    yield from broken
    if not (objects or broken):
        raise DataError(f"{root} seems to be LabelMe's, but has no shapes of the type point")
    try:
        faces = faces_among(root, objects)
        declared = list(map(str, range(min(count, MAX_POINTS))))
        order = PointOrder([face.shapes for face in faces], declared, complete=bool(count))
    except ValueError as error:
        raise DataError(f"{root}: {error}") from error

    def load(file: Path, name: str, shapes: list[Shape]) -> tuple[Path, Pts]:
        labels, folder = order(shapes), file.parent
        if request.images:
            folder = (request.images / (inside(file, root) or file.name)).parent
        with suppress(ValueError):  # It may have been moved along with its labels.
            return request.finder.listed(folder, name), labels
        return request.finder.by_stem(folder, PureWindowsPath(name).stem, file.stem), labels

    for shapes, _, box, (file, name, fields) in faces:
        naming = order.naming(shapes)
        yield read_face(file, load, file, name, shapes, box=box, naming=naming, **fields)


def _encode(picture: Picture, image: Path, out: Output) -> Mapping[str, bytes]:
    def shape(label: str, kind: str, points: Any, group: int, **flags: bool) -> dict[str, Any]:
        return {
            "label": label,
            "points": points,
            "group_id": group,
            "shape_type": kind,
            "flags": flags,
        }

    shapes, notes = [], {}
    for group, face in enumerate(picture.faces):
        out.cannot_hold("A LabelMe file", face, "scores", "depth")
        notes[group] = out.notes(face)
        for index, (xy, seen) in enumerate(zip(numbers(face.points), face.visible, strict=True)):
            if np.isfinite(xy[0]):
                shapes.append(shape(str(index), "point", [xy], group, covered=not seen))
        if face.box:
            shapes.append(shape("face", "rectangle", [face.box[:2], face.box[2:]], group))
    folder = real_place((out.path or Path()) / picture.name).parent
    data: dict[str, Any] = {"version": "5.0.0", "flags": {}, "shapes": shapes, "imageData": None}
    data |= {"imagePath": Path(os.path.relpath(real_place(image), folder)).as_posix()}
    data |= {"imageWidth": picture.size[0], "imageHeight": picture.size[1]}
    data[_OURS] = {
        "format_version": FORMAT_VERSION,
        "points": out.markup.num_points,
        "faces": notes,
    }
    return {".json": json.dumps(data, indent=1).encode()}


def _count_points(file: Path) -> int:
    ours, faces = _parse(file)
    return ours.get("points") or max(face.size for face in faces)


_write = folder_writer(".json", _encode, _count_points)
register(Format("labelme", 23, _recognise, _read, _write))
