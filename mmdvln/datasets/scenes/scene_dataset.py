"""Random scenes, in which faces come at any size, roll and degree of cover."""

from __future__ import annotations

import cmath
import math
import random
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import cv2
import torch
from mmengine.dataset import Compose
from mmengine.registry import FUNCTIONS
from mmpose.registry import DATASETS
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import Dataset, default_collate

from mmdvln.datasets.draw import draw_info
from mmdvln.datasets.scenes.disguises import cast_shade, wear_glasses, wear_hat, wear_mask
from mmdvln.datasets.scenes.photos import Photo, Verdict, draw_photos, read_photos
from mmdvln.datasets.scenes.scene import Oval, Scene
from mmdvln.datasets.transforms.randomness import sample_rng
from mmdvln.files.reading import DataError
from mmdvln.geometry import Placement

_Piece = tuple[Photo, Placement]
_MOST_ZOOM = 2.5  # Beyond this a face is only a blur.
_SMALLEST_PIECE, _SMALLEST_HINDERED = 12, 20
_DISGUISES = (wear_mask, wear_mask, wear_glasses, wear_hat, cast_shade, cast_shade, cast_shade)
_SWAPPED = 0.33  # The share of scenes with red and blue exchanged.


class _Pool:
    """The places of some photos that have certain verdicts, to be drawn by their weights."""

    def __init__(self, photos: Sequence[Photo], *verdicts: Verdict) -> None:
        chosen = [
            (photo, label)
            for photo in photos
            for label in photo.labels
            if label.verdict in verdicts and label.place.side >= _SMALLEST_PIECE
        ]
        self.pieces = [(photo, label.place) for photo, label in chosen]
        self._totals = list(accumulate(label.weight for _, label in chosen))

    def draw(self, rng: random.Random) -> _Piece:
        return rng.choices(self.pieces, cum_weights=self._totals)[0]


