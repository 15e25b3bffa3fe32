"""COCO keypoints, as MMPose and most labelling tools write them, and COCO-WholeBody's faces."""

from __future__ import annotations

import json
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from mmdvln.files.reading import check_version, read_text
from mmdvln.geometry import tight_box
from mmdvln.labels.face import (
    FORMAT_VERSION,
    MEASURES,
    MODEL_LABELLED,
    Broken,
    Found,
    LabelledFace,
    PointNames,
    corners,
    first_page,
    noted_fields,
    read_face,
)
from mmdvln.labels.image_root import ImageRoot, stated_root
from mmdvln.labels.kinds import face_kinds
from mmdvln.labels.output import Output, Picture, Write, file_writer, numbers
from mmdvln.labels.pts import Pts, make_pts
from mmdvln.labels.registry import Format, Request, head, register

logger = logging.getLogger(__name__)

_DESCRIPTION = "face landmarks from mmdvln"


class Category(NamedTuple):
    """A kind of object, and the names of its keypoints, if the file has them."""

    name: str
    points: tuple[str, ...]


_NO_CATEGORY = Category("", ())


def read_categories(data: Mapping[str, Any]) -> dict[str, Category]:
    """A file's categories, by their ids as text."""
    try:
        return {
            str(one["id"]): Category(
                str(one.get("name", one["id"])), tuple(map(str, one.get("keypoints") or ()))
            )
            for one in data.get("categories") or ()
        }
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError("its categories must be a list, and each needs an id") from error


def is_ignored(annotation: Mapping[str, Any]) -> bool:
    """Whether an annotation is of a crowd, or is otherwise marked to be left out."""
    return any(annotation.get(key) in (1, "1") for key in ("iscrowd", "ignore"))


def _read(request: Request) -> Iterator[Found]:
    data = json.loads(read_text(request.path))
    try:
        names = {image["id"]: os.fspath(image["file_name"]) for image in data["images"]}
        frames = {image["id"]: image.get("frame_id") for image in data["images"]}
        annotations = [dict(annotation) for annotation in data["annotations"]]
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise ValueError(
            "COCO JSON needs a list of images, each with an id and a file_name, "
            "and a list of annotations"
        ) from error
    info = data["info"] if isinstance(data.get("info"), dict) else {}
    description = str(info.get("description", "")).lower()
    shared = {}
    if ours := description.endswith(_DESCRIPTION):
        check_version(info.get("format_version", 0), FORMAT_VERSION)
        origin = MODEL_LABELLED if MODEL_LABELLED in description else ""
        shared = {"markup": info.get("markup"), "origin": origin}

    points_key, box_key = "keypoints", "bbox"
    if any("face_kpts" in annotation for annotation in annotations):
        points_key, box_key = "face_kpts", "face_box"
        logger.info("%s: taken as COCO-WholeBody, for its faces' points", request.path)
    faces = []
    for number, annotation in enumerate(annotations, 1):
        if (
            is_ignored(annotation)
            or not annotation.get(points_key)
            or not annotation.get("face_valid", True)
        ):
            continue
        try:
            keypoints = np.array(annotation[points_key], np.float64).reshape(-1, 3)
        except (TypeError, ValueError, OverflowError):
            cause = f"its {points_key} must be a list of x, y and a flag for each point"
            yield Broken(f"annotation {number}", cause)
            annotations[number - 1] = {}
            continue
        if (keypoints[:, 2] > 0).any():
            faces.append((number, annotation, keypoints))
    if annotations and all(annotations) and not faces:
        raise ValueError("it seems to be COCO for detection: no annotation has keypoints")
    if passed := sum(map(bool, annotations)) - len(faces):
        logger.info("%s: passed over %d crowd(s) or box(es) without points", request.path, passed)

    categories = read_categories(data) if points_key == "keypoints" else {}
    kinds = [categories.get(str(one.get("category_id")), _NO_CATEGORY) for _, one, _ in faces]
    posed = {kind.name: kind.points for kind in categories.values() if kind.points}
    wanted = face_kinds(request.path, posed | dict(kinds), [kind.name for kind in kinds])

    # COCO flags a covered point 1 and a visible one 2; most of MMPose's face files flag all 1.
    chosen = [(*face, k.points) for face, k in zip(faces, kinds, strict=True) if k.name in wanted]
    uses_two = ours or any((keypoints[:, 2] >= 2).any() for _, _, keypoints, _ in chosen)

    def load(annotation: dict[str, Any], keypoints: np.ndarray) -> tuple[str, Pts]:
        try:
            name = names[annotation["image_id"]]
        except (KeyError, TypeError):
            raise ValueError("its image_id is missing, or is not among the images") from None
        name = first_page(name, frames[annotation["image_id"]]) if ours else name
        xy, flags = keypoints[:, :2], keypoints[:, 2]
        xy = np.where(flags[:, None] > 0, xy, np.nan)
        return name, make_pts(xy, origin=0, visible=flags >= 2 if uses_two else flags > 0)

    for number, annotation, keypoints, point_names in chosen:
        fields = noted_fields(shared | annotation)
        if not ours and len(set(point_names)) == len(point_names) == len(keypoints):
            fields["naming"] = PointNames(point_names)
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            x, y, width, height = map(float, annotation[box_key])
            fields["box"] = corners(x, y, x + width, y + height)
        for field, key in (("scores", "keypoint_scores"), ("depth", "keypoint_depth")):
            with suppress(KeyError, TypeError, ValueError, OverflowError):
                fields[field] = np.array(annotation[key], np.float32).reshape(len(keypoints))
        yield read_face(f"annotation {number}", load, annotation, keypoints, **fields)


