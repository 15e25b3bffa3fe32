"""dlib's XML, as imglab writes it and ``train_shape_predictor`` reads it.

dlib takes whole pixels only. Our ``exact`` attributes keep the fractions, and dlib ignores them.
It does not apply an EXIF rotation either, so its coordinates are in the pixels as stored.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TextIO
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from mmdvln.files.reading import read_text
from mmdvln.geometry import tight_box
from mmdvln.labels import xml_text
from mmdvln.labels.face import Found, LabelledFace, PointNames, corners, noted_fields, read_face
from mmdvln.labels.kinds import names_a_face
from mmdvln.labels.orientation import to_stored
from mmdvln.labels.output import Output, Picture, Write, file_writer, numbers
from mmdvln.labels.pts import Pts, is_placeholder, make_pts
from mmdvln.labels.registry import Format, Request, head, register
from mmdvln.labels.shapes import in_order
from mmdvln.markups.markup import MAX_POINTS

_SIDES = ("left", "top", "width", "height")
_VERSION = 2  # Version 1 has the upright image's pixels.


def _read(request: Request) -> Iterator[Found]:
    root = xml_text.parse(read_text(request.path), _VERSION)
    _keep_faces(root)
    count = int(root.get("points", 0))
    if not 0 <= count <= MAX_POINTS:
        raise ValueError(f"it declares {count} points; a face has 1 to {MAX_POINTS}")
    named = (_part_name(part) for part in root.iterfind("images/image/box/part"))
    names = list(map(str, range(count))) or in_order(named, others_sorted=True)
    rows = {name: row for row, name in enumerate(names)}
    boxes, parts = (len(root.findall(f"images/image/{path}")) for path in ("box[part]", "box/part"))
    if boxes * len(names) > max(50 * parts, 10**6):
        raise ValueError(f"its {boxes} boxes name {len(names)} parts, and have almost none of them")

    naming = None if count else PointNames(tuple(names))

    def load(name: str, box: Element) -> tuple[str, Pts]:
        xy, visible = _points(box, rows, bool(count))
        if not xml_text.is_ours(root):
            xy[is_placeholder(xy)] = np.nan
        return name, make_pts(xy, origin=0, visible=visible)

    for number, image in enumerate(root.iterfind("images/image"), 1):
        name = image.get("file", "")
        for index, box in enumerate(image.iterfind("box"), 1):
            if box.find("part") is None:
                continue
            fields = noted_fields(box.attrib)
            with suppress(KeyError, ValueError):
                left, top, width, height = (float(box.attrib[key]) for key in _SIDES)
                fields["box"] = corners(
                    *_exact(box, [left, top, left + width - 1, top + height - 1])
                )
            face = read_face(f"image {number} ({name}), box {index}", load, name, box, **fields)
            if isinstance(face, LabelledFace) and len(face.points) == len(names):
                face = replace(face, naming=naming)
            yield face


def _keep_faces(root: Element) -> None:
    """Take the parts off the boxes that dlib ignores, and off other objects beside faces."""
    boxes = root.findall("images/image/box")
    labels = [box.findtext("label", "").strip() for box in boxes]
    has_faces = any(map(names_a_face, set(labels)))
    for box, label in zip(boxes, labels, strict=True):
        ignored = box.get("ignore", "0").strip().lower() not in ("", "0", "false")
        if ignored or (has_faces and label and not names_a_face(label)):
            box.clear()


def _part_name(part: Element) -> str:
    name = part.get("name", "").strip()
    return name.lstrip("0") or "0" if name.isdecimal() else name


def _points(box: Element, rows: dict[str, int], declared: bool) -> tuple[np.ndarray, np.ndarray]:
    xy, visible = np.full((len(rows), 2), np.nan), np.zeros(len(rows), bool)
    parts, given = box.findall("part"), set()
    for part in parts:
        row = rows.get(_part_name(part))
        if row is None or row in given:
            raise ValueError(f"its part {part.get('name')!r} comes twice, or is one too many")
        given.add(row)
        xy[row] = _exact(part, [float(xml_text.required(part, axis)) for axis in "xy"])
        visible[row] = part.get("covered") != "1"
    # A gap is an unlabelled point. A list that merely ends early has another point count.
    count = len(parts) if not declared and max(given) == len(parts) - 1 else len(rows)
    return xy[:count], visible[:count]


def _exact(element: Element, whole: list[float]) -> list[float]:
    """The fractional values, unless someone has since edited the whole ones."""
    exact = [float(word) for word in element.get("exact", "").split()]
    agrees = len(exact) == len(whole) and np.array_equal(np.rint(exact), whole)
    return exact if agrees else whole


def _write(stream: TextIO, out: Output) -> Iterator[Write]:
    count = out.markup.num_points
    names = [str(index).zfill(len(str(count - 1))) for index in range(count)]  # dlib sorts as text

    def write(picture: Picture) -> None:
        image = Element("image", file=out.relative(picture.path))
        for face in (to_stored(face, picture.path) for face in picture.faces):
            out.cannot_hold("dlib's XML", face, "scores", "depth")
            sides = numbers(face.box or tight_box(face.points))
            left, top, right, bottom = map(round, sides)
            values = map(str, (left, top, right - left + 1, bottom - top + 1))
            box = SubElement(image, "box", dict(zip(_SIDES, values, strict=True)) | out.notes(face))
            _add_exact(box, sides)
            for name, (x, y), visible in zip(
                names, numbers(face.points), face.visible, strict=True
            ):
                if np.isfinite(x):
                    part = SubElement(box, "part", name=name, x=str(round(x)), y=str(round(y)))
                    _add_exact(part, [x, y])
                    part.attrib |= {} if visible else {"covered": "1"}
        stream.write(xml_text.serialize(image, level=2))

    stream.write(f"{xml_text.opening('dataset', _VERSION, points=str(count))}  <images>\n")
    yield write
    stream.write("  </images>\n</dataset>\n")


def _add_exact(element: Element, values: Sequence[float]) -> None:
    if not all(value.is_integer() for value in values):
        element.set("exact", " ".join(map(str, values)))


def _recognise(path: Path) -> bool:
    return xml_text.root_tag(head(path)) == "dataset"


register(
    Format(
        "dlib",
        32,
        _recognise,
        _read,
        file_writer(_write),
        (".xml",),
        in_stored_pixels=lambda path: not xml_text.has_version(head(path), 1),
    )
)
