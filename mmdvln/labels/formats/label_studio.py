"""Label Studio's JSON export. Its keypoints are in percent of the image's size."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from itertools import chain, repeat
from pathlib import Path
from typing import Any, TextIO
from urllib.parse import quote, unquote, urlsplit

import numpy as np

from mmdvln.files.folders import suffix_of
from mmdvln.files.reading import check_version, read_text
from mmdvln.geometry import tight_box
from mmdvln.labels.face import (
    FORMAT_VERSION,
    Broken,
    Corners,
    Found,
    corners,
    noted_fields,
    read_face,
)
from mmdvln.labels.image_root import ImageRoot, stated_root
from mmdvln.labels.objects import Frame, faces_among, group_marks
from mmdvln.labels.output import Output, Picture, Write, file_writer, numbers
from mmdvln.labels.pts import Pts
from mmdvln.labels.registry import Format, Request, head, register
from mmdvln.labels.shapes import PointOrder, Shape
from mmdvln.markups.markup import MAX_POINTS
from mmdvln.media import IMAGE_SUFFIXES

_OURS = "mmdvln"  # in a task's meta
_LOCAL_FILES = "/data/local-files/?d="
_FRAMES = ("rectanglelabels", "rectangle", "polygonlabels", "polygon")


def _read(request: Request) -> Iterator[Found]:
    objects, count = [], 0
    for number, task in enumerate(json.loads(read_text(request.path)), 1):
        try:
            ours = dict((task.get("meta") or {}).get(_OURS, {}))
            check_version(ours.get("format_version", 0), FORMAT_VERSION)
            count = min(int(ours.get("points", count)), MAX_POINTS)
            for index, one in enumerate(group_marks(_marks(task, bool(ours))), 1):
                fields = noted_fields(ours.get("faces", {}).get(one.shapes[0].group, {}))
                owner = f"task {number}, face {index}", _image(task["data"]), fields
                objects.append(one._replace(owner=owner))
        except (ValueError, OverflowError) as error:
            yield Broken(f"task {number}", str(error))
        except (LookupError, TypeError, AttributeError):
            cause = "it needs data, and keypoints that each have x, y and the image's original size"
            yield Broken(f"task {number}", cause)
    faces = faces_among(request.path, objects)
    order = PointOrder([face.shapes for face in faces], list(map(str, range(count))), bool(count))

    def load(name: str, shapes: list[Shape]) -> tuple[str, Pts]:
        return name, order(shapes)

    for shapes, _, box, (place, name, fields) in faces:
        yield read_face(place, load, name, shapes, box=box, naming=order.naming(shapes), **fields)


def _marks(task: Mapping[str, Any], ours: bool) -> list[Shape | Frame]:
    """A task's keypoints, and the regions that may be their parents, in the order of drawing."""
    given = task.get("annotations") or task.get("completions") or ()
    given = [one for one in given if one.get("result") and not one.get("was_cancelled")]
    given = [one for one in given if one.get("ground_truth")] or given
    if len(given) > 1:
        raise ValueError(f"it has {len(given)} annotations; keep one, or mark one as ground truth")
    marks: list[Shape | Frame] = []
    for region in given[0]["result"] if given else ():
        kind, value = region.get("type"), region.get("value", {})
        if kind != "keypointlabels" and kind not in _FRAMES:
            continue
        percent = np.array([region["original_width"], region["original_height"]], float) / 100
        if kind == "keypointlabels":
            xy = (percent * (value["x"], value["y"])).round(9)
            if not (ours or xy.any()):  # MMPose's mark for a point that has no position
                xy[:] = np.nan
            covered = "covered" in (region.get("meta") or {}).get("text", ())
            marks.append(Shape(str(value[kind][0]), [xy], covered, region.get("parentID")))
        else:
            label, outline = str((value.get(kind) or [""])[0]), kind.startswith("polygon")
            marks.append(Frame(label, _box(value, percent), region.get("id"), outline))
    return marks


def _box(value: Mapping[str, Any], percent: np.ndarray) -> Corners | None:
    """The box around a polygon or a rectangle, which turns about its first corner."""
    if "points" in value:
        return corners(*tight_box(percent * np.array(value["points"], float)))
    start, size = percent * (value["x"], value["y"]), percent * (value["width"], value["height"])
    if not value.get("rotation"):
        return corners(*start, *start + size)
    turned = np.array([0, size[0], 1j * size[1], complex(*size)]) * 1j ** (value["rotation"] / 90)
    return corners(*tight_box(start + np.column_stack([turned.real, turned.imag])))


def _image(data: Mapping[str, Any]) -> str:
    """The path in an image's address. An absolute one is then looked for by its end."""
    addresses = [value for value in data.values() if isinstance(value, str)]
    paths = [
        unquote(address.partition("?d=")[2] or urlsplit(address).path)
        if address.startswith("/data/") or "://" in address
        else address
        for address in addresses
    ]
    images = [path for path in paths if suffix_of(path) in IMAGE_SUFFIXES]
    if len(images) != 1:
        raise ValueError(f"its data should name one image, and names {len(images)}")
    return images[0]


def _write(stream: TextIO, out: Output) -> Iterator[Write]:
    separators = chain(["[\n"], repeat(",\n"))
    root = ImageRoot(out, out.relative)

    def write(picture: Picture) -> None:
        percent = np.array(picture.size) / 100

        def region(kind: str, label: str, xy: Any, **value: float) -> dict[str, Any]:
            x, y = (xy / percent).tolist()
            size = {"original_width": picture.size[0], "original_height": picture.size[1]}
            tags = {"from_name": kind.removesuffix("labels"), "to_name": "image", "type": kind}
            return {**tags, **size, "value": {"x": x, "y": y, **value, kind: [label]}}

        regions, notes = [], {}
        for number, face in enumerate(picture.faces):
            out.cannot_hold("Label Studio's JSON", face, "scores", "depth")
            notes[f"face{number}"] = out.notes(face)
            start, end = np.reshape(numbers(face.box or tight_box(face.points)), (2, 2))
            width, height = ((end - start) / percent).tolist()
            box = region("rectanglelabels", "face", start, width=width, height=height)
            regions.append({"id": f"face{number}", **box})
            for index in np.flatnonzero(np.isfinite(face.points[:, 0])):
                point = region("keypointlabels", str(index), face.points[index], width=0.5)
                point |= {"id": f"face{number}point{index}", "parentID": f"face{number}"}
                regions.append(
                    point | ({} if face.visible[index] else {"meta": {"text": ["covered"]}})
                )
        ours = {"format_version": FORMAT_VERSION, "points": out.markup.num_points, "faces": notes}
        task = {"data": {"image": _LOCAL_FILES + quote(root.name_of(picture.path))}}
        annotations = [{"result": regions}] if regions else []
        entry = {"meta": {_OURS: root.note | ours}, **task, "annotations": annotations}
        stream.write(next(separators) + json.dumps(entry))

    yield write
    stream.write("\n]\n" if next(separators) == ",\n" else "[]\n")


def _recognise(path: Path) -> bool:
    return bool(re.match(r'\s*\[.*"(annotations|completions)"\s*:', head(path), re.DOTALL))


def _before_upload(name: str) -> str:
    """Label Studio puts eight digits before the name of a file that is uploaded."""
    return re.sub(r"/[0-9a-f]{8}-([^/]+)$", r"/\1", name)


register(
    Format(
        "label_studio",
        40,
        _recognise,
        _read,
        file_writer(_write),
        (".json",),
        other_name=_before_upload,
        image_root=stated_root,
    )
)
