"""``mesh478``: the points of MediaPipe's Face Landmarker, under its indices.

Its flip map, triangles and mean shape are fitted to labelled faces by ``tools/fit_mesh.py``.
"""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from mmdvln.markups.markup import Indices, Markup, SidePoints

PATH = Path(__file__).with_name("mesh478.json")
NUM_POINTS = 478

# The lines of the subject's right half, which lies on the image's left.
FOREHEAD = (10, 109, 67, 103, 54, 21, 162, 127)
JAW = (127, 234, 93, 132, 58, 172, 136, 150, 149, 176, 148, 152)
UPPER_BROW, LOWER_BROW = (70, 63, 105, 66, 107), (46, 53, 52, 65, 55)
UPPER_LID = (33, 246, 161, 160, 159, 158, 157, 173, 133)
LOWER_LID = (33, 7, 163, 144, 145, 153, 154, 155, 133)
PUPIL, IRIS = 468, (469, 470, 471, 472)
BRIDGE = (168, 6, 197, 195, 5, 4)
NOSE_WING = (4, 45, 220, 115, 48, 64, 98, 97, 2)
# Each runs from the mouth's corner to its middle: the upper lip's edge, and the lower lip's.
OUTER_LIPS = (61, 185, 40, 39, 37, 0), (61, 146, 91, 181, 84, 17)
INNER_LIPS = (78, 191, 80, 81, 82, 13), (78, 95, 88, 178, 87, 14)
# Spread over the skull, where no expression moves them: the right half's, and the middle's.
RIGID = (54, 234, 33, 133, 98), (10, 168, 4)


@cache
def _fitted() -> dict[str, Any]:
    return json.loads(PATH.read_text(encoding="utf-8"))


@cache
def mean_shape() -> np.ndarray:
    """``(478, 3)``: a symmetric face that looks into the camera, with z away from it."""
    shape = np.array(_fitted()["shape"])
    shape.setflags(write=False)
    return shape


def rigid_points() -> Indices:
    """The points that head pose is fitted to."""
    return RIGID[0] + mirrored(RIGID[0]) + RIGID[1]


def mirrored(line: Indices) -> Indices:
    """The same points on the other half."""
    return tuple(_fitted()["flip"][index] for index in line)


def across(line: Indices) -> Indices:
    """A line that ends on the face's middle, continued over the other half."""
    return line + mirrored(line)[-2::-1]


def mesh478() -> Markup:
    """The markup."""
    outline = across(FOREHEAD + JAW[1:])[:-1]
    brow, eye = UPPER_BROW + LOWER_BROW[::-1], UPPER_LID + LOWER_LID[-2:0:-1]
    outer, inner = (across(up) + across(low)[-2:0:-1] for up, low in (OUTER_LIPS, INNER_LIPS))
    halves = {"brow": brow, "eye": eye, "iris": IRIS, "pupil": (PUPIL,)}
    parts = {
        "surface": tuple(range(PUPIL)),
        "outline": outline,
        "jaw": across(JAW),
        **{f"right_{name}": part for name, part in halves.items()},
        **{f"left_{name}": mirrored(part) for name, part in halves.items()},
        "nose": BRIDGE + across(NOSE_WING)[1:-1] + (1, 19, 94),
        "outer_lips": outer,
        "inner_lips": inner,
    }
    loops = outline, brow, eye, IRIS, *map(mirrored, (brow, eye, IRIS)), outer, inner
    eyes = eye, mirrored(eye)
    return Markup(
        "mesh478",
        NUM_POINTS,
        mirrored(tuple(range(NUM_POINTS))),
        parts=parts,
        lines=(BRIDGE, across(NOSE_WING), *((*loop, loop[0]) for loop in loops)),
        pupils=eyes,
        eye_corners=(eye[0], mirrored(eye)[0]),
        inner=tuple(index for index in range(NUM_POINTS) if index not in outline),
        five=(*eyes, BRIDGE[-1:], outer[:1], mirrored(outer[:1])),
        side_points=SidePoints(
            top=brow + mirrored(brow) + eyes[0] + eyes[1],
            bottom=outer,
            front=parts["nose"],
            back=parts["jaw"],
        ),
        triangles=_fitted()["triangles"],
    )
