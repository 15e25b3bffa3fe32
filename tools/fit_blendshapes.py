"""Train the perceptron that gives blend shapes, on faces that `mmdvln label` has labelled."""

from __future__ import annotations

import argparse
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from mmdvln import Landmarker
from mmdvln.files.writing import write_whole
from mmdvln.geometry import Placement, mirror_points, tight_box
from mmdvln.labels import read_faces
from mmdvln.media import read_image
from mmdvln.runtime.head import blendshapes
from mmdvln.runtime.head.placing import Head, place_head
from mmdvln.workflows.teacher.expressions import CAMERA, examples, open_teacher

_COMPONENTS, _WIDTH, _BATCH, _EPOCHS = 128, 192, 256, 30
_SHOWN = 160  # Each face's side before the camera, in pixels.


def pairs_of(labels: Path, model: str) -> Iterator[tuple[Head, Head]]:
    """The teacher's head and the model's, for each face and its mirror image.

    With only a few thousand, the perceptron learns the model's errors on those faces by heart.
    """
    locator = Landmarker(model).locator("mesh478")
    for face in read_faces(labels, "train", markup="mesh478"):
        if face.depth is None:
            raise ValueError(f"{face.source} has no depth")
        image, flip = read_image(face.image), list(face.markup.flip or ())
        mirrored = mirror_points(face.points, image.shape[1], flip)
        views = (image, face.points, face.depth), (cv2.flip(image, 1), mirrored, face.depth[flip])
        for shown, points, depth in views:
            place = Placement.around(tight_box(points), locator.query.box_fit)
            (fit,) = locator.settle([shown], [place])
            meshes = np.array([np.c_[points, depth], np.c_[fit.points, fit.depth][:478]])
            meshes = (meshes - (place.x, place.y, 0)) * _SHOWN / place.side
            meshes += (CAMERA.width / 2, CAMERA.height / 2, 0)
            yield place_head(meshes[0], CAMERA), place_head(meshes[1], CAMERA)


def train(inputs: np.ndarray, weights: np.ndarray) -> blendshapes.Layers:
    """Its first layer starts as the principal components, partly whitened."""
    torch.manual_seed(0)
    mean = inputs.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(inputs.T))
    basis = axes[:, -_COMPONENTS:] * variances[-_COMPONENTS:] ** -0.35
    x, y = (torch.tensor(one, dtype=torch.float32) for one in ((inputs - mean) @ basis, weights))
    sizes = (_COMPONENTS, _WIDTH), (_WIDTH, _WIDTH), (_WIDTH, y.shape[1])
    first, second, last = linears = [nn.Linear(*size) for size in sizes]
    last.bias.data = y.mean(0).logit(1e-6)
    network = nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), last)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    steps = _EPOCHS * len(x) // _BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, steps, pct_start=0.05)
    for _ in range(steps):
        batch = torch.randint(len(x), (_BATCH,))
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(network(x[batch]), y[batch]).backward()
        optimizer.step()
        schedule.step()
    layers = [(one.weight.detach().numpy(), one.bias.detach().numpy()) for one in linears]
    weight = layers[0][0] @ basis.T
    return [(weight, layers[0][1] - weight @ mean), *layers[1:]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("labels", type=Path, nargs="+", help="as `mmdvln label` writes them")
    add("--weights", type=Path, default=Path("data/face_landmarker.task"), help="the teacher")
    add("--model", default="open", help="whose errors to allow for; default: open")
    add("--examples", type=int, default=300_000, help="default: 300000")
    add("-o", "--out", type=Path, required=True, help="the .npz file to write")
    args = parser.parse_args()
    try:
        weigh = open_teacher(args.weights)
        pairs = [pair for labels in args.labels for pair in pairs_of(labels, args.model)]
        drawn = islice(examples(pairs, weigh, np.random.default_rng(0)), args.examples)
        layers = train(*(np.array(column, np.float32) for column in zip(*drawn, strict=True)))
        content = io.BytesIO()
        np.savez(content, *(array.astype(np.float16) for layer in layers for array in layer))
        write_whole(args.out, content.getvalue())
    except (ImportError, OSError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    print(f"Wrote {args.out}, from {len(pairs) // 2} faces")


if __name__ == "__main__":
    main()
