"""The canonical face: ``mesh478``'s mean shape in centimetres, with texture coordinates.

Its axes are those of OpenGL and three.js, for a face that looks into the camera: x to the image's
right, y up, and z toward the camera. The origin is halfway between the pupils.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from mmdvln.markups import get_markup, mesh

PUPIL_DISTANCE = 6.3
"""An average adult's, in centimetres. A photo cannot tell a small face from a distant one."""

_PAIRED = """browDown browOuterUp cheekSquint eyeBlink eyeLookDown eyeLookIn eyeLookOut eyeLookUp
eyeSquint eyeWide jaw mouth mouthDimple mouthFrown mouthLowerDown mouthPress mouthSmile
mouthStretch mouthUpperUp noseSneer"""
_SINGLE = """_neutral browInnerUp cheekPuff jawForward jawOpen mouthClose mouthFunnel mouthPucker
mouthRollLower mouthRollUpper mouthShrugLower mouthShrugUpper"""
BLENDSHAPES = tuple(
    sorted([*_SINGLE.split(), *(n + side for n in _PAIRED.split() for side in ("Left", "Right"))])
)
"""The names of the expressions' parts, in MediaPipe's order."""

_BEHIND = 11.0  # The texture is a view from this far behind the eyes, inside the head.
_MARGIN = 0.02


@cache
def vertices() -> np.ndarray:
    """``(478, 3)``. The last ten, of the irises, are in no triangle."""
    shape = mesh.mean_shape() * (1, -1, -1)
    right, left = shape[[mesh.PUPIL, *mesh.mirrored((mesh.PUPIL,))]]
    shape = (shape - (right + left) / 2) * PUPIL_DISTANCE / np.linalg.norm(left - right)
    shape.setflags(write=False)
    return shape


def triangles() -> np.ndarray:
    """``(T, 3)`` indices, counter-clockwise from outside. The eyes and the mouth are holes."""
    return np.array(get_markup("mesh478").triangles)[:, ::-1]


def texture_coordinates() -> np.ndarray:
    """``(478, 2)`` in 0..1, with v upward."""
    shape = vertices()
    flat = shape[:, :2] / (_BEHIND + shape[:, 2:])
    flat -= (flat.min(axis=0) + flat.max(axis=0)) / 2
    return 0.5 + flat * (0.5 - _MARGIN) / np.abs(flat).max()


def to_obj() -> str:
    """The text of a Wavefront OBJ file."""
    lines = ["# mmdvln's canonical face, in centimetres. Vertex n + 1 is point n of mesh478."]
    lines += [f"v {x:.4f} {y:.4f} {z:.4f}" for x, y, z in vertices()]
    lines += [f"vt {u:.5f} {v:.5f}" for u, v in texture_coordinates()]
    lines += [f"f {a}/{a} {b}/{b} {c}/{c}" for a, b, c in triangles() + 1]
    return "\n".join([*lines, ""])
