"""Fit mesh478's mean shape, flip map and triangles to faces that are labelled with depth."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from mmdvln.labels import read_faces
from mmdvln.markups import mesh

_MIRROR = np.array([-1, 1, 1])
_TALLER = 1.5  # The rings around the lips and lids are flat, and this rounds them.
_BEHIND = 2.2  # Where the face is flattened from, so that its steep sides spread out.


def fit_shape(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The symmetric mean of (N, K, 3) shapes, at their median pitch, and its flip map."""
    shapes = shapes - shapes.mean(axis=1, keepdims=True)
    shapes /= np.sqrt((shapes[..., :2] ** 2).sum(axis=2).mean(axis=1))[:, None, None]
    mean = shapes.mean(axis=0)
    for _ in range(3):
        turns = Rotation.concatenate([Rotation.align_vectors(mean, one)[0] for one in shapes])
        mean = (shapes @ turns.as_matrix().transpose(0, 2, 1)).mean(axis=0)
        mean = Rotation.from_rotvec([-np.median(turns.as_rotvec()[:, 0]), 0, 0]).apply(mean)
    # The eyes' corners and the chin are enough to level it, and then twins lie opposite.
    corners = mean[[263, 362]].sum(axis=0) - mean[[33, 133]].sum(axis=0)
    mean = Rotation.align_vectors([1, 0, 0], corners)[0].apply(mean)
    flip = linear_sum_assignment(cdist(mean, mean * _MIRROR, "sqeuclidean"))[1]
    if (flip[flip] != np.arange(len(flip))).any():
        raise ValueError("The faces' mean is not symmetric enough to pair its points")
    return (mean + mean[flip] * _MIRROR) / 2, flip


def triangulate(shape: np.ndarray, flip: np.ndarray) -> np.ndarray:
    """Delaunay's triangles of one flattened half, without eye and mouth, and their twins."""
    flat = (shape[:, :2] / (_BEHIND - shape[:, 2:]) * (1, _TALLER)).astype(np.float32)
    half = np.flatnonzero(shape[: mesh.PUPIL, 0] < 1e-6)
    triangles = half[Delaunay(flat[half]).simplices]

    def within(outline: tuple[int, ...]) -> np.ndarray:
        centres = flat[triangles].mean(axis=1).tolist()
        return np.array([cv2.pointPolygonTest(flat[list(outline)], c, False) > 0 for c in centres])

    eye = mesh.UPPER_LID + mesh.LOWER_LID[::-1]
    mouth = mesh.INNER_LIPS[0] + mesh.INNER_LIPS[1][::-1]
    triangles = triangles[within(mesh.FOREHEAD + mesh.JAW) & ~within(eye) & ~within(mouth)]
    backwards = np.linalg.det(flat[triangles[:, 1:]] - flat[triangles[:, :1]]) < 0
    triangles[backwards] = triangles[backwards, ::-1]
    return np.concatenate([triangles, flip[triangles[:, ::-1]]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path, help="as `mmdvln label` writes them")
    parser.add_argument("--out", type=Path, default=mesh.PATH)
    args = parser.parse_args()
    faces = [face for face in read_faces(args.labels, "train") if face.depth is not None]
    if not faces or len(faces[0].points) != mesh.NUM_POINTS:
        parser.exit(2, f"{args.labels} has no faces of {mesh.NUM_POINTS} points with depth\n")
    shape, flip = fit_shape(np.array([np.c_[face.points, face.depth] for face in faces], float))
    arrays = {"flip": flip, "triangles": triangulate(shape, flip), "shape": shape.round(4) + 0.0}
    lines = [
        f'"{key}": {json.dumps(a.tolist(), separators=(",", ":"))}' for key, a in arrays.items()
    ]
    args.out.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    print(f"Wrote {args.out}, from {len(faces)} faces")


if __name__ == "__main__":
    main()
