"""Clips made from a photo, with known motion, a known blink and sensor noise."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable, Container, Iterator, Sequence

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


def frames(
    sample: Sample, homographies: Sequence[np.ndarray], blink: Container[int] = ()
) -> Iterator[np.ndarray]:
    """A stage's frames, with the eyes shut in those that ``blink`` numbers."""
    random, count = np.random.default_rng(0), HEIGHT * WIDTH * 3
    bank = random.normal(0, NOISE, 2 * count).round().astype(np.int16)
    for index, homography in enumerate(homographies):
        source = shut_eyes(sample) if index in blink else sample.image
        clean = cv2.warpPerspective(
            source, homography, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE
        )
        noise = bank[random.integers(count) :][:count].reshape(clean.shape)
        yield cv2.add(clean, noise, dtype=cv2.CV_8U)
