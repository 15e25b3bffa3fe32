"""Fit head pose to AFLW2000's measured angles, from models' points on MERL-RAV's training faces."""

from __future__ import annotations

import argparse
import csv
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from mmdvln import Landmarker
from mmdvln.geometry import tight_box
from mmdvln.labels import read_faces
from mmdvln.markups import get_markup
from mmdvln.runtime import fitted
from mmdvln.runtime.learned_pose import features, upright
from mmdvln.runtime.pose import ANCHORS

CENTRES, RIDGE = 80, 0.02


def fit(points: np.ndarray, angles: np.ndarray) -> dict[str, np.ndarray]:
    """The runtime's arrays, from ``(N, 68, 2)`` points and each face's yaw, pitch and roll."""
    mirrored = points[:, list(get_markup("ibug68").flip or ())] * (-1, 1)
    points = np.concatenate([points, mirrored])
    yaw, pitch, roll = np.concatenate([angles, angles * (-1, 1, -1)]).T
    heads = Rotation.from_euler("XYZ", np.column_stack([-pitch, -yaw, roll]), degrees=True)
    shapes, tilts = map(np.array, zip(*map(upright, points[:, list(ANCHORS)]), strict=True))
    # With each centre's mirror image as a centre too, left and right are treated alike.
    chosen = np.random.default_rng(0).permutation(len(angles))[: CENTRES // 2]
    centres = shapes[np.concatenate([chosen, chosen + len(angles)])].round(4)
    inputs = np.array([features(shape, centres) for shape in shapes])
    targets = (tilts.transpose(0, 2, 1) @ heads.as_matrix()).reshape(-1, 9)
    weights = np.ones((len(inputs), 1))
    for _ in range(3):  # Huber's weights, since some of the measured poses are far off.
        gram = inputs.T @ (inputs * weights) + RIDGE * np.eye(inputs.shape[1])
        mapping = np.linalg.solve(gram, inputs.T @ (targets * weights))
        misses = np.linalg.norm(inputs @ mapping - targets, axis=1, keepdims=True)
        weights = np.minimum(1, np.median(misses) / misses)
    return {"pose_centres": centres, "pose_map": mapping}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("data"), help="has poses.csv")
    parser.add_argument("--models", nargs="+", default=["fast", "accurate"])
    parser.add_argument("--out", type=Path, default=fitted.PATH)
    args = parser.parse_args()

    with open(args.data / "poses.csv", newline="", encoding="utf-8") as file:
        poses = {(args.data / row["file"]).resolve(): row for row in csv.DictReader(file)}
    points, angles = [], []
    for find in map(Landmarker, args.models):
        for face in read_faces(args.data / "merl_rav", "train"):
            if row := poses.get(face.image.resolve()):
                points.append(find(face.image, [tight_box(face.points)], "ibug68")[0].points)
                angles.append([float(row[name]) for name in ("yaw", "pitch", "roll")])
    fitted.store(fit(np.array(points), np.array(angles)), args.out)
    print(f"Wrote {args.out}, from {len(points) // len(args.models)} faces")


if __name__ == "__main__":
    main()
