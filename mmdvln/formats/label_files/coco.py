"""COCO keypoints, as MMPose's face datasets and most labelling tools write them."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mmdvln.formats.label_files.base import (
    FORMAT_VERSION,
    MODEL_LABELLED,
    Corners,
    Format,
    Record,
    by_image,
    check_version,
    corners,
    notes_of,
    shortest,
)
from mmdvln.formats.pts import make_pts
from mmdvln.geometry import tight_box

_DESCRIPTION = "Face landmarks from mmdvln"


def _read(text: str) -> Iterator[Record]:
    data = json.loads(text)
    try:
        names = {image["id"]: image["file_name"].replace("\\", "/") for image in data["images"]}
        annotations = list(data["annotations"])
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            "COCO JSON needs a list of images, each with an id and a file_name, "
            "and a list of annotations"
        ) from error
    info = data["info"] if isinstance(data.get("info"), dict) else {}
    description = str(info.get("description", "")).lower()
    ours = description.endswith(_DESCRIPTION.lower())
    check_version(ours and info.get("format_version"))
    shared = {"origin": MODEL_LABELLED} if ours and MODEL_LABELLED in description else {}

    faces = []
    for index, annotation in enumerate(annotations):
        place = f"annotation {index + 1}"
        try:
            name, keypoints = _parse(annotation, names)
        except ValueError as error:
            yield Record(place, "", error)
            continue
        if (keypoints[:, 2] > 0).any():
            faces.append((place, name, keypoints, annotation))

    # COCO flags a covered point 1 and a visible one 2; most of MMPose's face files flag all 1.
    visible = 2 if ours or any((face[2][:, 2] >= 2).any() for face in faces) else 1
    for place, name, keypoints, annotation in faces:
        notes = {**shared, **notes_of(annotation)}
        try:
            xy = np.where(keypoints[:, 2:] > 0, keypoints[:, :2], np.nan)
            labels = make_pts(xy, origin=0, visible=keypoints[:, 2] >= visible)
        except ValueError as error:
            yield Record(place, name, error, notes=notes)
        else:
            yield Record(place, name, labels, _box(annotation), notes)


def _parse(annotation: Any, names: dict[Any, str]) -> tuple[str, np.ndarray]:
    """Return an annotation's image and its ``(K, 3)`` keypoints."""
    try:
        name = names[annotation["image_id"]]
    except (KeyError, TypeError):
        raise ValueError("its image_id is missing, or is not among the images") from None
    try:
        keypoints = np.array(annotation["keypoints"], dtype=np.float64).reshape(-1, 3)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise ValueError("its keypoints must be a list of x, y and a flag for each point") from None
    return name, keypoints[:0] if annotation.get("iscrowd") in (1, "1") else keypoints


def _box(annotation: dict[str, Any]) -> Corners | None:
    """The box, if it is usable. Nothing is cropped by it, so a bad one does not spoil a face."""
    try:
        x, y, width, height = map(float, annotation["bbox"])
        return corners(x, y, x + width, y + height)
    except (KeyError, TypeError, ValueError, OverflowError):
        return None


def _write(records: Sequence[Record], links: Sequence[tuple[int, int]]) -> str:
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for name, faces in by_image(records).items():
        width, height = faces[0].size
        images.append({"id": len(images) + 1, "file_name": name, "width": width, "height": height})
        for face in faces:
            where = {"id": len(annotations) + 1, "image_id": len(images), "category_id": 1}
            annotations.append({**where, **_annotation(face), **face.notes})
    names = [f"kpt-{index}" for index in range(len(records[0].pts.points))]
    skeleton = [[start + 1, end + 1] for start, end in links]
    data = {
        "info": {"description": _DESCRIPTION, "format_version": FORMAT_VERSION},
        "images": images,
        "annotations": annotations,
        "categories": [{"id": 1, "name": "face", "keypoints": names, "skeleton": skeleton}],
    }
    return json.dumps(data, allow_nan=False) + "\n"


def _annotation(face: Record) -> dict[str, Any]:
    points, visible = face.pts
    placed = np.isfinite(points[:, 0])
    x0, y0, x1, y1 = map(shortest, face.box or tight_box(points))
    rows = zip(np.nan_to_num(points), (placed.astype(int) + visible).tolist(), strict=True)
    return {
        "iscrowd": 0,
        "bbox": [x0, y0, round(x1 - x0, 8), round(y1 - y0, 8)],
        "area": round((x1 - x0) * (y1 - y0), 3),
        "num_keypoints": int(placed.sum()),
        "keypoints": [v for (x, y), flag in rows for v in (shortest(x), shortest(y), flag)],
    }


COCO = Format("coco", ".json", _read, _write)
