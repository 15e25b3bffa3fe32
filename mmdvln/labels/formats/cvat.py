"""CVAT for images 1.1, of a task or a project. A face is a skeleton, a list, or single points."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, TextIO
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from mmdvln.files.reading import read_text
from mmdvln.labels import xml_text
from mmdvln.labels.face import Found, corners, noted_fields, read_face
from mmdvln.labels.output import Output, Picture, Write, file_writer, numbers, real_place
from mmdvln.labels.registry import Format, Request, head, register
from mmdvln.labels.shapes import PointOrder, Shape, group_shapes

_SIDES = ("xtl", "ytl", "xbr", "ybr")
_IMAGES = "mmdvln_images"  # the folder that the names start from, if that is not the file's own


def _read(request: Request) -> Iterator[Found]:
    root = xml_text.parse(read_text(request.path))
    if root.find("track") is not None:
        raise ValueError('it is "CVAT for video"; export the task as "CVAT for images"')
    faces = []
    for number, image in enumerate(root.iterfind("image"), 1):
        name = image.get("name", "")
        path = "/".join(filter(None, (root.get(_IMAGES), image.get("subset"), name)))
        boxes = {box.get("group_id", "0"): box for box in image.iterfind("box")}
        for index, (attributes, shapes) in enumerate(_faces(image), 1):
            fields = noted_fields({"split": image.get("subset"), **attributes})
            if (group := attributes.get("group_id", "0")) != "0" and group in boxes:
                fields["box"] = corners(*map(boxes[group].get, _SIDES))
            faces.append((f"image {number} ({name}), face {index}", path, shapes, fields))
    declared = [label.findtext("name", "") for label in root.iterfind("meta/*/labels/label")]
    order = PointOrder([shapes for _, _, shapes, _ in faces], declared)
    for place, path, shapes, fields in faces:
        yield read_face(place, lambda path, shapes: (path, order(shapes)), path, shapes, **fields)


def _faces(image: Element) -> Iterator[tuple[Mapping[str, Any], list[Shape]]]:
    """Each face's attributes and shapes."""
    for skeleton in image.iterfind("skeleton"):
        yield skeleton.attrib, list(map(_shape, skeleton.iterfind("points")))
    for shapes in group_shapes(map(_shape, image.iterfind("points"))):
        yield {"group_id": shapes[0].group}, shapes


def _shape(part: Element) -> Shape:
    pairs: Any = [pair.split(",") for pair in part.get("points", "").strip().rstrip(";").split(";")]
    xy = [(np.nan, np.nan)] * len(pairs) if part.get("outside") == "1" else pairs
    return Shape(part.get("label", ""), xy, part.get("occluded") == "1", part.get("group_id", "0"))


def _write(stream: TextIO, out: Output) -> Iterator[Write]:
    # CVAT matches names to those of a task's images, which never lead out of their folder.
    folder = Path(os.path.realpath(out.path.parent if out.path else "."))
    places = [real_place(picture.path).parent for picture in out.planned]
    elsewhere = not all(place.is_relative_to(folder) for place in places)
    top = Path(os.path.commonpath(places)) if elsewhere else folder
    names, image_ids = [str(index + 1) for index in range(out.markup.num_points)], count()

    def write(picture: Picture) -> None:
        name = real_place(picture.path).relative_to(top).as_posix()
        width, height = map(str, picture.size)
        image = Element("image", id=str(next(image_ids)), name=name, width=width, height=height)
        for group, face in enumerate(picture.faces, 1):
            out.cannot_hold("CVAT's XML", face, "scores", "depth")
            source = "auto" if face.model_labelled else "manual"
            shared = {"source": source, "occluded": "0", "z_order": "0", "group_id": str(group)}
            skeleton = SubElement(image, "skeleton", {"label": "face", **shared, **out.notes(face)})
            for point, (x, y), seen in zip(names, numbers(face.points), face.visible, strict=True):
                placed = bool(np.isfinite(x))
                state = {"outside": str(int(not placed)), "occluded": str(int(placed and not seen))}
                position = f"{x},{y}" if placed else "0,0"
                SubElement(skeleton, "points", state, label=point, source=source, points=position)
            if face.box:
                sides = zip(_SIDES, map(str, face.box), strict=True)
                SubElement(image, "box", {"label": "box", **shared, **dict(sides)})
        stream.write(xml_text.serialize(image))

    stream.write(xml_text.opening("annotations", **{_IMAGES: top.as_posix()} if elsewhere else {}))
    stream.write(f"  <version>1.1</version>\n{xml_text.serialize(_meta(names))}")
    yield write
    stream.write("</annotations>\n")


def _meta(names: Sequence[str]) -> Element:
    meta = Element("meta")
    labels = SubElement(SubElement(meta, "task"), "labels")
    for name, kind in [("face", "skeleton"), *((n, "points") for n in names), ("box", "rectangle")]:
        label = SubElement(labels, "label")
        SubElement(label, "name").text, SubElement(label, "type").text = name, kind
        if kind == "points":
            SubElement(label, "parent").text = "face"
    return meta


def _recognise(path: Path) -> bool:
    return xml_text.root_tag(head(path)) == "annotations"


def _without_subset(name: str) -> str:
    """A project's export has a folder for each subset, and the images that went in had none."""
    return name.partition("/")[2]


register(
    Format(
        "cvat", 33, _recognise, _read, file_writer(_write), (".xml",), other_name=_without_subset
    )
)
