"""Blend shapes, the transform and the gaze on real clips, against the Face Landmarker's."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.peers import LANDMARKER, TASK, FaceLandmarker
from benchmarks.setting import figure, half, label, options, percent, start, table
from mmdvln import Landmarker, Tracker
from mmdvln.markups import canonical
from mmdvln.markups.canonical import BLENDSHAPES
from mmdvln.media import VideoReader
from mmdvln.runtime.head.gaze import gaze_of
from mmdvln.runtime.head.placing import Camera, place_head

FRAMES = 300
MOVING = 0.03  # The standard deviation within clips, from which a shape counts as moving.
GROUPS = {"`jawOpen`": "jawOpen", "Blinks": "eyeBlink", "Smiles": "mouthSmile", "Brows": "brow"}
RESTS = [33, 263, 168]  # Where glasses rest: the eyes' outer corners, and the bridge of the nose.


class Reading(NamedTuple):
    """One face in one frame. ``eyes`` is the gaze less the head's own turn."""

    weights: np.ndarray
    rests: np.ndarray
    eyes: np.ndarray


def _eyes(gaze: Sequence[float] | None, transform: np.ndarray) -> np.ndarray:
    x, y, z = transform[:3, 2]
    ahead = np.degrees([np.arctan2(x, z), np.arcsin(y)])
    return np.full(2, np.nan) if gaze is None else np.subtract(gaze, ahead)


def read_clip(path: Path, args: argparse.Namespace) -> dict[str, list[Reading]]:
    """Each contestant's readings, in the frames where all have a face."""
    teacher = FaceLandmarker(args.data / TASK, video=True, blendshapes=True)
    trackers = {label(name): Tracker(Landmarker(name, max_faces=1)) for name in args.models}
    readings: dict[str, list[Reading]] = {name: [] for name in (LANDMARKER, *trackers)}
    with VideoReader(path) as video:
        for image, _, time in islice(video, FRAMES):
            camera, taught = Camera(*image.shape[1::-1]), teacher.expression(image)
            faces = {name: track(image, time=time) for name, track in trackers.items()}
            if taught is None or not all(faces.values()):
                continue
            mesh, weights = taught
            head = place_head(mesh, camera)
            eyes = _eyes(gaze_of(head), head.transform)
            readings[LANDMARKER].append(Reading(weights, mesh[RESTS, :2], eyes))
            for name, (face,) in faces.items():
                matrix, shapes = face.transform, face.blendshapes
                if matrix is None or shapes is None:
                    raise ValueError(f"{name} has no mesh478")
                rests = canonical.vertices()[RESTS] @ matrix[:3, :3].T + matrix[:3, 3]
                own = np.array([*shapes.values()]), camera.project(rests), _eyes(face.gaze, matrix)
                readings[name].append(Reading(*own))
    return readings


def changes(clips: Sequence[np.ndarray]) -> np.ndarray:
    """Every frame's values, less their means in its clip."""
    return np.concatenate([clip - np.nanmean(clip, axis=0) for clip in clips])


def correlations(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Of each column, over the rows that both know."""
    known = ~np.isnan(ours + theirs).any(axis=1)
    pairs = zip(ours[known].T, theirs[known].T, strict=True)
    return np.array([np.corrcoef(first, second)[0, 1] for first, second in pairs])


def run(args: argparse.Namespace) -> None:
    clips = [read_clip(path, args) for path in half((args.data / "videos").iterdir(), args)]
    if not (clips := [clip for clip in clips if clip[LANDMARKER]]):
        raise ValueError(f"{args.data / 'videos'} has no clip with a face")

    def series(name: str, key: str) -> list[np.ndarray]:
        return [np.array([getattr(one, key) for one in clip[name]]) for clip in clips]

    taught = changes(series(LANDMARKER, "weights"))
    moving, names = np.flatnonzero(taught.std(axis=0) >= MOVING), list(map(label, args.models))

    def flicker(name: str) -> float:
        steps = [np.diff(clip[:, moving], 2, axis=0) for clip in series(name, "weights")]
        return float(np.abs(np.concatenate(steps)).mean())

    def shapes(name: str) -> Iterator[str]:
        agreed = correlations(changes(series(name, "weights"))[:, moving], taught[:, moving])
        yield figure(float(np.median(agreed)))
        for prefix in GROUPS.values():
            own = agreed[[BLENDSHAPES[index].startswith(prefix) for index in moving]]
            yield figure(own.mean()) if len(own) else "-"
        yield figure(flicker(name) / flicker(LANDMARKER))

    header = ["", f"Median of {len(moving)} shapes", *GROUPS, "Flicker, over the teacher's"]
    table("Blend shapes", header, ([name, *shapes(name)] for name in names), "shapes")

    def head(name: str) -> Iterator[str]:
        rests, slips = series(LANDMARKER, "rests"), []
        for ours, theirs in zip(series(name, "rests"), rests, strict=True):
            width = np.linalg.norm(theirs[:, 0] - theirs[:, 1], axis=1)
            slips.append(np.linalg.norm(ours - theirs, axis=2).mean(axis=1) / width)
        yield from (percent(one, 1) for one in np.percentile(np.concatenate(slips), (50, 95)))
        own = series(name, "eyes")
        pairs = zip(own, series(LANDMARKER, "eyes"), strict=True)
        # Closed eyes have no gaze, so the teacher's movement counts only where they are open.
        ours, theirs = changes(own), changes([np.where(np.isnan(a), a, b) for a, b in pairs])
        yield from map(figure, correlations(ours, theirs))
        yield from map(figure, np.nanmean(ours * theirs, axis=0) / np.nanmean(theirs**2, axis=0))

    header = ["", "Glasses' offset, median", "95th percentile", "Gaze's correlation, yaw", "Pitch"]
    header += ["Share of the teacher's movement, yaw", "Pitch"]
    table("The transform and the gaze", header, ([name, *head(name)] for name in names), "head")

    highest = np.concatenate(series(LANDMARKER, "weights")).max(axis=0)
    print("\nThe teacher keeps under 0.1:", *np.array(BLENDSHAPES)[highest < 0.1])


if __name__ == "__main__":
    start(options(__doc__), run)
