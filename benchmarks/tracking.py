"""Ids on composed clips with known truth; ids, jitter and blinks on real clips."""

from __future__ import annotations

import argparse
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import clips
from benchmarks.boxes import best_match
from benchmarks.peers import FaceMesh, meshes
from benchmarks.setting import figure, half, label, options, percent, start, table
from mmdvln import Landmarker, Tracker
from mmdvln.geometry import tight_box
from mmdvln.media import VideoReader
from mmdvln.scoring.measures import mean_error

Follower = Callable[[np.ndarray], Mapping[int, np.ndarray]]
"""Takes a frame, and gives the points of each id."""

# Model-labelled: at each dip in the eyes' opening, a model looked at the frames and said whether
# both lids came most of the way down. The clips that are left out show a flutter or hide the eyes.
BLINKS = {
    "cap12_edit": 2,
    "cap13_edit2": 3,
    "d10": 3,
    "d11": 2,
    "d12": 3,
    "d18": 2,
    "d19": 1,
    "d20": 0,
}


def _ours(find: Landmarker) -> Follower:
    track = Tracker(find, "ibug68")
    return lambda frame: {face.id or 0: face.points for face in track(frame)}


def _mesh(make: Callable[..., FaceMesh]) -> Follower:
    """MediaPipe gives no ids, so a face's place in its list stands for one."""
    mesh = make(video=True, faces=2)
    return lambda frame: dict(enumerate(mesh.points(frame)))


def count_faults(follower: Follower, shots: Iterable[clips.Shot]) -> Counter[str]:
    """Ids that pass to another person, people who get another id, and faces in empty frames."""
    faults = Counter[str]()
    owner: dict[int, int] = {}
    known_as: dict[int, int] = {}
    for frame, people in shots:
        found = {number: tight_box(points) for number, points in follower(frame).items()}
        faults["stray"] += 0 if people else len(found)
        boxes = [tight_box(points) for points in people.values()]
        for index, person in enumerate(people):
            match = best_match(list(found.values()), boxes[index])
            if match is None or best_match(boxes, found[number := list(found)[match]]) != index:
                continue  # Each must be the other's best match.
            faults["passed"] += owner.setdefault(number, person) != person
            faults["changed"] += known_as.setdefault(person, number) != number
            owner[number], known_as[person] = person, number
    return faults


def wobble(track: np.ndarray) -> float:
    """The median second difference of (T, K, 2) shapes, by their diagonal, less rigid motion."""
    shapes = track @ (1, 1j)
    shapes -= shapes.mean(axis=1, keepdims=True)
    shapes /= (shapes @ shapes[0].conj())[:, None] / np.vdot(shapes[0], shapes[0])
    diagonal = np.linalg.norm(np.ptp(track[0], axis=0))
    return float(np.median(np.abs(np.diff(shapes, 2, axis=0)).mean(axis=1)) / diagonal)


def composed(
    makers: Mapping[str, Callable[[], Follower]], stages: list[clips.Sample]
) -> Iterator[list[object]]:
    for story, tell in clips.STORIES.items():
        totals: dict[str, Counter[str]] = defaultdict(Counter)
        for first, second in zip(stages, stages[1:] + stages[:1], strict=True):
            shots = list(tell(first, second))
            for name, make in makers.items():
                totals[name].update(count_faults(make(), shots))
        for name, faults in totals.items():
            yield [story, name, faults["passed"], faults["changed"], faults["stray"]]


def wait_for_newcomer(follower: Follower, shots: Iterable[clips.Shot]) -> int:
    """In how many frames person 1 shows and is not found."""
    missed = 0
    for frame, people in shots:
        found = [tight_box(points) for points in follower(frame).values()]
        missed += 1 in people and best_match(found, tight_box(people[1])) is None
    return missed


def joined(
    makers: Mapping[str, Callable[[], Follower]], stages: list[clips.Sample]
) -> Iterator[list[object]]:
    pairs = zip(stages, stages[1:] + stages[:1], strict=True)
    films = [list(clips.joining(*pair, start)) for start, pair in enumerate(pairs, 1)]
    for name, make in makers.items():
        waits = [wait_for_newcomer(make(), film) for film in films]
        yield [name, figure(float(np.mean(waits)), 1), max(waits)]


def real(makers: Mapping[str, Callable[[], Follower]], paths: list[Path]) -> Iterator[list[object]]:
    for name, make in makers.items():
        shaking, switches = [], 0
        found: list[bool] = []
        for path in paths:
            follower = make()
            with VideoReader(path) as video:
                answers = [follower(frame.image) for frame in video]
            found += map(bool, answers)
            switches += len({number for answer in answers for number in answer}) - 1
            shaking.append(wobble(np.array([answer[min(answer)] for answer in answers if answer])))
        yield [
            name,
            percent(float(np.mean(found)), 1),
            switches,
            percent(mean_error(np.array(shaking)), 3),
        ]


def blinks(args: argparse.Namespace, paths: list[Path]) -> Iterator[list[object]]:
    for path in paths:
        row: list[object] = [path.stem, BLINKS[path.stem]]
        for model in args.models:
            track = Tracker(model)
            with VideoReader(path) as video:
                faces = [face for frame in video for face in track(frame.image, time=frame.time)]
            row.append(sum({face.id: face.blinks or 0 for face in faces}.values()))
        yield row


def run(args: argparse.Namespace) -> None:
    makers: dict[str, Callable[[], Follower]] = {
        label(model): partial(_ours, Landmarker(model)) for model in args.models
    }
    if "mediapipe" in args.peers:
        makers |= {name: partial(_mesh, make) for name, make in meshes(args.data).items()}
    stages, paths = clips.load_stages(args, 20), half((args.data / "videos").iterdir(), args)
    header = ["Clip", "", "Ids passed on", "People given a new id", "Faces in empty frames"]
    table(f"Composed clips, {len(stages)} of each", header, composed(makers, stages), "composed")
    header = ["", "Frames missed, on average", "At most"]
    table("A face that joins another, for 15 frames", header, joined(makers, stages), "joined")
    header = ["", "Frames found", "Further ids", "Jitter"]
    table(f"{len(paths)} real clips of one person", header, real(makers, paths), "real")
    counted = [path for path in paths if path.stem in BLINKS]
    table(
        "Blinks", ["", "Model-labelled", *map(label, args.models)], blinks(args, counted), "blinks"
    )


if __name__ == "__main__":
    start(options(__doc__, ["mediapipe"]), run)
