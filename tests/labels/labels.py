"""Write label files as publishers do. Images are empty files: reading labels opens none."""

import struct

import numpy as np


def points(count, seed=0):
    """0-based points in quarters of a pixel, which every format holds exactly."""
    return np.random.default_rng(seed).integers(400, 1200, (count, 2)) / 4


def rows(xy, separator=" "):
    return "".join(f"{x}{separator}{y}\n" for x, y in np.asarray(xy).tolist())


def pts_text(xy):
    """An iBUG file that holds exactly these numbers."""
    return f"version: 1\nn_points:  {len(xy)}\n{{\n{rows(xy)}}}"


def pts_binary(xy):
    return struct.pack(f"<i{xy.size}f", len(xy), *xy.ravel())


def pair(stem, xy, suffix=".jpg"):
    """An image and the 1-based ``.pts`` file of these 0-based points."""
    return {stem + suffix: "", f"{stem}.pts": pts_text(xy + 1)}


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def names(faces):
    return [face.image.name for face in faces]
