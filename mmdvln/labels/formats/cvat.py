"""CVAT for images 1.1, of a task or a project. A face is a skeleton, a list, or single points."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any, TextIO
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from mmdvln.files.reading import read_text
from mmdvln.labels import xml_text
from mmdvln.labels.face import FORMAT_VERSION, Broken, Found, corners, noted_fields, read_face
from mmdvln.labels.kinds import face_kinds, names_a_face
from mmdvln.labels.objects import Drawn, Frame, faces_among, group_marks, looks_like_a_face
from mmdvln.labels.output import Output, Picture, Write, file_writer, numbers, real_place
from mmdvln.labels.registry import Format, Request, head, register
from mmdvln.labels.shapes import PointOrder, Shape

_SIDES = ("xtl", "ytl", "xbr", "ybr")
_IMAGES = "mmdvln_images"  # the folder that the names start from, if that is not the file's own


def _read(request: Request) -> Iterator[Found]:
    root = xml_text.parse(read_text(request.path))
    if root.find("track") is not None:
        raise ValueError('it is "CVAT for video"; export the task as "CVAT for images"')
    labels = root.findall("meta/*/labels/label")
    images = root.findall("image")
    skeletons: list[Drawn] = []
    loose: list[Drawn] = []
    for number, image in enumerate(images):
        skeletons += _skeletons(image, number)
        try:
            loose += _loose(image, number)
        except ValueError as error:
            yield Broken(f"image {number + 1} ({image.get('name')})", str(error))
    found = _faces(request.path, skeletons, loose, labels)
    # Each skeleton numbers its points anew, so the others' say nothing of a face's.
    parents = {"", *(face.kind for face in found)}
    own = (label for label in labels if label.findtext("parent", "") in parents)
    declared = [label.findtext("name", "") for label in own]
    order = PointOrder([face.shapes for face in found], declared, listed=bool(skeletons))
    counts = Counter[int]()
    for face in found:
        number, attributes = face.owner
        image = images[number]
        name = image.get("name", "")
        path = "/".join(filter(None, (root.get(_IMAGES), image.get("subset"), name)))
        counts[number] += 1
        fields = noted_fields({"split": image.get("subset"), **attributes})
        yield read_face(
            f"image {number + 1} ({name}), face {counts[number]}",
            lambda path, shapes: (path, order(shapes)),
            path,
            face.shapes,
            box=face.box,
            naming=order.naming(face.shapes),
            **fields,
        )


def _skeletons(image: Element, number: int) -> Iterator[Drawn]:
    """Each is owned by its image's number and its own attributes."""
    boxes = {_group(box): _frame(box).box for box in image.iterfind("box") if _group(box)}
    for one in image.iterfind("skeleton"):
        shapes, box = list(map(_shape, one.iterfind("points"))), boxes.get(_group(one))
        yield Drawn(shapes, one.get("label", ""), box, (number, one.attrib))


def _loose(image: Element, number: int) -> list[Drawn]:
    """The objects that the points outside any skeleton make."""
    taken = set(map(_group, image.iterfind("skeleton"))) - {None}
    free = (one for one in image if one.tag in ("points", "box") and _group(one) not in taken)
    marks = [_shape(one) if one.tag == "points" else _frame(one) for one in free]
    return group_marks(marks, (number, {}))


def _faces(
    path: Path, skeletons: Sequence[Drawn], loose: Sequence[Drawn], labels: Sequence[Element]
) -> list[Drawn]:
    kinds = {
        label.findtext("name", ""): list[str]()
        for label in labels
        if label.findtext("type") == "skeleton"
    }
    kinds |= {one.kind: [shape.name for shape in one.shapes] for one in skeletons}
    named = any(map(looks_like_a_face, skeletons))
    if not skeletons or (not named and any(map(looks_like_a_face, loose))):
        return faces_among(path, loose)
    wanted = face_kinds(path, kinds, [one.kind for one in skeletons])
    faces = [one for one in skeletons if one.kind in wanted]
    # Beside skeletons, loose points are a face only if they have a face's name, or its points'.
    names = {shape.name for face in faces for shape in face.shapes}
    for one in loose:
        own = {shape.name for shape in one.shapes}
        if one.size > 1 and (names_a_face(one.kind) or own <= names):
            faces.append(one)
    return sorted(faces, key=lambda face: face.owner[0])


def _group(element: Element) -> str | None:
    return None if element.get("group_id", "0") == "0" else element.get("group_id")


def _frame(box: Element) -> Frame:
    return Frame(box.get("label", ""), corners(*map(box.get, _SIDES)), _group(box))


def _shape(part: Element) -> Shape:
    pairs: Any = [pair.split(",") for pair in part.get("points", "").strip().rstrip(";").split(";")]
    xy = [(np.nan, np.nan)] * len(pairs) if part.get("outside") == "1" else pairs
    return Shape(part.get("label", ""), xy, part.get("occluded") == "1", _group(part))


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

    note = {_IMAGES: top.as_posix()} if elsewhere else {}
    stream.write(xml_text.opening("annotations", FORMAT_VERSION, **note))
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
