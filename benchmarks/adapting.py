"""Adapt a model to a set that it never saw, beside training from scratch and training in full.

It trains what configs/dvln/adapting describes, about 45 minutes on one core, and reuses what is
finished.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from mmdvln.configs import FOLDER

from benchmarks.samples import SETS
from benchmarks.setting import figure, label, options, percent, start, table
from mmdvln import Landmarker
from mmdvln.geometry import tight_box
from mmdvln.labels import LabelledFace, read_faces
from mmdvln.media import read_image
from mmdvln.scoring.answers import answer
from mmdvln.scoring.measures import face_errors, mean_error
from mmdvln.workflows.adapt.adapting import adapt

COUNTS = (10, 20, 50, 200, None)
DRAWS = 3  # of faces to adapt from. Training from scratch gets the first.


def trained(config: str, folder: Path, *overrides: str) -> Path:
    """Train and export a config, unless that is done."""
    model = folder / "model.onnx"
    common = [str(FOLDER / "dvln/adapting" / config), "--work-dir", str(folder)]
    common += ["--cfg-options", *overrides] if overrides else []
    for command in (
        ["train", "--resume", "--no-validate"],
        ["export", "--int8", "--out", str(model)],
    ):
        if not model.is_file():
            line = [sys.executable, "-m", "mmdvln", command[0], *common, *command[1:]]
            subprocess.run(line, check=True, stdout=subprocess.DEVNULL)
    return model


def error(model: Path, faces: Sequence[LabelledFace]) -> float:
    points = np.array(answer(Landmarker(model), faces, detect=False))
    truth = np.array([face.points for face in faces])
    return float(face_errors(points, truth, faces[0].markup, "inter_ocular").mean())


def rows(args: argparse.Namespace, name: str, curves: dict[str, list]) -> Iterator[list[object]]:
    root = args.data / SETS[name][0]
    pool, scored = read_faces(root, "train"), read_faces(root, args.split)
    unseen = trained("unseen.py", args.work_dir / "unseen")
    full = error(trained("seen.py", args.work_dir / "seen"), scored)
    for count in (count or len(pool) for count in COUNTS):
        seeds = range(DRAWS if count < len(pool) else 1)
        draws = [np.random.default_rng(seed).permutation(len(pool))[:count] for seed in seeds]
        folder, errors = args.work_dir / "scratch" / f"{name}_{count}", []
        folder.mkdir(parents=True, exist_ok=True)
        for draw in draws:
            began = time.process_time()
            (folder / "adapted.onnx").write_bytes(
                adapt([pool[i] for i in draw], name, unseen).content
            )
            seconds = time.process_time() - began
            errors.append(error(folder / "adapted.onnx", scored))
        overrides = [f"model.head.markups=[{name}]", "val_dataloader=None"]
        overrides += [f"train_dataloader.dataset.datasets.0.data_root={root}"]
        overrides += [f"train_dataloader.dataset.indices={draws[0].tolist()}".replace(" ", "")]
        scratch = error(trained("scratch.py", folder, *overrides), scored)
        curves[name].append((count, mean_error(errors), scratch, full))
        yield [
            *(count, percent(mean_error(errors)), percent(max(errors)), percent(scratch)),
            *(percent(full), figure(mean_error(errors) / full), figure(seconds, 1, " s")),
        ]


def speeds(args: argparse.Namespace) -> Iterator[list[object]]:
    """Each shipped model's time for a face in WFLW's markup, as adapted over as trained."""
    faces = read_faces(args.data / "wflw", "train")[:50]
    jobs = [(read_image(face.image), [tight_box(face.points)]) for face in faces]
    for model in args.models:
        path = args.work_dir / "adapted.onnx"
        path.write_bytes(adapt(faces, "mine", model).content)
        before, after = Landmarker(model), Landmarker(path)
        seconds = np.zeros((9, 3))
        for row in seconds:
            for index, (find, name) in enumerate(
                [(before, "wflw98"), (after, "wflw98"), (after, "mine")]
            ):
                began = time.perf_counter()
                for image, boxes in jobs:
                    find(image, boxes, name)
                row[index] = time.perf_counter() - began
        yield [label(model), *map(figure, np.median(seconds[:, 1:] / seconds[:, :1], axis=0))]


def run(args: argparse.Namespace) -> None:
    curves: dict[str, list] = {"scut86": [], "wflw98": []}
    plot = Figure(figsize=(9, 3.4), dpi=100, layout="constrained")
    header = ["Faces", "Adapted", "Worst draw", "From scratch", "Trained in full", "Ratio", "Time"]
    for index, name in enumerate(curves, 1):
        table(f"{SETS[name][1]}: inter-ocular error", header, rows(args, name, curves))
        counts, adapted, scratch, full = np.array(curves[name]).T
        axes = plot.add_subplot(1, len(curves), index, title=SETS[name][1], xscale="log")
        axes.plot(counts, 100 * adapted, "o-", label="adapted")
        axes.plot(counts, 100 * scratch, "s-", label="from scratch")
        axes.plot(counts, 100 * full, "k--", label="trained in full")
        axes.set(xlabel="Labelled faces", ylabel="Inter-ocular error, %", ylim=(0, None))
        axes.set_xticks(counts, [f"{count:.0f}" for count in counts])
        axes.legend()
    plot.savefig(args.work_dir / "adapting.png")
    table("Time after adapting, over before", ["", "An old markup", "The new one"], speeds(args))


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs"), help="and the plot's")
    start(parser, run)