def _write(stream: TextIO, out: Output) -> Iterator[Write]:
    markup, root = out.markup, ImageRoot(out, out.name_of)
    links = [[start + 1, end + 1] for line in markup.lines for start, end in pairwise(line)]
    names = [f"kpt-{index}" for index in range(markup.num_points)]
    category = {"id": 1, "name": "face", "keypoints": names, "skeleton": links}
    description = f"{MODEL_LABELLED} {_DESCRIPTION}" if out.predicting else _DESCRIPTION
    info = {
        "description": description.capitalize(),
        "format_version": FORMAT_VERSION,
        "markup": markup.name,
        **root.note,
    }
    stream.write(f'{{"info": {json.dumps(info)},\n"categories": [{json.dumps(category)}],\n')
    stream.write('"images": [')
    images = annotations = 0

    def write(picture: Picture) -> None:
        nonlocal images, annotations
        width, height = picture.size
        image = {
            "id": images + 1,
            "file_name": root.name_of(picture.path),
            "width": width,
            "height": height,
        }
        image |= {} if picture.frame is None else {"frame_id": picture.frame}
        stream.write(f"{',' if images else ''}\n{json.dumps(image)}")
        images += 1
        for face in picture.faces:
            entry = {
                "id": annotations + 1,
                "image_id": images,
                **_annotation(face),
                **out.notes(face),
            }
            later.write(f"{',' if annotations else ''}\n{json.dumps(entry)}")
            annotations += 1

    with tempfile.TemporaryFile("w+", encoding="utf-8") as later:  # Annotations follow all images.
        yield write
        stream.write('],\n"annotations": [')
        later.seek(0)
        shutil.copyfileobj(later, stream)
        stream.write("]}\n")


def _annotation(face: LabelledFace) -> dict[str, Any]:
    placed = np.isfinite(face.points[:, 0])
    x0, y0, x1, y1 = numbers(face.box or tight_box(face.points))
    flags = (placed.astype(int) + face.visible).tolist()
    rows = zip(numbers(np.nan_to_num(face.points)), flags, strict=True)
    entry = {
        "category_id": 1,
        "iscrowd": 0,
        "bbox": [x0, y0, round(x1 - x0, 8), round(y1 - y0, 8)],
        "area": round((x1 - x0) * (y1 - y0), 3),
        "num_keypoints": int(placed.sum()),
        "keypoints": [value for (x, y), flag in rows for value in (x, y, flag)],
    }
    if face.scores is not None:
        entry |= {
            "keypoint_scores": numbers(face.scores),
            "score": round(float(face.scores.mean()), 3),
        }
    if face.depth is not None:
        entry["keypoint_depth"] = numbers(face.depth)
    details = face.details or {}
    entry |= {key: details[key] for key in MEASURES if details.get(key) is not None}
    track = details.get("id")
    return entry if track is None else {**entry, "track_id": track}


def _recognise(path: Path) -> bool:
    return bool(re.match(r'\s*\{.*"(file_name|image_id)"\s*:', head(path), re.DOTALL))


register(
    Format("coco", 31, _recognise, _read, file_writer(_write), (".json",), image_root=stated_root)
)
