"""Labels of a photo with an EXIF rotation, on which a face is cut by the corner."""

from pathlib import Path

import numpy as np
import pytest

from mmdvln.labels import read_faces

V2 = Path(__file__).with_name("v2")
INSIDE = [[21, 12.25], [16, 17], [12, 23], [20, 23]]


@pytest.mark.parametrize(
    "name", ["pts", "labels.dlib.xml", "apart/labels.coco.json", "apart/labels.studio.json", "yolo"]
)
def test_labels(name):
    (face,) = read_faces(V2 / name, "all")
    corner = [np.nan, np.nan] if name == "yolo" else [-8, -6]
    np.testing.assert_allclose(face.points, [corner, *INSIDE], 0, 1e-5)
    assert face.visible.tolist() == [name != "yolo", True, False, True, True]
    assert face.markup.name == "mtfl5" and face.image.is_file()
