"""Jitter, lag and a three-frame blink, on clips with known motion and sensor noise."""

from __future__ import annotations

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from benchmarks import clips
from benchmarks.boxes import best_match
from benchmarks.eyes import openings
from benchmarks.mapping import MappedMesh, open_mapped
from benchmarks.peers import DlibBoxes, FaceMesh, meshes
from benchmarks.samples import Sample, open_dlib
from benchmarks.setting import figure, label, options, percent, start, table
from mmdvln import Landmarker, Tracker
from mmdvln.geometry import tight_box
from mmdvln.scoring.measures import face_sizes, mean_error

FRAMES, SETTLING, BLINK = 65, 5, range(20, 23)

Follower = Callable[[np.ndarray, np.ndarray], list[np.ndarray]]
"""Takes a frame and the true points, which only one kind reads, and gives each face's points."""


def _ours(find: Landmarker, smoothing: float) -> Follower:
    track = Tracker(find, "ibug68", smoothing=smoothing)
    return lambda frame, _: [face.points for face in track(frame)]


def _dlib(boxes: DlibBoxes, detecting: bool) -> Follower:
    dlib = boxes.dlib
    if detecting:
        return lambda frame, _: [dlib.points(frame, box) for box in dlib.detect(frame)]
    return lambda frame, truth: [dlib.points(frame, boxes.typical(truth))]


def _mesh(make: Callable[..., FaceMesh], mapped: MappedMesh) -> Follower:
    mesh = make(video=True)
    return lambda frame, _: [mapped.ibug68(points) for points in mesh.points(frame)]


def contestants(args: argparse.Namespace) -> dict[str, Callable[[], Follower]]:
    """What makes a new follower of each kind."""
    makers: dict[str, Callable[[], Follower]] = {}
    for model in args.models:
        find = Landmarker(model)
        for smoothing in args.smoothing:
            name = label(model) + (f", smoothing {smoothing:g}" if smoothing != 1 else "")
            makers[name] = partial(_ours, find, smoothing)
    if dlib := open_dlib(args):
        makers["dlib"] = partial(_dlib, dlib, True)
        makers["dlib, given the motion"] = partial(_dlib, dlib, False)
    if "mediapipe" in args.peers:
        for name, make in meshes(args.data).items():
            makers[name] = partial(_mesh, make, open_mapped(make, args.data))
    return makers


def follow(
    follower: Follower, stage: Sample, frames: Sequence[np.ndarray], views: Sequence[np.ndarray]
) -> np.ndarray:
    """The (T, K, 2) points of the stage's face, taken back to the stage; NaN where it is missed."""
    answers = {}
    for index, (frame, view) in enumerate(zip(frames, views, strict=True)):
        truth = clips.project(stage.points, view)
        faces, box = follower(frame, truth), tight_box(truth)
        if (match := best_match([tight_box(points) for points in faces], box)) is not None:
            answers[index] = clips.project(faces[match], np.linalg.inv(view))
    missed = np.full_like(next(iter(answers.values()), stage.points), np.nan)
    return np.array([answers.get(index, missed) for index in range(len(frames))])


def jitter(track: np.ndarray) -> float:
    """The root mean square of a point's step between frames, with the true motion taken out."""
    return mean_error((np.diff(track, axis=0) ** 2).sum(axis=2)) ** 0.5


def lag(track: np.ndarray, views: Sequence[np.ndarray]) -> float:
    """The delay in frames that best explains how the points stray; NaN if nothing moves."""
    found = np.isfinite(track).all(axis=(1, 2))
    if found.sum() < 3:
        return np.nan
    shape = track[found].mean(axis=0)
    path = np.array([clips.project(shape, view) for view in views])
    seen = np.array([clips.project(p, v) for p, v in zip(np.nan_to_num(track), views, strict=True)])
    velocity = np.gradient(path, axis=0)[found]
    energy = (velocity**2).sum()
    return float(((path - seen)[found] * velocity).sum() / energy) if energy > 1e-9 else np.nan


def _median(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else np.nan


def steadiness(
    makers: dict[str, Callable[[], Follower]], stages: Sequence[Sample]
) -> Iterator[list[str]]:
    for motion in clips.MOTIONS:
        views, results = clips.views(motion, FRAMES), defaultdict(list)
        for stage in stages:
            frames = list(clips.frames(stage, views))
            (size,) = face_sizes(stage.points[None], stage.label.markup, "inter_pupil")
            for name, make in makers.items():
                track = follow(make(), stage, frames, views)[SETTLING:]
                error = mean_error(np.linalg.norm(track - stage.points, axis=2))
                delay, found = lag(track, views[SETTLING:]), np.isfinite(track).mean()
                results[name].append((jitter(track) / size, delay, error / size, found))
        # Medians, so that one face on which a contestant fails does not decide its figure.
        usual = {name: [*map(_median, np.transpose(rows)[:3])] for name, rows in results.items()}
        theirs = min((usual[name][0] for name in usual if name.startswith("dlib")), default=np.nan)
        for name, (shaking, delay, error) in usual.items():
            found = np.mean(results[name], axis=0)[3]
            row = [motion, name, percent(shaking), figure(shaking / theirs), figure(delay)]
            yield [*row, percent(error), percent(found, 1)]


def blinks(
    makers: dict[str, Callable[[], Follower]], stages: Sequence[Sample]
) -> Iterator[list[str]]:
    views, results = clips.views("sway", BLINK.stop + 2), defaultdict(list)
    for stage in stages:
        frames = list(clips.frames(stage, views, BLINK))
        for name, make in makers.items():
            track = follow(make(), stage, frames, views)
            results[name].append(openings(track[BLINK.start - 1 :]).mean(axis=1))
    for name, rows in results.items():
        yield [name, *(figure(mean_error(column), 3) for column in np.transpose(rows))]


def run(args: argparse.Namespace) -> None:
    makers, stages = contestants(args), clips.load_stages(args, 10)
    table(
        f"Jitter and error by the inter-pupil distance: the median of {len(stages)} clips",
        ["Motion", "", "Jitter", "Over the steadier dlib", "Lag, frames", "Error", "Frames found"],
        steadiness(makers, stages),
        "jitter",
    )
    header = ["", "Before", "Shut 1", "Shut 2", "Shut 3", "After 1", "After 2"]
    table("The eyes' opening through a three-frame blink", header, blinks(makers, stages), "blink")


if __name__ == "__main__":
    parser = options(__doc__, ["dlib", "mediapipe"])
    parser.add_argument("--smoothing", type=float, nargs="+", default=[1], help="default: 1")
    start(parser, run)
