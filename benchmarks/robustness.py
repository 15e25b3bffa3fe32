"""How the error on 300-W grows with blur, low light, small faces and head roll, beside dlib."""

from __future__ import annotations

import argparse
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from benchmarks import samples as data
from benchmarks.samples import Sample
from benchmarks.setting import label, options, percent, start, table
from mmdvln import Landmarker
from mmdvln.scoring.measures import mean_error

_GAMMA, _FULL_WELL, _READ_NOISE = 2.2, 4000, 2.0  # The sensor's two are in electrons.
_WRONG, _TRUSTED = 0.1, 0.5  # An error over the box's diagonal, and a quality.


def blurred(sample: Sample, share: float) -> Sample:
    """Out of focus, by a Gaussian whose sigma is a share of the face's side."""
    return replace(sample, image=cv2.GaussianBlur(sample.image, (0, 0), share * sample.side))


def darkened(sample: Sample, stops: int) -> Sample:
    """Underexposed, with the shot and read noise that come with it, and not brightened again."""
    random = np.random.default_rng(stops)
    electrons = random.poisson((sample.image / 255) ** _GAMMA * _FULL_WELL / 2**stops)
    light = (electrons + random.normal(0, _READ_NOISE, electrons.shape)) / _FULL_WELL
    levels = light.clip(0, 1) ** (1 / _GAMMA) * 255
    return replace(sample, image=levels.round().astype(np.uint8))


def shrunk(sample: Sample, side: int) -> Sample:
    """Resized until the face has this side in pixels."""
    return sample.scaled(side / sample.side)


def rolled(sample: Sample, degrees: int) -> Sample:
    """Turned about the face's centre, one way or the other by the image's width."""
    size = math.ceil(2 * sample.side)
    return sample.turned(degrees * (-1) ** sample.image.shape[1], (size, size))


CONDITIONS: dict[str, Callable[[Sample], Sample]] = {
    "As it is": lambda sample: sample,
    **{f"Blur, {n}% of the face": partial(blurred, share=n / 100) for n in (1, 2, 4)},
    **{f"{n} stops darker": partial(darkened, stops=n) for n in (3, 5, 7)},
    **{f"Face of {n} px": partial(shrunk, side=n) for n in (64, 32, 20)},
    **{f"Rolled {n} degrees": partial(rolled, degrees=n) for n in (15, 30, 45, 90, 180)},
}


def rows(args: argparse.Namespace) -> Iterator[list[str]]:
    clean, dlib = data.load_set(args, "ibug68"), data.open_dlib(args)
    finders = [Landmarker(model) for model in args.models]
    for name, change in CONDITIONS.items():
        faces, row = [change(sample) for sample in clean], [name]
        for find in finders:
            given = data.errors(data.from_box(find, faces, "ibug68"), faces, "inter_pupil")
            rough = data.errors(data.from_detector(find, faces, "ibug68"), faces, "inter_pupil")
            row += [percent(mean_error(given)), percent(np.isfinite(rough).mean(), 0)]
            row.append(percent(mean_error(rough)))
        if dlib:
            theirs = data.errors(data.from_dlib(dlib, faces), faces, "inter_pupil")
            row.append(percent(mean_error(theirs)))
        yield row


def upside_down(args: argparse.Namespace) -> Iterator[list[str]]:
    faces = [rolled(sample, 180) for sample in data.load_set(args, "ibug68")]
    for model in args.models:
        find, row = Landmarker(model), [label(model)]
        ways = [data.from_detector(find, faces, "ibug68")]
        for refine in (None, True):
            ways.append([find(one.image, [one.box], "ibug68", refine)[0] for one in faces])
        for answers in ways:
            wrong = data.errors(answers, faces, "box_diagonal") > _WRONG
            trusted = [face is not None and face.quality > _TRUSTED for face in answers]
            row.append(f"{wrong.sum()}, {(wrong & trusted).sum()}")
        yield row


def run(args: argparse.Namespace) -> None:
    header = [""]
    for model in args.models:
        header += [f"{label(model)}, true box", "Detected", "Error of those"]
    table("Inter-pupil error on 300-W", header + list(args.peers), rows(args), "errors")
    header = ["", "From our detector", "From the true box", "With `refine=True`"]
    title = f"Upside down: the wrong fits, and those of them with a quality over {_TRUSTED}"
    table(title, header, upside_down(args), "inverted")


if __name__ == "__main__":
    start(options(__doc__, ["dlib"]), run)
