"""Error through Landmarker: on 300-W and MERL-RAV beside the peers, and in every markup."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks import samples as data
from benchmarks.mapping import open_mapped
from benchmarks.peers import LANDMARKER, meshes
from benchmarks.samples import Sample
from benchmarks.setting import figure, interval, label, options, percent, start, table
from mmdvln import Face, Landmarker
from mmdvln.scoring.measures import failure_rate, mean_error
from mmdvln.workflows.adapt.adapting import adapt

Answers = Sequence[Face | np.ndarray | None]
COLUMNS = ["", "Faces", "300-W common", "challenging", "full", "full, inter-ocular"]
COLUMNS += ["MERL-RAV frontal", "all"]
ADAPTING_FACES = 50


def row(name: str, answers: Answers, w300: list[Sample], merl: list[Sample]) -> list[str]:
    pupil = data.errors(answers[: len(w300)], w300, "inter_pupil")
    ocular = data.errors(answers[: len(w300)], w300, "inter_ocular")
    diagonal = data.errors(answers[len(w300) :], merl, "box_diagonal")
    parts = [pupil[data.subsets(w300) == part] for part in ("common", "challenging")]
    return [
        name,
        str(sum(answer is not None for answer in answers)),
        *(percent(mean_error(part)) for part in parts),
        interval(pupil),
        *(
            percent(mean_error(e))
            for e in (ocular, diagonal[data.subsets(merl) == "frontal"], diagonal)
        ),
    ]


def beside_peers(args: argparse.Namespace) -> None:
    w300, merl = data.load_set(args, "ibug68"), data.load_set(args, "merl68")
    faces, found_by_all = w300 + merl, np.ones(len(w300) + len(merl), bool)
    everyone: dict[str, Answers] = {
        label(model): data.from_box(Landmarker(model), faces, "ibug68") for model in args.models
    }
    harsher: dict[str, Answers] = {}
    if boxes := data.open_dlib(args):
        found = [boxes.detected(sample.image, sample.box) for sample in faces]
        found_by_all &= [box is not None for box in found]
        everyone["dlib"], harsher["dlib, told only the true box"] = (
            [
                boxes.dlib.points(sample.image, stand_in(sample) if box is None else box)
                for sample, box in zip(faces, found, strict=True)
            ]
            for stand_in in (lambda s: boxes.typical(s.points), lambda s: boxes.shifted(s.box))
        )
    if "mediapipe" in args.peers:
        mapped = open_mapped(meshes(args.data)[LANDMARKER], args.data)
        everyone[LANDMARKER] = [mapped.points(sample) for sample in faces]
        found_by_all &= [points is not None for points in everyone[LANDMARKER]]
    title = "`ibug68`: 300-W by the inter-pupil distance, MERL-RAV by the box diagonal"
    rows = (row(name, answers, w300, merl) for name, answers in (everyone | harsher).items())
    table(title, COLUMNS, rows, "peers")
    shared = {
        name: [one if kept else None for one, kept in zip(answers, found_by_all, strict=True)]
        for name, answers in everyone.items()
    }
    rows = (row(name, answers, w300, merl) for name, answers in shared.items())
    table("The faces that the peers detect", COLUMNS, rows, "shared")


def detected(args: argparse.Namespace) -> Iterator[list[str]]:
    w300 = data.load_set(args, "ibug68")
    examples = [s.label for s in data.load(args.data / "300w", "train", ADAPTING_FACES)]
    for model in args.models:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "adapted.onnx")
            path.write_bytes(adapt(examples, "adapted", model).content)
            find = Landmarker(path)
        plain, adapted = (
            data.errors(data.from_detector(find, w300, markup), w300, "inter_ocular")
            for markup in ("ibug68", "adapted")
        )
        yield [
            label(model),
            percent(np.isfinite(plain).mean(), 1),
            interval(plain),
            interval(adapted),
        ]


def every_markup(args: argparse.Namespace) -> Iterator[list[object]]:
    for model in args.models:
        find = Landmarker(model)
        for markup in (name for name in data.SETS if name in find.markups):
            faces = data.load_set(args, markup)
            detected = data.from_detector(find, faces, markup)
            boxed = data.from_box(find, faces, markup)
            given, rough = (data.errors(a, faces, "box_diagonal") for a in (boxed, detected))
            found = np.isfinite(rough)
            yield [
                label(model),
                f"`{markup}`",
                data.SETS[markup][1] + (" (val)" if markup == "mtfl5" else ""),
                len(faces),
                percent(mean_error(data.errors(boxed, faces, "inter_ocular"))),
                interval(given),
                percent(failure_rate(given, 0.05), 1),
                percent(found.mean(), 1),
                figure(100 * (mean_error(rough) / mean_error(given[found]) - 1), 1, "%"),
            ]


def run(args: argparse.Namespace) -> None:
    beside_peers(args)
    header = ["", "Detected", "`ibug68`", f"Adapted on {ADAPTING_FACES} faces"]
    table("Inter-ocular error on 300-W, from our detector", header, detected(args), "detected")
    header = ["Model", "Markup", "Set", "Faces", "Inter-ocular", "Box diagonal", "Over 5%"]
    header += ["Detected", "Rise from our detector's box"]
    table("Every markup", header, every_markup(args), "markups")


if __name__ == "__main__":
    start(options(__doc__, ["dlib", "mediapipe"]), run)
