"""Clips made from a photo, with known motion, a known blink and sensor noise."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable, Container, Iterator, Sequence
from functools import cache

import cv2
import numpy as np

from benchmarks.samples import Sample, load
from mmdvln import geometry

WIDTH, HEIGHT, FACE, FPS = 640, 480, 180, 30
NOISE = 4.0  # The standard deviation of each channel, in levels of 255.
_MARGIN = 160  # Of the photo around the frame, for motion to bring into view.


def view(
    x: float = 0, y: float = 0, roll: float = 0, zoom: float = 1, yaw: float = 0
) -> np.ndarray:
    """The homography from a stage, whose face is at its centre, to a frame. Angles are degrees."""
    turn = zoom * np.exp(1j * math.radians(roll))
    centre = np.array([WIDTH - 1, HEIGHT - 1]) / 2
    back = np.eye(3)
    back[:2, 2] = -centre - _MARGIN
    cos, sin = math.cos(math.radians(yaw)), math.sin(math.radians(yaw))
    swing = np.array([[cos, 0, 0], [0, 1, 0], [sin / (4 * FACE), 0, 1]])
    place = [[turn.real, -turn.imag, centre[0] + x], [turn.imag, turn.real, centre[1] + y]]
    return np.array([*place, [0, 0, 1]]) @ swing @ back


def _wave(seconds: float, hertz: float) -> float:
    return math.sin(2 * math.pi * hertz * seconds)


# Each takes the time in seconds.
MOTIONS: dict[str, Callable[[float], np.ndarray]] = {
    "still": lambda t: view(),
    "sway": lambda t: view(
        25 * _wave(t, 0.5), 10 * _wave(t, 0.7), 6 * _wave(t, 0.4), 1 + 0.06 * _wave(t, 0.3)
    ),
    "shake": lambda t: view(50 * _wave(t, 1.5), 20 * _wave(t, 2), 10 * _wave(t, 1)),
    "turn": lambda t: view(yaw=35 * _wave(t, 0.5)),
}


def views(motion: str, count: int) -> list[np.ndarray]:
    """Each frame's homography."""
    return [MOTIONS[motion](index / FPS) for index in range(count)]


def project(points: np.ndarray, homography: np.ndarray) -> np.ndarray:
    """Apply a homography to (K, 2) points."""
    return cv2.perspectiveTransform(points[None].astype(np.float64), homography)[0]


def load_stages(args: argparse.Namespace, count: int) -> list[Sample]:
    """Whole test photos, or 300-W's validation faces, each as a ``stage``."""
    if args.split == "test":
        return [stage(s) for s in load(args.data / "photos", "all", args.limit or count, "ibug68")]
    return [stage(s) for s in load(args.data / "300w", "val", args.limit or count)]


def stage(sample: Sample) -> Sample:
    """A photo with its 68-point face level, at the centre, and ``FACE`` pixels across."""
    sample = sample.scaled(FACE / sample.side)
    across, down = sample.points[45] - sample.points[36]
    size = WIDTH + 2 * _MARGIN, HEIGHT + 2 * _MARGIN
    return sample.turned(math.degrees(math.atan2(down, across)), size)


def shut_eyes(sample: Sample) -> np.ndarray:
    """A stage's image with the skin above each eye pulled down to the lower lid."""
    rows, columns = np.indices(sample.image.shape[:2], np.float32)
    for eye in sample.points[36:48].reshape(2, 6, 2):
        x0, _, x1, _ = geometry.tight_box(eye)
        for x in range(math.ceil(x0), math.floor(x1) + 1):
            upper, lower = (np.interp(x, *eye[lid].T) for lid in ([0, 1, 2, 3], [0, 5, 4, 3]))
            top = upper - 0.25 * (x1 - x0)
            moved = np.arange(math.ceil(top), math.floor(lower) + 1)
            rows[moved, x] = np.interp(moved, (top, lower), (top, upper - 1))
    return cv2.remap(sample.image, columns, rows, cv2.INTER_LINEAR)


