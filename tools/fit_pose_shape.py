"""Fit the runtime's few constants to the training labels: the 3D shape behind head pose, and the
mean shapes that `mmdvln markups` draws."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from mmdvln.labels import LabelledFace, read_faces
from mmdvln.runtime import fitted
from mmdvln.runtime.pose import Pose, fit_camera


def normalised(points: np.ndarray) -> np.ndarray:
    """Points about their centre, with a spread of 1."""
    centred = points - np.nanmean(points, axis=0)
    return centred / np.sqrt(np.nanmean((centred**2).sum(axis=1)))


def mean_shape(faces: Sequence[LabelledFace]) -> np.ndarray:
    """The mean of the faces, turned onto each other; a profile markup's looks to the right."""
    markup = faces[0].markup
    shapes = np.array([normalised(f.points) for f in faces if np.isfinite(f.points).all()])
    if markup.profile:
        shapes[[markup.side(points) < 0 for points in shapes], :, 0] *= -1
    plane = shapes @ (1, 1j)
    turns = plane.conj() @ plane.mean(axis=0)
    mean = (plane * (turns / abs(turns))[:, None]).mean(axis=0)
    return normalised(np.column_stack([mean.real, mean.imag]))


def pose_shape(
    frontal: Sequence[LabelledFace], turned: Sequence[LabelledFace], rounds: int = 12
) -> tuple[np.ndarray, np.ndarray]:
    """A symmetric rigid (68, 3) shape, and each point's weight: the inverse of its misfit.

    Cameras and shape are solved in turn. Pitch is 0 at the median of the ``frontal`` faces.
    """
    flip = list(frontal[0].markup.flip or ())
    views = np.array([normalised(face.points) for face in (*frontal, *turned)], np.float64)
    seen = np.isfinite(views).all(axis=2).astype(np.float64)
    views = np.nan_to_num(views)
    flat = mean_shape(frontal)
    # A bowl with the nose in front, so that the fit does not settle on the face's hollow mask.
    shape = np.column_stack([flat, 0.6 * (flat[:, 0] ** 2) + 0.1 * (flat[:, 1] ** 2)])
    shape[28:36, 2] -= 0.3
    weights = np.ones(len(shape))
    for _ in range(rounds):
        fits = [fit_camera(shape, v, weights * s) for v, s in zip(views, seen, strict=True)]
        cameras = np.array([rotation[:2] for rotation, _, _ in fits])
        targets = np.array([(v - t) / s for v, (_, s, t) in zip(views, fits, strict=True)])
        left = np.einsum("nk,nia,nib->kab", seen, cameras, cameras)
        right = np.einsum("nk,nia,nki->ka", seen, cameras, targets)
        shape = np.linalg.solve(left, right[..., None])[..., 0]
        misfit = ((np.einsum("nia,ka->nki", cameras, shape) - targets) ** 2).sum(axis=2)
        variance = (misfit * seen).sum(axis=0) / seen.sum(axis=0)
        weights = 1 / (variance + variance[flip])
        shape = (shape + shape[flip] * (-1, 1, 1)) / 2
    pitch = np.median([Pose.from_rotation(fit[0]).pitch for fit in fits[: len(frontal)]])
    shape = shape @ cv2.Rodrigues(np.radians([-float(pitch), 0.0, 0.0]))[0].T
    return shape - shape.mean(axis=0), weights / weights.max()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("data"), help="the datasets' folder")
    parser.add_argument("--out", type=Path, default=fitted.PATH)
    args = parser.parse_args()

    names = ("300w", "merl_rav", "wflw", "scut86", "helen194", "mtfl", "cfp")
    sets = {name: read_faces(args.data / name, "train") for name in names}
    frontal, turned = sets["300w"][::3], sets["merl_rav"]
    shape, weights = pose_shape(frontal, turned)
    arrays = {
        "pose_shape": shape,
        "pose_weights": weights,
    }
    arrays |= {f"mean_{faces[0].markup.name}": mean_shape(faces) for faces in sets.values()}
    fitted.store(arrays, args.out)
    print(f"Wrote {args.out}")


if __name__ == "__main__":
    main()
