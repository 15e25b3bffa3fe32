import shutil

import numpy as np
import pytest
from mmengine.config import Config

from mmdvln.datasets import FaceDataset
from mmdvln.geometry import mirror_points
from mmdvln.labels import read_faces, write_pts
from tests.running import CONFIGS


@pytest.fixture
def twins(drawn, tmp_path):
    """The most turned of the drawn faces, looking left and then right."""
    faces = read_faces(drawn / "data/300w")
    face = min(faces, key=lambda face: face.markup.side(face.points))
    mirrored = mirror_points(face.points, 200, np.array(face.markup.flip))
    for name, points in (("a", face.points), ("b", mirrored)):
        shutil.copy(face.image, tmp_path / f"{name}{face.image.suffix}")
        write_pts(tmp_path / f"{name}.pts", points)
    return face.points, dict(data_root=tmp_path, split="all", markup="ibug68")


def test_a_face_and_its_mirror_image_get_the_same_indices(twins):
    points, folder = twins
    config = Config.fromfile(CONFIGS / "da_merl_one_sided.py")
    left, right = FaceDataset(**folder, near_side=config.near_side, relabel=config.merl39).faces
    assert left.points == pytest.approx(points[config.near_side], abs=0.01)
    assert right.points == pytest.approx(mirror_points(left.points, 200), abs=0.01)
    assert left.markup.side(left.points) < 0 < right.markup.side(right.points)
    ear, nose_tip = left.points[[0, 23], 0]
    assert ear > nose_tip  # The side that is seen, and not the far one.


def test_a_markup_of_another_size_is_refused(twins):
    with pytest.raises(ValueError, match="a markup of those 2"):
        FaceDataset(**twins[1], near_side=[0, 1])