@cache
def _noise() -> np.ndarray:
    """Two frames' worth, of which each frame takes a stretch."""
    values = np.random.default_rng(1).normal(0, NOISE, 2 * HEIGHT * WIDTH * 3)
    return values.round().astype(np.int16)


def frames(
    sample: Sample, homographies: Sequence[np.ndarray], blink: Container[int] = ()
) -> Iterator[np.ndarray]:
    """A stage's frames, with the eyes shut in those that ``blink`` numbers."""
    random, count, bank = np.random.default_rng(0), HEIGHT * WIDTH * 3, _noise()
    for index, homography in enumerate(homographies):
        source = shut_eyes(sample) if index in blink else sample.image
        clean = cv2.warpPerspective(
            source, homography, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE
        )
        noise = bank[random.integers(count) :][:count].reshape(clean.shape)
        yield cv2.add(clean, noise, dtype=cv2.CV_8U)


Shot = tuple[np.ndarray, dict[int, np.ndarray]]
"""A frame, and the true points of each person who shows in it."""


def _head(stage: Sample, homography: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A stage in a frame, and the mask of an oval about its head."""
    mask = np.zeros(stage.image.shape[:2], np.uint8)
    x, y = (stage.box[:2] + stage.box[2:]) / 2
    cv2.ellipse(mask, ((x, y - 0.15 * FACE), (1.25 * FACE, 1.65 * FACE), 0), (255,), -1)
    (frame,) = frames(stage, [homography])
    return frame, cv2.warpPerspective(mask, homography, (WIDTH, HEIGHT))


def _alone(stage: Sample, homography: np.ndarray) -> np.ndarray:
    """A frame in which any bystanders are blurred away."""
    head, mask = _head(stage, homography)
    return cv2.copyTo(head, mask, cv2.blur(head, (61, 61)))


def cut(first: Sample, second: Sample) -> Iterator[Shot]:
    """One person, and then another in the very same place."""
    for index, homography in enumerate(views("sway", 40)):
        stage = (first, second)[index // 20]
        yield _alone(stage, homography), {index // 20: project(stage.points, homography)}


def crossing(behind: Sample, front: Sample) -> Iterator[Shot]:
    """A head comes in from the side, and passes in front of a face."""
    for index in range(80):
        back = view(10 * _wave(index / FPS, 0.5), zoom=0.7)
        near = view(-400 + 9 * index, 10, zoom=0.8)
        frame = _alone(behind, back)
        head, mask = _head(front, near)
        cv2.copyTo(head, mask, frame)
        yield frame, {0: project(behind.points, back), 1: project(front.points, near)}


def joining(first: Sample, second: Sample, start: int) -> Iterator[Shot]:
    """A second head appears beside a face, whole and at once, in frame ``start``."""
    left, right = view(-150, zoom=0.7), view(150, zoom=0.6)
    alone, (head, mask) = _alone(first, left), _head(second, right)
    people = {0: project(first.points, left)}
    yield from [(alone, people)] * start
    both = cv2.copyTo(head, mask, alone.copy())
    yield from [(both, {**people, 1: project(second.points, right)})] * 15


def leaving(stage: Sample, other: Sample) -> Iterator[Shot]:
    """A head fades into a background with no face: the other photo, in shuffled tiles."""
    tile = 40
    (scene,) = frames(other, [view()])
    tiles = scene.reshape(HEIGHT // tile, tile, WIDTH // tile, tile, 3).swapaxes(1, 2)
    shuffled = np.random.default_rng(0).permutation(tiles.reshape(-1, tile, tile, 3))
    scene = shuffled.reshape(tiles.shape).swapaxes(1, 2).reshape(scene.shape)
    for index, homography in enumerate(views("sway", 45)):
        head, mask = _head(stage, homography)
        alpha = mask[..., None] / 255 * np.clip((25 - index) / 15, 0, 1)
        shown = {0: project(stage.points, homography)} if alpha.any() else {}
        yield (scene + alpha * (head - scene.astype(float))).astype(np.uint8), shown


STORIES = {"cut": cut, "crossing": crossing, "leaving": leaving}
