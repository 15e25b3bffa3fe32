"""Label photos with an outside model, keeping the faces whose views agree."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from mmdvln.cli.sources import Source, find_sources
from mmdvln.cli.workers import in_order
from mmdvln.files.writing import claim, partial_path, protect
from mmdvln.labels import LabelledFace, read_faces
from mmdvln.labels.output import Output, Picture, markup_beside, real_place
from mmdvln.labels.registry import formats, writable
from mmdvln.labels.writing import format_for, open_labels
from mmdvln.markups import get_markup
from mmdvln.media import read_image

if TYPE_CHECKING:
    from mmdvln.workflows.teacher.views import Labeller


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="an image or a folder")
    add("-o", "--out", type=Path, required=True, help="a file, or a folder for pts and labelme")
    add("--format", choices=writable(), help="default: by --out's suffix")
    add("--teacher", default="mediapipe", help="mediapipe (default), mmdvln, or a .py file")
    add("--weights", type=Path, metavar="PATH", help="its weights, such as face_landmarker.task")
    add("--python", metavar="PATH", help="the Python that has its packages; default: this one")
    add("--markup", help="the markup of a .py teacher: a name or a .json file")
    add("--views", type=int, default=4, choices=range(1, 7), help="of each face; default: 4")
    add("--tolerance", type=float, default=0.01, help="by the box's diagonal; default: 0.01")
    add("--max-faces", type=int, metavar="N", help="keep the N largest faces")
    add("--unless-in", type=Path, metavar="LABELS", help="skip the photos that have a face there")
    add("-j", "--jobs", type=int, default=1, metavar="N", help="images at once; default: 1")
    add("--overwrite", action="store_true", help="replace outputs that exist")


def run(args: argparse.Namespace) -> int:
    """Go through every image, past those that cannot be read."""
    from tqdm import tqdm

    from mmdvln.workflows.teacher.teacher import BUILT_IN, Teacher
    from mmdvln.workflows.teacher.views import Labeller

    for flag in ("tolerance", "max_faces", "jobs"):
        if (value := getattr(args, flag)) is not None and not value > 0:
            raise ValueError(f"--{flag.replace('_', '-')} must be above 0; got {value}")
    file, own_markup = BUILT_IN.get(args.teacher.lower(), (Path(args.teacher), None))
    teacher = Teacher(file, args.weights, args.python)
    if not (spec := args.markup or own_markup):
        raise ValueError(f"Say which markup {file} gives, with --markup")
    markup, form = get_markup(spec), args.format or format_for(args.out)
    counts = Counter[str]()

    def fail(error: Exception) -> None:
        counts["failed"] += 1
        tqdm.write(f"mmdvln: {error}", file=sys.stderr)

    sources = find_sources(args.inputs, [], fail, lambda _: counts.update(["skipped"]))
    photos = [source for source in sources if not source.is_video]
    for video in (source for source in sources if source.is_video):
        counts["skipped"] += 1
        name = video.address or video.path
        print(f"mmdvln: skipped {name}: it has several frames or pages", file=sys.stderr)
    outputs = [args.out, partial_path(args.out), markup_beside(args.out)]
    read = file, args.weights, args.markup, args.unless_in
    protect(outputs, [*(photo.path for photo in photos), *read])
    if args.unless_in:
        done = {real_place(face.image) for face in read_faces(args.unless_in, "all")}
        photos = [photo for photo in photos if real_place(photo.path) not in done]
    if not photos:
        raise ValueError("There are no photos to label")
    if formats()[form].suffixes:
        claim(args.out, args.overwrite)
    job = _Job(Labeller(teacher, markup, args.views, args.tolerance), args.max_faces)

    def pictures(answers: Iterable[Callable[[], tuple[Picture, int]]]) -> Iterator[Picture]:
        for answer in tqdm(answers, total=len(photos), unit="file", disable=None):
            try:
                picture, dropped = answer()
            except ValueError as error:
                fail(error)
                continue
            counts.update(images=1, faces=len(picture.faces), dropped=dropped)
            yield picture

    with closing(teacher), closing(in_order(job, photos, min(args.jobs, len(photos)))) as answers:
        # The first face tells whether there is depth, which a table's header has to know.
        ahead, labelled = tee(pictures(answers))
        first = next((face for picture in ahead for face in picture.faces), None)
        del ahead
        if first is None:
            raise ValueError(f"No face was labelled, so {args.out} was not written")
        planned = [Picture(photo.path, photo.name, (0, 0), ()) for photo in photos]
        out = Output(args.out, markup, args.overwrite, planned, predicting=True)
        out.depth = first.depth is not None
        with open_labels(form, out) as write:
            for picture in labelled:
                write(picture)
    notes = "".join(
        f"; {counts[key]} file(s) {key}" for key in ("failed", "skipped") if counts[key]
    )
    print(
        f"{counts['faces']} face(s) model-labelled in {counts['images']} image(s); "
        f"{counts['dropped']} dropped, as their views disagreed{notes}",
        *out.lost,
        sep="\n",
        file=sys.stderr,
    )
    return 1 if counts["failed"] else 0


@dataclass(frozen=True)
class _Job:
    """One photo's labels and how many faces were dropped, in whichever process."""

    labeller: Labeller
    most: int | None

    def __call__(self, photo: Source) -> tuple[Picture, int]:
        cv2.setNumThreads(1)
        image = read_image(photo.path)
        shapes, dropped = self.labeller(image, self.most)
        faces = [
            LabelledFace(
                photo.path,
                shape[:, :2],
                np.ones(len(shape), bool),
                self.labeller.markup,
                model_labelled=True,
                depth=shape[:, 2] if shape.shape[1] == 3 else None,
            )
            for shape in (shape.round(2) for shape in shapes)
        ]
        return Picture(photo.path, photo.name, (image.shape[1], image.shape[0]), faces), dropped
