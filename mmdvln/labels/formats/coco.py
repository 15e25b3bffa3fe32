"""COCO keypoints, as MMPose and most labelling tools write them, and COCO-WholeBody's faces."""

from __future__ import annotations

import json
import logging
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, TextIO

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
    corners,
    noted_fields,
    read_face,
)
from mmdvln.labels.output import Output, Picture, Write, file_writer, numbers
from mmdvln.labels.pts import Pts, make_pts
from mmdvln.labels.registry import Format, Request, head, register

logger = logging.getLogger(__name__)

_DESCRIPTION = "face landmarks from mmdvln"


def _read(request: Request) -> Iterator[Found]:
    data = json.loads(read_text(request.path))
    try:
        names = {image["id"]: image["file_name"].replace("\\", "/") for image in data["images"]}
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
        crowd = annotation.get("iscrowd") in (1, "1")
        if crowd or not annotation.get(points_key) or not annotation.get("face_valid", True):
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

    # COCO flags a covered point 1 and a visible one 2; most of MMPose's face files flag all 1.
    uses_two = ours or any((keypoints[:, 2] >= 2).any() for *_, keypoints in faces)

    def load(annotation: dict[str, Any], keypoints: np.ndarray) -> tuple[str, Pts]:
        try:
            name = names[annotation["image_id"]]
        except (KeyError, TypeError):
            raise ValueError("its image_id is missing, or is not among the images") from None
        xy, flags = keypoints[:, :2], keypoints[:, 2]
        xy = np.where(flags[:, None] > 0, xy, np.nan)
        return name, make_pts(xy, origin=0, visible=flags >= 2 if uses_two else flags > 0)

    for number, annotation, keypoints in faces:
        fields = noted_fields(shared | annotation)
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            x, y, width, height = map(float, annotation[box_key])
            fields["box"] = corners(x, y, x + width, y + height)
        for field, key in (("scores", "keypoint_scores"), ("depth", "keypoint_depth")):
            with suppress(KeyError, TypeError, ValueError, OverflowError):
                fields[field] = np.array(annotation[key], np.float32).reshape(len(keypoints))
        yield read_face(f"annotation {number}", load, annotation, keypoints, **fields)


def _write(stream: TextIO, out: Output) -> Iterator[Write]:
    markup = out.markup
    links = [[start + 1, end + 1] for line in markup.lines for start, end in pairwise(line)]
    names = [f"kpt-{index}" for index in range(markup.num_points)]
    category = {"id": 1, "name": "face", "keypoints": names, "skeleton": links}
    description = f"{MODEL_LABELLED} {_DESCRIPTION}" if out.predicting else _DESCRIPTION
    info = {
        "description": description.capitalize(),
        "format_version": FORMAT_VERSION,
        "markup": markup.name,
    }
    stream.write(f'{{"info": {json.dumps(info)},\n"categories": [{json.dumps(category)}],\n')
    stream.write('"images": [')
    images = annotations = 0

    def write(picture: Picture) -> None:
        nonlocal images, annotations
        width, height = picture.size
        image = {
            "id": images + 1,
            "file_name": out.name_of(picture.path),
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


register(Format("coco", 31, _recognise, _read, file_writer(_write), (".json",)))
