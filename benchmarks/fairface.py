"""Agreement with MediaPipe's Face Landmarker on FairFace: the mesh, the gaze, and each group."""

from __future__ import annotations

import argparse
import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from benchmarks import samples as data
from benchmarks.samples import Sample
from benchmarks.setting import figure, interval, label, options, percent, start, table
from mmdvln import Face, Landmarker, geometry
from mmdvln.labels import read_faces
from mmdvln.markups import Markup, get_markup
from mmdvln.media import read_image
from mmdvln.scoring.measures import mean_error
from mmdvln.workflows.teacher.deriving import derive

FRONTAL = 10  # degrees of yaw
GROUPINGS = ("age", "gender", "race")


def load(args: argparse.Namespace) -> list[Sample]:
    """The test photos' labels, or those of the training photos that `open` holds back."""
    root = args.data / "fairface"
    if args.split == "test":
        faces = read_faces(root, "all", ann_file="test.jsonl", markup="mesh478")
    else:
        faces = read_faces(root, "val", ann_file="train.jsonl", markup="mesh478", val_fraction=0.02)
    return [Sample(read_image(face.image), face.points, face) for face in faces[: args.limit]]


def gaze(points: np.ndarray, markup: Markup) -> np.ndarray:
    """Where both pupils lie between their eyes' corners, from 0 on the image's left to 1."""
    eyes = [points[list(markup.parts[f"{side}_eye"])] for side in ("right", "left")]
    across = eyes[1].mean(axis=0) - eyes[0].mean(axis=0)
    places = []
    for side, eye in zip(("right", "left"), eyes, strict=True):
        pupil = points[list(markup.parts[f"{side}_pupil"])].mean(axis=0)
        places.append((pupil @ across - (eye @ across).min()) / np.ptp(eye @ across))
    return np.array(places)


def correlation(found: np.ndarray, truth: np.ndarray) -> float:
    """Pearson's, over (N, 2) places. Each eye's own mean is taken out first."""
    return np.corrcoef([(x - x.mean(axis=0)).ravel() for x in (found, truth)])[0, 1]


def moved(sample: Sample, index: int) -> Sample:
    """The face rolled, off centre and in a larger picture, with its edges mirrored outward."""
    random, side = np.random.default_rng(index), sample.image.shape[0]
    centre = (sample.box[:2] + sample.box[2:]) / 2
    matrix = np.array(cv2.getRotationMatrix2D(centre.tolist(), random.uniform(-30, 30), 1), float)
    matrix[:, 2] += side * random.uniform(0.1, 0.5, 2)
    size = (round(1.6 * side),) * 2
    image = cv2.warpAffine(sample.image, matrix, size, borderMode=cv2.BORDER_REFLECT)
    return replace(sample, image=image, points=geometry.transform(sample.points, matrix))


def mesh_row(
    find: Landmarker, faces: Sequence[Sample], answers: Sequence[Face | None]
) -> list[str]:
    errors = data.errors(answers, faces, "inter_ocular")
    elsewhere = [moved(sample, index) for index, sample in enumerate(faces)]
    again = data.errors(data.from_detector(find, elsewhere, "mesh478"), elsewhere, "inter_ocular")
    depths = [
        abs(face.depth - sample.label.depth).mean() / sample.side
        for face, sample in zip(answers, faces, strict=True)
        if face and face.depth is not None
    ]
    found = f"{np.isfinite(errors).sum()} of {len(faces)}"
    return [found, interval(errors), percent(mean_error(again)), percent(mean_error(depths))]


def gaze_row(faces: Sequence[Sample], answers: Sequence[Face | None]) -> list[str]:
    pairs = [(face, sample) for face, sample in zip(answers, faces, strict=True) if face]
    found = np.array([gaze(face.points, face.definition) for face, _ in pairs])
    truth = np.array([gaze(sample.points, sample.label.markup) for _, sample in pairs])
    frontal = np.array([bool(face.pose and abs(face.pose.yaw) < FRONTAL) for face, _ in pairs])
    return [figure(correlation(found, truth)), figure(correlation(found[frontal], truth[frontal]))]


def by_group(args: argparse.Namespace, faces: Sequence[Sample]) -> Iterator[list[object]]:
    root, ibug68 = args.data / "fairface", get_markup("ibug68")
    taught = {
        s.label.image.resolve(): Sample(
            s.image, derive(s.points, "ibug68"), replace(s.label, markup=ibug68)
        )
        for s in faces
    }
    with open(root / "groups.csv", newline="", encoding="utf-8") as file:
        photos = {(root / row["file"]).resolve(): row for row in csv.DictReader(file)}
    every = args.split == "test" and not args.limit
    finders, groups = [Landmarker(model) for model in args.models], defaultdict(list)
    for path, about in photos.items():
        if path in taught or (every and path.parent.name == "test"):
            sample = taught.get(path)
            figures = [float(sample is not None)]
            for find in finders:
                figures.append(float(bool(find(path))))
                if sample is None:
                    figures.append(np.nan)
                else:
                    answers = data.from_detector(find, [sample], "ibug68")
                    figures += data.errors(answers, [sample], "inter_ocular").tolist()
            for key in ((-1, "All"), *enumerate(about[name] for name in GROUPINGS)):
                groups[key].append(figures)
    for key in sorted(groups, key=_order):
        means = [mean_error(column) for column in np.transpose(groups[key])]
        pairs = zip(means[1::2], means[2::2], strict=True)
        cells = [f"{percent(found, 1)}, {percent(error)}" for found, error in pairs]
        yield [key[1], len(groups[key]), percent(means[0], 1), *cells]


def _order(key: tuple[int, str]) -> tuple[int, int, str]:
    """Ages go by their first number."""
    return key[0], int([*re.findall(r"\d+", key[1]), 0][0]), key[1]


def run(args: argparse.Namespace) -> None:
    faces, meshes, gazes = load(args), [], []
    for model in args.models:
        find = Landmarker(model)
        for markup in (m.name for m in find.info.markups if "left_pupil" in m.parts):
            answers = data.from_detector(find, faces, markup)
            gazes.append([label(model), f"`{markup}`", *gaze_row(faces, answers)])
            if markup == "mesh478":
                meshes.append([label(model), *mesh_row(find, faces, answers)])
    header = ["", "Faces detected", "Inter-ocular error", "Rolled and moved", "Depth, by the side"]
    table("`mesh478` against the teacher, from our detector", header, meshes, "mesh")
    header = ["Model", "Markup", "All faces", f"Within {FRONTAL} degrees of yaw"]
    table("Correlation of the pupils' place with the teacher's", header, gazes, "gaze")
    header = ["Group", "Photos", "The teacher finds", *map(label, args.models)]
    title = "Photos given a face, and `ibug68`'s inter-ocular distance from the teacher's"
    table(title, header, by_group(args, faces), "groups")


if __name__ == "__main__":
    start(options(__doc__), run)
