"""The boxes that ``mmdvln predict`` takes from labels, in place of the detector's."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mmdvln.cli.sources import Source
from mmdvln.files.reading import DataError, read_text
from mmdvln.geometry import fit_box, tight_box
from mmdvln.labels.face import Broken, Found, LabelledFace, corners, read_face
from mmdvln.labels.finder import ImageFinder
from mmdvln.labels.formats.coco import is_ignored, read_categories
from mmdvln.labels.label_file import read_label_file
from mmdvln.labels.locating import choose_files, locate
from mmdvln.labels.pts import Pts
from mmdvln.labels.reading import scan
from mmdvln.labels.registry import Format, Request
from mmdvln.runtime.query import OUTLINE_POINTS, Query

_NO_IMAGE = "its image is missing"
_TO_WHOLE_FACE = (0, 0, 2)  # A few points, such as the usual five, span half the face.

Boxes = Sequence[Sequence[float]]


def whole_image(image: np.ndarray) -> Boxes:
    """The box that MMPose takes where it is given none."""
    return [(0, 0, image.shape[1], image.shape[0])]


class LabelledBoxes:
    """The boxes in a label file or a labelled folder, by image.

    Args:
        query: The markup that will be predicted in them.
        sources: The images that are wanted; all that the labels name if there are none.
        images: The folder that the labels' names start from. By default it is looked for by the
            labels, and then among ``inputs``.
        category: In a COCO file, the one category to take.
        report: Called for each label that is broken.

    Attributes:
        sources: The images to go through.
        files: The label files that were read.
    """

    def __init__(
        self,
        path: Path,
        query: Query,
        sources: Sequence[Source],
        inputs: Sequence[str],
        images: Path | None,
        category: str | None,
        report: Callable[[Exception], None],
    ) -> None:
        if video := next((source for source in sources if source.is_video), None):
            raise ValueError(f"{video.path}: --boxes is for images; a video takes --whole-image")
        wanted = {os.path.realpath(source.path) for source in sources}
        near = [given if given.is_dir() else given.parent for given in map(Path, inputs)]
        for folder in [images] if images else [None, *dict.fromkeys(near)]:
            found = _read(path, folder, query.is_face, category)
            faces = [face for face in found if isinstance(face, LabelledFace)]
            faces = [f for f in faces if not wanted or os.path.realpath(f.image) in wanted]
            if faces:
                break
        broken = [face for face in found if isinstance(face, Broken)]
        if not faces:
            advice = "" if images else " If they are elsewhere, add --images DIR."
            example = f" For example, {broken[0]}" if broken else ""
            raise DataError(f"{path} has no box for any of the images.{advice}{example}")
        for label in broken:
            if not (wanted and _NO_IMAGE in label.cause):  # Those are for other images.
                report(DataError(str(label)))

        self._query, self.files = query, {path, *(face.file for face in faces)}
        self._faces: dict[str, list[LabelledFace]] = {}
        for face in faces:
            x0, y0, x1, y1 = self._rough_box(face)
            if x1 > x0 and y1 > y0:
                self._faces.setdefault(os.path.realpath(face.image), []).append(face)
            else:
                report(DataError(f"{face.source}: its box has no area"))
        self.sources = list(sources) or _sources([own[0].image for own in self._faces.values()])

    def of(self, source: Source) -> Boxes:
        """An image's boxes, in the labels' order. Those of the model's own points are tight."""
        faces, query = self._faces.get(os.path.realpath(source.path), []), self._query
        if query.is_face and all(len(face.points) == query.count for face in faces):
            return [tight_box(face.points).tolist() for face in faces]
        return list(map(self._rough_box, faces))

    def _rough_box(self, face: LabelledFace) -> Sequence[float]:
        """For a face, its points say most. Any other model was trained on the labels' own boxes."""
        if face.box and (not self._query.is_face or _is_bare_box(face)):
            return face.box
        if not self._query.is_face:
            return list(map(float, self._query.untight(tight_box(face.points))))
        few = len(face.points) < OUTLINE_POINTS
        box = tight_box(face.points)
        return (fit_box(box, _TO_WHOLE_FACE) if few else box).tolist()


def _read(path: Path, images: Path | None, is_face: bool, category: str | None) -> list[Found]:
    form, top = locate(path)
    file = path if path.is_file() else None
    if form.name != "coco":
        if category is not None:
            raise ValueError(f"{path}: --category is for a COCO file, and this is {form.name}")
        return scan(form, top, file, images)
    if is_face and category is None:
        with suppress(DataError):  # Without keypoints, it may still have boxes.
            found = scan(form, top, file, images)
            if any(isinstance(face, LabelledFace) for face in found):
                return found
    boxes: Format = replace(form, read=partial(_read_coco_boxes, category=category))
    found, finder = [], ImageFinder()
    for one in [file] if file else choose_files(top):
        try:
            named = read_label_file(boxes, Request(one, images, finder), top, "train")
        except ValueError as error:
            raise DataError(f"{one}: {error}") from error
        found += [face for face, _ in named]
    return found


def _read_coco_boxes(request: Request, category: str | None) -> Iterator[Found]:
    """Every box but a crowd's, as a face whose two points are its corners."""
    data = json.loads(read_text(request.path))
    try:
        images = {image["id"]: str(image["file_name"]) for image in data["images"]}
        categories = read_categories(data)
        annotations = list(enumerate(data["annotations"], 1))
        kinds = {n: categories.get(str(one.get("category_id"))) for n, one in annotations}
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            "COCO JSON needs a list of images, each with an id and a file_name, "
            "and a list of annotations"
        ) from error
    names = {number: kind.name if kind else "" for number, kind in kinds.items()}
    present = sorted(set(names.values()))
    posed = any(one.get("keypoints") for _, one in annotations)
    posed = posed and len({kind.points for kind in kinds.values() if kind}) < 2
    # The categories of a keypoint set, such as AP-10K's species, share one markup.
    if category not in present if category else len(present) > 1 and not posed:
        raise ValueError(f"choose its boxes with --category, from {', '.join(present)}")
    for number, one in annotations:
        if not is_ignored(one) and category in (None, names[number]):
            box = _coco_box(one)
            yield read_face(f"annotation {number}", _load_box, images, one, box, box=box)


def _coco_box(annotation: dict[str, Any]) -> Sequence[float] | None:
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        x, y, width, height = map(float, annotation["bbox"])
        return corners(x, y, x + width, y + height)
    return None


def _load_box(
    images: dict[Any, str], annotation: dict[str, Any], box: Sequence[float] | None
) -> tuple[str, Pts]:
    if box is None:
        raise ValueError("its bbox must be x, y, width and height")
    with suppress(KeyError, TypeError):
        return images[annotation["image_id"]], Pts(np.reshape(box, (2, 2)), np.ones(2, bool))
    raise ValueError("its image_id is missing, or is not among the images")


def _is_bare_box(face: LabelledFace) -> bool:
    return tuple(face.points.ravel()) == face.box


def _sources(paths: Sequence[Path]) -> list[Source]:
    """Outputs are named from the folder that all the images are under."""
    places = [Path(os.path.abspath(path)) for path in paths]
    top = os.path.commonpath([place.parent for place in places]) if places else ""
    return [
        Source(p, place.relative_to(top), False) for p, place in zip(paths, places, strict=True)
    ]
