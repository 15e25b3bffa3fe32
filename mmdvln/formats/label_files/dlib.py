"""dlib's XML, as imglab writes it and ``train_shape_predictor`` reads it.

dlib takes whole pixels only. Our ``exact`` attributes keep the fractions, and dlib ignores them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from mmdvln.formats.label_files import xml_text
from mmdvln.formats.label_files.base import Format, Record, by_image, corners, notes_of, shortest
from mmdvln.formats.pts import Pts, make_pts
from mmdvln.geometry import tight_box
from mmdvln.markups.markup import MAX_POINTS

_SIDES = ("left", "top", "width", "height")


def _read(text: str) -> Iterator[Record]:
    root = xml_text.parse(text)
    count = int(root.get("points", 0))
    if not 0 <= count <= MAX_POINTS:
        raise ValueError(f"it declares {count} points; a face has 1 to {MAX_POINTS}")
    named = (_part_name(part) for part in root.iterfind("images/image/box/part"))
    names = list(map(str, range(count))) or xml_text.in_order(named, others_sorted=True)
    rows = {name: row for row, name in enumerate(names)}
    boxes, parts = (len(root.findall(f"images/image/{path}")) for path in ("box[part]", "box/part"))
    if boxes * len(names) > max(50 * parts, 10**6):
        raise ValueError(f"its {boxes} boxes name {len(names)} parts, and have almost none of them")
    for number, image in enumerate(root.iterfind("images/image"), 1):
        name = image.get("file", "")
        for index, box in enumerate(image.iterfind("box[part]"), 1):
            place, notes = f"image {number} ({name}), box {index}", notes_of(box.attrib)
            try:
                left, top, width, height = (float(xml_text.required(box, key)) for key in _SIDES)
                sides = corners(*_exact(box, [left, top, left + width - 1, top + height - 1]))
                yield Record(place, name, _points(box, rows, bool(count)), sides, notes)
            except ValueError as error:
                yield Record(place, name, error, notes=notes)


def _part_name(part: Element) -> str:
    name = part.get("name", "").strip()
    return name.lstrip("0") or "0" if name.isdecimal() else name


def _points(box: Element, rows: dict[str, int], declared: bool) -> Pts:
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
    return make_pts(xy[:count], origin=0, visible=visible[:count])


def _exact(element: Element, whole: list[float]) -> list[float]:
    """The fractional values, unless someone has since edited the whole ones."""
    exact = [float(word) for word in element.get("exact", "").split()]
    agrees = len(exact) == len(whole) and np.array_equal(np.rint(exact), whole)
    return exact if agrees else whole


def _write(records: Sequence[Record], links: Sequence[tuple[int, int]]) -> str:
    root, count = xml_text.new_root("dataset"), len(records[0].pts.points)
    root.set("points", str(count))
    images = SubElement(root, "images")
    for name, faces in by_image(records).items():
        image = SubElement(images, "image", file=name)
        for face in faces:
            points, visible = face.pts
            sides = list(map(shortest, face.box or tight_box(points)))
            left, top, right, bottom = map(round, sides)
            values = map(str, (left, top, right - left + 1, bottom - top + 1))
            box = SubElement(image, "box", {**dict(zip(_SIDES, values, strict=True)), **face.notes})
            _add_exact(box, sides)
            for index in np.flatnonzero(np.isfinite(points[:, 0])):
                x, y = map(shortest, points[index])
                # dlib orders the parts by their names as text.
                label = str(index).zfill(len(str(count - 1)))
                part = SubElement(box, "part", name=label, x=str(round(x)), y=str(round(y)))
                _add_exact(part, [x, y])
                if not visible[index]:
                    part.set("covered", "1")
    return xml_text.serialize(root)


def _add_exact(element: Element, values: Sequence[float]) -> None:
    if not all(value.is_integer() for value in values):
        element.set("exact", " ".join(map(str, values)))


DLIB = Format("dlib", ".xml", _read, _write)
