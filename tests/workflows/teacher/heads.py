"""The mean mesh, posed and painted: a head whose every point is known in three dimensions."""

import json

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from mmdvln.markups import get_markup, mesh
from mmdvln.media import write_image

MESH = get_markup("mesh478")


def posed(yaw=0, pitch=0, roll=0, scale=45, centre=(112, 112)):
    """(478, 3), with the angles as AFLW2000 applies them."""
    turn = Rotation.from_euler("XYZ", (-pitch, -yaw, roll), degrees=True)
    return (turn.apply(np.array(mesh.mean_shape())) * scale + (*centre, 0)).astype(np.float32)


def painted(shape, size=224):
    """Each triangle has a colour of its own, which tells its place on the head."""
    image, triangles = np.zeros((size, size, 3), np.uint8), np.array(MESH.triangles)
    colours = 140 + 65 * mesh.mean_shape()[triangles].mean(axis=1)
    for index in np.argsort(-shape[triangles, 2].mean(axis=1)):
        corners = np.round(16 * shape[triangles[index], :2]).astype(np.int32)
        cv2.fillConvexPoly(image, corners, colours[index].tolist(), shift=4)
    return image


def write_set(folder, split, count):
    """A set as `mmdvln label` leaves it."""
    rng, lines = np.random.default_rng(count), []
    for index in range(count):
        shape, name = posed(*rng.normal(0, (20, 10, 8))), f"{split}/{index:03}.png"
        write_image(folder / name, painted(shape))
        face = {"points": shape[:, :2].tolist(), "depth": shape[:, 2].tolist(), "markup": "mesh478"}
        lines.append(json.dumps({"file": name, "faces": [face]}))
    (folder / f"{split}.jsonl").write_text("\n".join(lines))
