"""CVAT for images 1.1. A face is a skeleton, a list of points, or a group of single points."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from mmdvln.formats.label_files import xml_text
from mmdvln.formats.label_files.base import (
    MODEL_LABELLED,
    Corners,
    Format,
    Record,
    by_image,
    corners,
    notes_of,
    shortest,
)
from mmdvln.formats.pts import Pts, make_pts

_SIDES = ("xtl", "ytl", "xbr", "ybr")


def _read(text: str) -> Iterator[Record]:
    root = xml_text.parse(text)
    if root.find("track") is not None:
        raise ValueError('it is "CVAT for video"; export the task as "CVAT for images"')
    faces = [
        (f"image {number} ({image.get('name', '')}), face {index}", image, *face)
        for number, image in enumerate(root.iterfind("image"), 1)
        for index, face in enumerate(_faces(image), 1)
    ]
    used = dict.fromkeys(part.get("label", "") for *_, parts in faces for part in parts)
    declared = [label.findtext("name", "") for label in root.iterfind("meta/*/labels/label")]
    names = xml_text.in_order([*filter(used.__contains__, declared), *used], others_sorted=False)
    boxes = {
        (image, box.get("group_id")): box
        for image in root.iterfind("image")
        for box in image.iterfind("box")
        if box.get("group_id", "0") != "0"
    }
    ranks = {name: rank for rank, name in enumerate(names)}
    for place, image, shape, parts in faces:
        name, notes = image.get("name", ""), notes_of({"split": image.get("subset")} | shape.attrib)
        try:
            labels = _points(sorted(parts, key=lambda part: ranks[part.get("label", "")]))
            yield Record(
                place, name, labels, _sides(boxes.get((image, shape.get("group_id")))), notes
            )
        except ValueError as error:
            yield Record(place, name, error, notes=notes)


def _faces(image: Element) -> Iterator[tuple[Element, list[Element]]]:
    """Each face's first shape, and the ``points`` elements that make it up."""
    groups: dict[str, list[Element]] = {}
    for shape in image.iterfind("points"):
        groups.setdefault(shape.get("group_id", "0"), []).append(shape)
    for shape in image.iterfind("skeleton"):
        yield shape, shape.findall("points")
    for shapes in groups.values():
        if len({shape.get("label") for shape in shapes}) == len(shapes):
            yield shapes[0], shapes  # the parts of one face, each under its own label
        else:
            yield from ((shape, [shape]) for shape in shapes)


def _points(parts: Sequence[Element]) -> Pts:
    xy, visible = [], []
    for part in parts:
        for pair in xml_text.required(part, "points").strip().rstrip(";").split(";"):
            if pair.count(",") != 1:
                raise ValueError(f"a point should be x,y but is {pair[:40]!r}")
            x, y = map(float, pair.split(","))
            xy.append((np.nan, np.nan) if part.get("outside") == "1" else (x, y))
            visible.append(part.get("occluded") != "1")
    return make_pts(np.array(xy).reshape(-1, 2), origin=0, visible=np.array(visible, bool))


def _sides(box: Element | None) -> Corners | None:
    return None if box is None else corners(*(xml_text.required(box, side) for side in _SIDES))


def _write(records: Sequence[Record], links: Sequence[tuple[int, int]]) -> str:
    root = xml_text.new_root("annotations")
    SubElement(root, "version").text = "1.1"
    labels = SubElement(SubElement(SubElement(root, "meta"), "task"), "labels")
    names = [str(index + 1) for index in range(len(records[0].pts.points))]
    kinds = [("face", "skeleton"), *((name, "points") for name in names), ("box", "rectangle")]
    for name, kind in kinds:
        label = SubElement(labels, "label")
        SubElement(label, "name").text, SubElement(label, "type").text = name, kind
        if kind == "points":
            SubElement(label, "parent").text = "face"

    for number, (name, faces) in enumerate(by_image(records).items()):
        width, height = map(str, faces[0].size)
        image = SubElement(root, "image", id=str(number), name=name, width=width, height=height)
        for group, face in enumerate(faces, 1):
            source = "auto" if face.notes.get("origin") == MODEL_LABELLED else "manual"
            shared = {"source": source, "occluded": "0", "z_order": "0", "group_id": str(group)}
            skeleton = SubElement(image, "skeleton", {"label": "face", **shared, **face.notes})
            points, visible = face.pts
            for point, (x, y), seen in zip(names, points, visible, strict=True):
                placed = bool(np.isfinite(x))
                state = {"outside": str(int(not placed)), "occluded": str(int(placed and not seen))}
                position = f"{shortest(x)},{shortest(y)}" if placed else "0,0"
                SubElement(skeleton, "points", state, label=point, source=source, points=position)
            if face.box:
                sides = zip(_SIDES, (str(shortest(side)) for side in face.box), strict=True)
                SubElement(image, "box", {"label": "box", **shared, **dict(sides)})
    return xml_text.serialize(root)


CVAT = Format("cvat", ".xml", _read, _write)
