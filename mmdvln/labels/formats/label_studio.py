"""Label Studio's JSON export. Its keypoints are in percent of the image's size."""

from __future__ import annotations

import json
import logging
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
from mmdvln.labels.output import Output, Picture, Write, file_writer, numbers
from mmdvln.labels.registry import Format, Request, head, register
from mmdvln.labels.shapes import PointOrder, Shape, group_shapes
from mmdvln.markups.markup import MAX_POINTS
from mmdvln.media import IMAGE_SUFFIXES

logger = logging.getLogger(__name__)

_OURS = "mmdvln"  # in a task's meta
_LOCAL_FILES = "/data/local-files/?d="


def _read(request: Request) -> Iterator[Found]:
    faces, count = [], 0
    for number, task in enumerate(json.loads(read_text(request.path)), 1):
        try:
            ours = dict((task.get("meta") or {}).get(_OURS, {}))
            check_version(ours.get("format_version", 0), FORMAT_VERSION)
            count = min(int(ours.get("points", count)), MAX_POINTS)
            for index, (shapes, box) in enumerate(_faces(task), 1):
                fields = noted_fields(ours.get("faces", {}).get(shapes[0].group, {})) | {"box": box}
                faces.append((f"task {number}, face {index}", _image(task["data"]), shapes, fields))
        except (ValueError, OverflowError) as error:
            yield Broken(f"task {number}", str(error))
        except (LookupError, TypeError, AttributeError):
            cause = "it needs data, and keypoints that each have x, y and the image's original size"
            yield Broken(f"task {number}", cause)
    order = PointOrder([face[2] for face in faces], list(map(str, range(count))), bool(count))
    if faces and not count:
        logger.info("%s: the points are, in order, %.300s", request.path, ", ".join(order.names))
    for place, name, shapes, fields in faces:
        yield read_face(place, lambda name, shapes: (name, order(shapes)), name, shapes, **fields)


def _faces(task: Mapping[str, Any]) -> Iterator[tuple[list[Shape], Corners | None]]:
    """A region that is the parent of keypoints makes them one face, and is its box."""
    given = task.get("annotations") or task.get("completions") or ()
    given = [one for one in given if one.get("result") and not one.get("was_cancelled")]
    given = [one for one in given if one.get("ground_truth")] or given
    if len(given) > 1:
        raise ValueError(f"it has {len(given)} annotations; keep one, or mark one as ground truth")
    shapes, boxes = [], {}
    for region in given[0]["result"] if given else ():
        kind, value = region.get("type"), region.get("value", {})
        if kind not in ("keypointlabels", "rectanglelabels", "rectangle"):
            continue
        percent = np.array([region["original_width"], region["original_height"]], float) / 100
        xy = percent * (value["x"], value["y"])
        if kind == "keypointlabels":
            covered = "covered" in (region.get("meta") or {}).get("text", ())
            shapes.append(
                Shape(str(value[kind][0]), [xy.round(9)], covered, region.get("parentID"))
            )
        else:
            boxes[region.get("id", "")] = corners(
                *xy, *xy + percent * (value["width"], value["height"])
            )
    return ((face, boxes.get(face[0].group)) for face in group_shapes(shapes))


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
        task = {"data": {"image": _LOCAL_FILES + quote(out.relative(picture.path))}}
        annotations = [{"result": regions}] if regions else []
        stream.write(
            next(separators)
            + json.dumps(task | {"annotations": annotations, "meta": {_OURS: ours}})
        )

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
    )
)
