"""Drawn faces with exact labels, in the layouts of the real sets, for the demo and the tests."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mmdvln.datasets.synthetic_head import IMAGE_SIZE, draw_face
from mmdvln.labels import write_pts
from mmdvln.labels.output import MARKUP_FILE
from mmdvln.markups import get_markup
from mmdvln.media import write_image

_STAMP = "synthetic.txt"

# Each point of the smaller markups is the mean of one or two of the head's 106.
_IBUG68 = (
    *range(0, 33, 2),
    *(33, (34, 41), (35, 40), (36, 39), (37, 38), (42, 50), (43, 49), (44, 48), (45, 47), 46),
    *(51, 52, 53, 54, 58, 59, 60, 61, 62),
    *(66, (67, 68), (68, 69), 70, (71, 72), (72, 73)),
    *(75, (76, 77), (77, 78), 79, (80, 81), (81, 82)),
    *range(84, 104),
)
_MENPO39 = (
    *(0, 2, 4, 6, 8, 10, 12, (13, 14), 15, 16, (16, 20), 20),
    *(33, (34, 40), (35, 39), (37, 38)),
    *(51, 52, 53, 54, 60, 57),
    *((68, 69), (67, 68), 66, (72, 73), (71, 72)),
    *(87, 86, 85, 84, 95, 94, 93),
    *(98, 97, 96, 103, 102),
)


def draw_dataset(root: str | Path, faces: int = 1000, seed: int = 0) -> None:
    """Draw ``300w``, ``sfl`` and ``pfl`` under ``root`` from ``seed``, replacing earlier drawings.

    ``300w`` has 68 points in 300-W's layout, ``sfl`` 106 in LaPa's, and ``pfl`` 39-point profiles
    that face either way.

    Args:
        faces: The training faces in each set, validation included. Each also gets a fifth as many
            test faces, and at least four.

    Raises:
        FileExistsError: One of the three folders holds something else.
    """
    if faces < 1:
        raise ValueError(f"faces must be at least 1, not {faces}")
    writers = {"300w": _write_300w, "sfl": _write_lapa, "pfl": _write_profiles}
    folders = [Path(root) / name for name in writers]
    for folder in folders:
        if folder.exists() and any(folder.iterdir()) and not (folder / _STAMP).is_file():
            raise FileExistsError(f"{folder} holds other data; draw the faces in another folder")
    for index, (folder, write) in enumerate(zip(folders, writers.values(), strict=True)):
        if (folder / _STAMP).is_file():
            shutil.rmtree(folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _STAMP).write_text(f"Drawn by mmdvln with faces={faces}, seed={seed}.\n")
        write(folder, np.random.default_rng([seed, index]), faces, max(faces // 5, 4))


def _write_300w(root: Path, rng: np.random.Generator, train: int, test: int) -> None:
    pairs = _pairs(_IBUG68)
    for folder, count, yaws in (
        ("helen/trainset", train, (0, 40)),
        ("helen/testset", test - test // 4, (0, 25)),
        ("ibug", test // 4, (25, 40)),
    ):
        for name in _names(count):
            image, points = draw_face(rng, rng.uniform(*yaws) * rng.choice((-1, 1)))
            write_image(root / folder / f"{name}.jpg", image)
            write_pts(root / folder / f"{name}.pts", points[pairs].mean(axis=1))


def _write_lapa(root: Path, rng: np.random.Generator, train: int, test: int) -> None:
    for folder, count in (("train", train), ("test", test)):
        (root / folder / "landmarks").mkdir(parents=True)
        for name in _names(count):
            image, points = draw_face(rng, rng.uniform(-45, 45))
            write_image(root / folder / "images" / f"{name}.jpg", image)
            rows = "".join(f"{x:.3f} {y:.3f}\n" for x, y in points.tolist())
            (root / folder / "landmarks" / f"{name}.txt").write_text(f"{len(points)}\n{rows}")


def _write_profiles(root: Path, rng: np.random.Generator, train: int, test: int) -> None:
    (root / MARKUP_FILE).write_text(json.dumps(get_markup("menpo39").to_dict()))
    pairs = _pairs(_MENPO39)
    for folder, count in (("train", train), ("test", test)):
        for index, name in enumerate(_names(count)):
            image, points = draw_face(rng, rng.uniform(65, 88))
            if index % 2:
                image, points = image[:, ::-1], points * (-1, 1) + (IMAGE_SIZE - 1, 0)
            write_image(root / folder / f"{name}.jpg", image)
            write_pts(root / folder / f"{name}.pts", points[pairs].mean(axis=1))


def _names(count: int) -> Iterator[str]:
    return (f"face_{index:05d}" for index in range(count))


def _pairs(sources: tuple[int | tuple[int, int], ...]) -> np.ndarray:
    return np.array([np.broadcast_to(source, 2) for source in sources])