@DATASETS.register_module()
class SceneDataset(Dataset):
    """Scenes for a ``FaceDetector``. Each is a function of its seed, or else of its index.

    A scene is a photo, seen around a face, a false face or anywhere, with faces pasted on it.
    Pieces without a face are pasted in the same way, so that a seam says nothing.

    Args:
        photos: Whole photos, as the arguments of ``read_photos``.
        portraits: The same for tight crops, whose faces are only pasted.
        split: ``train`` or ``val``.
        length: How many scenes it counts as holding.
        size: A scene's side.
        faces: The range of a face's side. A few are larger, so that their parts are negatives.
        drawn: How many drawn faces join the portraits.
        pipeline: Transforms of ``img`` that move nothing.
    """

    metainfo: Mapping[str, Any] = {"dataset_name": "scenes"}

    def __init__(
        self,
        photos: Mapping[str, Any],
        portraits: Mapping[str, Any],
        split: str,
        length: int,
        size: int = 128,
        faces: tuple[float, float] = (13, 104),
        drawn: int = 0,
        pipeline: Sequence[Any] = (),
    ) -> None:
        self.length, self.size, self.sides = length, size, faces
        self.pipeline = Compose(pipeline)
        self._photos = read_photos(split=split, **photos)
        crops = read_photos(split=split, **portraits) + draw_photos(drawn, seed=split == "val")
        self._faces = _Pool(self._photos, Verdict.ROUGH, Verdict.FITTED)
        self._false = _Pool(self._photos, Verdict.FALSE)
        self._portraits = _Pool(crops, Verdict.ROUGH, Verdict.FITTED)
        for found, source in ((self._faces, photos), (self._portraits, portraits)):
            if not found.pieces:
                raise DataError(f"{source['data_root']}: its {split} photos have no labelled face")

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> dict[str, torch.Tensor]:
        """``inputs`` (H, W, 3), and ``faces`` (N, 5): each one's placement and verdict."""
        results = draw_info(index) or {"seed": (index,)}
        rng = sample_rng(results)
        scene = self._compose(rng)
        image = self.pipeline({**results, "img": scene.image})["img"]
        image = cv2.cvtColor(image, cv2.COLOR_BGR2RGB) if rng.random() < _SWAPPED else image
        faces = [(*one.place, one.verdict) for one in scene.labels() if one.verdict]
        return {"inputs": torch.from_numpy(image), "faces": torch.tensor(faces).reshape(-1, 5)}

    def _compose(self, rng: random.Random) -> Scene:
        level = rng.choice((0, 0, 0, 255, rng.randrange(256)))
        scene = Scene(self.size, (level,) * 3, streaked=rng.random() < 0.3)
        if rng.random() < 0.07:
            self._close_up(scene, rng)
            return scene
        photo, place = piece = self._subject(rng)
        target = self._target(rng, place, upright=False)
        if rng.random() < 0.04:
            target = target._replace(side=min(rng.uniform(1, 3) * self.size, 8 * place.side))
        if min(photo.image.shape[:2]) * target.side / place.side < self.size:
            backdrop = self._anywhere(rng)
            whole = Placement(self.size / 2, self.size / 2, rng.uniform(1, 2) * self.size / 4)
            _lay(scene, backdrop, whole, rng)
        _lay(scene, piece, target, rng)

        for face, verdict, _ in scene.labels():  # A portrait gains hair, shoulders and a setting.
            if verdict == Verdict.FITTED and rng.random() < 0.2:
                _lay(scene, self._portraits.draw(rng), face, rng, _oval(rng, 0.5, 0.7))
        pasted = [self._portraits.draw(rng) for _ in range(rng.choice((0, 1, 1, 2, 2)))]
        pasted += [self._subject(rng) for _ in range(rng.choice((0, 1, 2, 2, 3)))]
        rng.shuffle(pasted)
        taken = [target]
        for piece in pasted:
            tries = (self._target(rng, piece[1], upright=True) for _ in range(4))
            if free := next((one for one in tries if _apart(one, taken)), None):
                _lay(scene, piece, free, rng, _oval(rng, 0.6, 1.2))
                taken.append(free)
        self._hinder(scene, rng)
        if rng.random() < 0.15:
            self._cut(scene, rng)
        return scene

    def _close_up(self, scene: Scene, rng: random.Random) -> None:
        """A small image that one subject fills, padded as the runtime pads it."""
        piece = self._portraits.draw(rng) if rng.random() < 0.5 else self._subject(rng)
        side = min(_log_uniform(rng, 26, self.sides[1]), _MOST_ZOOM * piece[1].side)
        width, height = (min(round(side * rng.uniform(0.65, 1.5)), self.size) for _ in range(2))
        x, y = (length * rng.gauss(0.5, 0.08) for length in (width, height))
        if rng.random() < 0.5:  # There the network's own padding is at the right and below.
            left, top = self.size - width, self.size - height
            bars = (0, 0, left, self.size), (0, 0, self.size, top)
        else:
            left = top = 0
            bars = (width, 0, self.size, self.size), (0, height, self.size, self.size)
        _lay(scene, piece, Placement(left + x, top + y, side, _roll(rng, 14)), rng)
        self._hinder(scene, rng)
        for bar in bars:
            scene.blank(*bar)

    def _hinder(self, scene: Scene, rng: random.Random) -> None:
        """Make some faces harder, each in one way: with two, little of a face is left to learn.

        False faces get the same, or a mask alone would be a face.
        """
        for face, *_ in scene.labels():
            if face.side >= _SMALLEST_HINDERED and scene.holds(face):
                chance = rng.random()
                if chance < 0.2:
                    rng.choice((self._cover, self._crowd))(scene, face, rng)
                elif chance < 0.55:
                    rng.choice(_DISGUISES)(scene.image, face, rng)

    def _cover(self, scene: Scene, face: Placement, rng: random.Random) -> None:
        """Put something in front of a part of a face."""
        x, y = (at + face.side * rng.uniform(-0.5, 0.5) for at in face[:2])
        oval = Oval(rng.uniform(0.03, 0.3), rng.uniform(0.2, 0.6), rng.uniform(0, 0.04))
        _lay(scene, self._anywhere(rng), Placement(x, y, face.side, rng.uniform(0, 360)), rng, oval)

    def _crowd(self, scene: Scene, face: Placement, rng: random.Random) -> None:
        """Put another head, or what is no head, just in front of a face and to one side."""
        step = cmath.rect(face.side * rng.uniform(0.75, 1.2), rng.uniform(-0.5, math.pi + 0.5))
        side = face.side * rng.uniform(0.9, 1.2)
        target = Placement(face.x + step.real, face.y + step.imag, side, _roll(rng, 14))
        _lay(scene, self._subject(rng), target, rng, _oval(rng, 0.55, 0.8))

    def _cut(self, scene: Scene, rng: random.Random) -> None:
        """End the picture early on one side."""
        depth, size = rng.randrange(self.size // 3), self.size
        bars = [(0, 0, depth, size), (size - depth, 0, size, size)]
        bars += [(0, 0, size, depth), (0, size - depth, size, size)]
        scene.blank(*rng.choice(bars))

    def _subject(self, rng: random.Random) -> _Piece:
        """A face in its photo, a false face, or any place."""
        (pool,) = rng.choices((self._faces, self._false, None), (0.45, 0.3, 0.25))
        return pool.draw(rng) if pool and pool.pieces else self._anywhere(rng)

    def _anywhere(self, rng: random.Random) -> _Piece:
        photo = rng.choice(self._photos)
        height, width = photo.image.shape[:2]
        x, y = (length * rng.uniform(0.15, 0.85) for length in (width, height))
        return photo, Placement(x, y, min(height, width) * _log_uniform(rng, 0.05, 0.4))

    def _target(self, rng: random.Random, source: Placement, upright: bool) -> Placement:
        """Where a place goes. It may lie half outside the scene."""
        least, most = self.sides
        side = _log_uniform(rng, least, min(most, _MOST_ZOOM * source.side))
        margin = side * (0.4 if rng.random() < 0.65 else -0.1)
        x, y = (rng.uniform(margin, self.size - margin) for _ in range(2))
        return Placement(x, y, side, _roll(rng, 14) if upright else source.roll + _roll(rng, 6))


@FUNCTIONS.register_module()
def collate_scenes(batch: Sequence[Mapping[str, torch.Tensor]]) -> dict[str, torch.Tensor]:
    """Two tensors, which a worker hands over far sooner than a hundred. ``FALSE`` rows pad them."""
    faces = pad_sequence([scene["faces"] for scene in batch], batch_first=True)
    return {"inputs": default_collate([scene["inputs"] for scene in batch]), "faces": faces}


def _lay(
    scene: Scene, piece: _Piece, target: Placement, rng: random.Random, oval: Oval | None = None
) -> None:
    scene.lay(*piece, target, rng.random() < 0.5, oval)


def _apart(place: Placement, others: Sequence[Placement]) -> bool:
    return all(math.dist(place[:2], x[:2]) > 0.5 * x.side + 0.7 * place.side for x in others)


def _oval(rng: random.Random, least: float, most: float) -> Oval:
    across = rng.uniform(least, most)
    return Oval(across, across * rng.uniform(1, 1.3), rng.uniform(0, 0.12))


def _roll(rng: random.Random, usual: float) -> float:
    """Mostly near 0, and one time in ten anything."""
    (spread,) = rng.choices((usual, 45, 360), (0.75, 0.15, 0.1))
    return rng.gauss(0, spread)


def _log_uniform(rng: random.Random, least: float, most: float) -> float:
    return math.exp(rng.uniform(math.log(least), math.log(most)))
