"""Time for one face, a whole photo, a tracked frame and a new process, beside the peers."""

from __future__ import annotations

import argparse
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import clips, processes
from benchmarks.peers import LANDMARKER, DlibBoxes, grey, meshes
from benchmarks.samples import Sample, load, open_dlib
from benchmarks.setting import figure, label, options, positive, start, table
from mmdvln import Landmarker, Tracker
from mmdvln.media import write_image

Calls = Sequence[Callable[[], Any]]


def race(contestants: Mapping[str, Calls], rounds: int) -> dict[str, np.ndarray]:
    """Each round's mean milliseconds a call. Contestants take turns, after a round to warm up."""
    times = {name: np.empty(rounds + 1) for name in contestants}
    for index in range(rounds + 1):
        for name, calls in contestants.items():
            before = time.perf_counter()
            for call in calls:
                call()
            times[name][index] = 1000 * (time.perf_counter() - before) / len(calls)
    return {name: values[1:] for name, values in times.items()}


def speeds(times: Mapping[str, np.ndarray], peer: str) -> list[list[str]]:
    """Rows of median time, range, rate, and the median over the rounds of speed over a peer's."""
    return [
        [
            name,
            figure(float(np.median(values))),
            f"{values.min():.2f} to {values.max():.2f}",
            figure(1000 / float(np.median(values)), 0),
            figure(float(np.median(times.get(peer, np.nan) / values))),
        ]
        for name, values in times.items()
    ]


def one_face(args: argparse.Namespace, dlib: DlibBoxes | None) -> None:
    faces = load(args.data / "300w", args.split, args.limit or 100)
    finders = {label(model): Landmarker(model) for model in args.models}
    calls = {
        name: [partial(find, s.image, [s.box], refine=False) for s in faces]
        for name, find in finders.items()
    }
    if dlib:
        predictor, rectangle = dlib.dlib.predictor, dlib.dlib.rectangle
        calls["dlib"] = [
            partial(predictor, grey(s.image), rectangle(dlib.typical(s.points))) for s in faces
        ]
    rows = speeds(race(calls, args.rounds), "dlib")
    header = ["", "ms", "Range", "Faces a second", "Speed over dlib"]
    table("One face: image and box to points", header, rows, "face")


def whole_photo(args: argparse.Namespace, dlib: DlibBoxes | None, photos: list[Sample]) -> None:
    finders: dict[str, Callable[[np.ndarray], Any]] = {label(m): Landmarker(m) for m in args.models}
    if dlib:
        finders["dlib"] = dlib.dlib.photo
    if "mediapipe" in args.peers:
        for name, make in meshes(args.data).items():
            finders[f"{name}, one face at most"] = make(video=False).photo
    calls = {name: [partial(find, s.image) for s in photos] for name, find in finders.items()}
    rows = speeds(race(calls, args.rounds), "dlib")
    counts = [sum(len(call()) for call in each) for each in calls.values()]
    table(
        f"A whole 640 px photo, detection included, over {len(photos)} photos",
        ["", "ms", "Range", "Photos a second", "Speed over dlib", "Faces found"],
        ([*row, count] for row, count in zip(rows, counts, strict=True)),
        "photo",
    )


def tracked_frame(args: argparse.Namespace) -> None:
    # Each clip runs forth and back, so that it repeats without a cut.
    views = clips.views("sway", 30)
    films = [list(clips.frames(s, views + views[::-1])) for s in clips.load_stages(args, 4)[:4]]
    makers: dict[str, Callable[[], Callable[[np.ndarray], Any]]] = {}
    for model in args.models:
        find = Landmarker(model, max_faces=1)
        for markup in (name for name in ("ibug68", "mesh478") if name in find.markups):
            makers[f"{label(model)}, `{markup}`"] = partial(Tracker, find, markup)
    if "mediapipe" in args.peers:
        for name, mesh in meshes(args.data).items():
            makers[name] = partial(lambda make: make(video=True).photo, mesh)
    calls: dict[str, list[Callable[[], Any]]] = {name: [] for name in makers}
    for name, make in makers.items():
        for film in films:
            follower = make()
            calls[name] += [partial(follower, frame) for frame in film]
    rows = speeds(race(calls, args.rounds), LANDMARKER)
    counts = [figure(float(np.mean([len(call()) for call in each]))) for each in calls.values()]
    table(
        "A tracked 640 x 480 frame, one face, the detector's checks included",
        ["", "ms", "Range", "Frames a second", f"Speed over {LANDMARKER}", "Faces a frame"],
        ([*row, count] for row, count in zip(rows, counts, strict=True)),
        "frame",
    )


def start_up(args: argparse.Namespace, photo: Sample) -> None:
    floor = f"`{processes.IMPORTS}`"
    with tempfile.TemporaryDirectory() as folder:
        write_image(path := Path(folder, "photo.jpg"), photo.image)
        programs = {floor: processes.IMPORTS, **processes.one_photo(args, path)}
        calls = {name: [partial(processes.execute, code)] for name, code in programs.items()}
        times = race(calls, args.rounds)
    table(
        "A new process to its first result",
        ["", "ms", "Time over the imports"],
        (
            [name, figure(float(np.median(own)), 0), figure(float(np.median(own / times[floor])))]
            for name, own in times.items()
        ),
        "start",
    )


def run(args: argparse.Namespace) -> None:
    dlib = open_dlib(args)
    photos = load(args.data / "photos", "all", args.limit)
    photos = [sample.scaled(640 / max(sample.image.shape)) for sample in photos]
    one_face(args, dlib)
    whole_photo(args, dlib, photos)
    tracked_frame(args)
    start_up(args, photos[0])


if __name__ == "__main__":
    parser = options(__doc__, ["dlib", "mediapipe"])
    parser.add_argument("--rounds", type=positive, default=7, help="default: 7")
    start(parser, run)
