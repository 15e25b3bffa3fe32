"""Faces found and false faces: in groups, in photos without people, and where faces are hard."""

from __future__ import annotations

import argparse
import csv
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from benchmarks.boxes import best_match
from benchmarks.samples import Sample, load
from benchmarks.setting import figure, half, label, options, percent, start, table
from mmdvln import Landmarker, geometry
from mmdvln.files.folders import walk
from mmdvln.media import IMAGE_SUFFIXES, read_image
from mmdvln.runtime.detection.detector import same_face
from mmdvln.runtime.detection.finding import Finder, Found

SIZES = (16, 32, 64, 128, np.inf)
FALSE_RATES = (5, 15, 50)
_LENIENT = 0.4  # A threshold that lets through more false faces than any of those rates.
_WEAKEST = 0.3  # The least candidate that is fitted under the default threshold.
_CLOTHS = ((230, 200, 150), (240, 240, 240), (25, 25, 25))


def labelled_boxes(folder: Path, keys: tuple[str, ...] = ("clear",)) -> dict[str, np.ndarray]:
    """For each photo, rows of ``x0, y0, x1, y1`` and some further columns."""
    rows = defaultdict(list)
    with open(folder / "boxes.csv", newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            rows[row["file"]].append([float(row[key]) for key in ("x0", "y0", "x1", "y1", *keys)])
    return {name: np.array(boxes) for name, boxes in rows.items()}


def matches(found: list[np.ndarray], truth: np.ndarray) -> list[int]:
    """The labelled faces that some boxes are."""
    every = (best_match(list(truth[:, :4]), box) for box in found)
    return sorted({index for index in every if index is not None})


def tally(found: list[np.ndarray], truth: np.ndarray) -> tuple[int, int]:
    """How many clear faces were found, and how many boxes are no face or repeat one."""
    matched = matches(found, truth)
    return int(truth[matched, 4].sum()), len(found) - len(matched)


def share(count: int, total: int) -> str:
    return f"{percent(count / total, 1)}, {count} of {total}" if total else "-"


def rates(args: argparse.Namespace, find: Landmarker) -> Iterator[str]:
    truth = labelled_boxes(args.data / "groups")
    groups = {path.name: read_image(path) for path in half(args.data.glob("groups/*.jpg"), args)}
    clear = sum(int(truth[name][:, 4].sum()) for name in groups)
    for order in (1, -1):
        boxes = {name: [f.box for f in find(image[..., ::order])] for name, image in groups.items()}
        found, false = np.sum([tally(boxes[name], truth[name]) for name in groups], axis=0)
        yield share(found, clear)
        if order == 1:
            yield f"{figure(100 * false / len(groups), 0)}, {false} in {len(groups)}"
    for folder in (args.data / "no_people", args.data / "animals"):
        photos = half(walk(folder, IMAGE_SUFFIXES), args) if folder.is_dir() else []
        yield share(sum(bool(find(path)) for path in photos), len(photos))


def cut(sample: Sample, box: geometry.Box) -> Sample:
    """The part of a photo within a box."""
    x0, y0, x1, y1 = np.round(box).clip(0).astype(int)
    return replace(sample, image=sample.image[y0:y1, x0:x1], points=sample.points - (x0, y0))


def close_up(sample: Sample, _: int) -> Sample:
    """A square that shows 80% of the face's side."""
    face = geometry.Placement.around(sample.box)
    return cut(sample, face._replace(side=0.8 * face.side).box)


def half_out(sample: Sample, index: int) -> Sample:
    """Cut through the middle of the face, from each side in turn."""
    box, edge = [0.0, 0.0, *sample.image.shape[1::-1]], index % 4
    box[edge] = geometry.Placement.around(sample.box)[edge % 2]
    return cut(sample, box)


def masked(sample: Sample, index: int) -> Sample:
    """Plain cloth from the jaw to the bridge of the nose."""
    outline = sample.points[[*range(1, 16), 28]].round().astype(np.int32)
    return replace(sample, image=cv2.fillPoly(sample.image.copy(), [outline], _CLOTHS[index % 3]))


def hard_faces(args: argparse.Namespace) -> dict[str, list[Sample]]:
    faces = load(args.data / "300w", args.split, args.limit or 200)
    changes: dict[str, Callable[[Sample, int], Sample]]
    changes = {"Close-ups": close_up, "Masked": masked, "Half out of the frame": half_out}
    sets = {name: list(map(change, faces, range(len(faces)))) for name, change in changes.items()}
    with open(args.data / "poses.csv", newline="", encoding="utf-8") as file:
        yaws = {Path(row["file"]).stem: float(row["yaw"]) for row in csv.DictReader(file)}
    # The detector learned from none of these, so all that are not for testing can validate it.
    splits = ["test"] if args.split == "test" else ["train", "val"]
    turned = [one for split in splits for one in load(args.data / "merl_rav", split, args.limit)]
    for name, sign in (("Turned left", -1), ("Turned right", 1)):
        sets[name] = [one for one in turned if sign * yaws.get(one.label.image.stem, 0) > 45]
    return sets


def is_found(find: Landmarker, sample: Sample) -> bool:
    return best_match([face.box for face in find(sample.image)], sample.box) is not None


def wider_photos(args: argparse.Namespace) -> list[Path]:
    return half(args.data.glob("wider/*.jpg"), args)[::4]


def by_size(args: argparse.Namespace, find: Landmarker) -> Iterator[str]:
    truth = labelled_boxes(args.data / "wider", ("invalid",))
    photos = wider_photos(args)
    sides, hits, false = [], [], 0
    for path in photos:
        boxes, found = truth[path.name], [face.box for face in find(path)]
        matched, valid = matches(found, boxes), boxes[:, 4] == 0
        sides += (boxes[valid, 2:4] - boxes[valid, :2]).min(axis=1).tolist()
        hits += np.isin(np.arange(len(boxes)), matched)[valid].tolist()
        false += len(found) - len(matched)
    for least, most in pairwise(SIZES):
        chosen = [hit for hit, side in zip(hits, sides, strict=True) if least <= side < most]
        yield percent(np.mean(chosen).item(), 1) if chosen else "-"
    yield figure(100 * false / len(photos), 0)


def gains(found: Sequence[tuple[float, np.ndarray]], truth: np.ndarray) -> np.ndarray:
    """For a photo's scored boxes, rows of the score and what the box adds to the ``tally``."""
    ranked = sorted(found, key=lambda one: -one[0])
    boxes = [box for _, box in ranked]
    added = np.diff([tally(boxes[:count], truth) for count in range(len(boxes) + 1)], axis=0)
    return np.column_stack([[score for score, _ in ranked], added])


def found_within(rows: np.ndarray, most_false: float) -> int:
    """From ``gains``, the clear faces above the lowest threshold that allows so many false ones."""
    _, found, false = rows[np.argsort(-rows[:, 0], kind="stable")].T
    return int(found[false.cumsum() <= most_false].sum())


def validation_split(names: Sequence[str]) -> Sequence[str]:
    """Of WIDER FACE's photos as they are listed, those that YuNet was not trained on.

    The training split comes first, and each split goes through its events in the order of text.
    """
    events = [name.partition("_")[0] for name in names]
    restarts = (i for i, (last, event) in enumerate(pairwise(events), 1) if event < last)
    return names[next(restarts, len(names)) :]


def best_scores(finder: Finder, image: np.ndarray) -> list[tuple[float, np.ndarray]]:
    """Each face's box and the highest threshold that finds it.

    Several candidates can settle on one face, and a lenient search would keep a weak one's score.
    """
    candidates = finder.detector(image, _WEAKEST)
    fits = [fit for one in candidates for fit in finder.fit(image, [one], doubt=True)]
    kept: list[Found] = []
    for fit in sorted(fits, key=lambda fit: -(fit.score or 0)):
        if not any(same_face(fit.place, other.place) for other in kept):
            kept.append(fit)
    count = finder.locator.query.count
    return [(x.score or 0, np.array(geometry.tight_box(x.estimate.points[:count]))) for x in kept]


def at_equal_rates(args: argparse.Namespace, detector: Path | None) -> Iterator[str]:
    finder = Landmarker(args.models[0], detector=detector, threshold=_LENIENT).finder()
    labelled = labelled_boxes(args.data / "wider", ("blur", "covered", "invalid"))
    unseen, rows, total = set(validation_split(list(labelled))), [], 0
    photos = [path for path in half(args.data.glob("wider/*.jpg"), args) if path.name in unseen]
    for path in photos:
        boxes, (blur, covered, invalid) = labelled[path.name][:, :4], labelled[path.name][:, 4:].T
        clear = ((boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= 32) & (blur < 2)
        clear &= (covered == 0) & (invalid == 0)
        found = best_scores(finder, read_image(path))
        rows.append(gains(found, np.column_stack([boxes, clear])))
        total += int(clear.sum())
    for rate in FALSE_RATES:
        yield share(found_within(np.concatenate(rows), rate * len(photos) / 100), total)


def run(args: argparse.Namespace) -> None:
    finders = {label(model): Landmarker(model) for model in args.models}
    if (yunet := args.data / "yunet.onnx").is_file():
        finders[f"{label(args.models[0])} with YuNet"] = Landmarker(args.models[0], detector=yunet)

    def rows(cells: Callable[[Landmarker], Iterator[str]]) -> Iterator[list[str]]:
        return ([name, *cells(find)] for name, find in finders.items())

    header = [
        "",
        "Clear faces found",
        "False faces in 100 groups",
        "Found with red and blue swapped",
    ]
    header += ["Photos of things given a face", "Animals given a face"]
    table("Detection with the default options", header, rows(partial(rates, args)), "rates")

    hard = hard_faces(args)

    def found(find: Landmarker) -> Iterator[str]:
        return (share(sum(is_found(find, s) for s in each), len(each)) for each in hard.values())

    table("Hard faces that are found", ["", *hard], rows(found), "hard")
    if (args.data / "wider").is_dir():
        header = ["", *(f"From {least} px" for least in SIZES[:-1]), "False faces in 100 photos"]
        table("WIDER FACE, by the face's width", header, rows(partial(by_size, args)), "sizes")
        detectors = {"Ours": None, **({"YuNet": yunet} if yunet.is_file() else {})}
        table(
            "WIDER FACE's clear faces, at equal rates of false ones",
            ["", *(f"With {rate} false in 100 photos" for rate in FALSE_RATES)],
            ([name, *at_equal_rates(args, path)] for name, path in detectors.items()),
            "equal",
        )


if __name__ == "__main__":
    start(options(__doc__), run)
