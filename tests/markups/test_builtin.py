import runpy
from pathlib import Path

import numpy as np
import pytest

from mmdvln.geometry import mirror_points
from mmdvln.labels import read_faces
from mmdvln.markups import get_markup, markup_names

SYMMETRIC = [name for name in markup_names() if not get_markup(name).profile]


@pytest.mark.parametrize("name", markup_names())
def test_every_point_belongs_to_a_part(name):
    markup = get_markup(name)
    assert name.endswith(str(markup.num_points))
    assert {i for part in markup.parts.values() for i in part} == set(range(markup.num_points))


@pytest.mark.parametrize("name", SYMMETRIC)
def test_a_mirror_swaps_left_and_right(name):
    markup = get_markup(name)

    def mirrored(indices):
        return {markup.flip[index] for index in indices}

    for part, indices in markup.parts.items():
        twin = part.replace("left", "right") if "left" in part else part.replace("right", "left")
        assert mirrored(indices) == set(markup.parts[twin])
    assert [mirrored(group) for group in markup.five] == [
        set(markup.five[index]) for index in (1, 0, 2, 4, 3)
    ]
    assert mirrored(markup.inner or ()) == set(markup.inner or ())
    assert mirrored(markup.eye_corners or ()) == set(markup.eye_corners or ())


def test_ibug68_has_the_49_inner_points():
    assert set(get_markup("ibug68").inner) == set(range(17, 68)) - {60, 64}


@pytest.mark.parametrize(
    ("name", "host"), [("ibug68", "300w"), ("wflw98", "wflw"), ("lapa106", "lapa")]
)
def test_flip_maps_agree_with_mmpose(name, host):
    configs = Path(pytest.importorskip("mmpose").__file__).parent / ".mim/configs/_base_/datasets"
    points = runpy.run_path(str(configs / f"{host}.py"))["dataset_info"]["keypoint_info"]
    ids = {point["name"]: index for index, point in points.items()}
    theirs = [ids[point["swap"] or point["name"]] for _, point in sorted(points.items())]
    assert list(get_markup(name).flip) == theirs


@pytest.mark.parametrize("folder", ["300w", "merl_rav", "wflw", "scut86", "helen194", "mtfl"])
def test_the_real_mean_face_is_its_own_mirror_image(real_data, folder):
    faces = read_faces(real_data / folder, "val", val_fraction=0.5)
    markup = faces[0].markup
    shapes = np.array([f.points for f in faces if abs(markup.side(f.points)) < 0.1])
    shapes = shapes[np.isfinite(shapes).all(axis=(1, 2))]
    shapes -= shapes.mean(axis=1, keepdims=True)
    mean = (shapes / np.ptp(shapes[..., 1:], axis=1, keepdims=True)).mean(axis=0)

    mirrored = mirror_points(mean, 1, markup.flip)
    assert np.linalg.norm(mirrored - mean, axis=1).max() < 0.07
    left_eye, right_eye, nose, left_mouth, right_mouth = (
        mean[list(group)].mean(axis=0) for group in markup.five
    )
    assert left_eye[0] < nose[0] < right_eye[0] and left_mouth[0] < nose[0] < right_mouth[0]
    assert left_eye[1] < nose[1] < left_mouth[1]
    for corner, eye in zip(markup.eye_corners or (), markup.pupils, strict=False):
        assert abs(mean[corner, 0]) == pytest.approx(np.abs(mean[list(eye), 0]).max(), abs=0.005)


def test_real_sides_agree_with_the_publishers(real_data):
    for face in read_faces(real_data / "cfp", "test"):
        assert (face.markup.side(face.points) > 0) == (face.points[21, 0] > face.points[0, 0])
    turned = [f for f in read_faces(real_data / "merl_rav", "test") if f.subset != "frontal"]
    assert len(turned) > 100
    for face in turned:
        assert (face.markup.side(face.points) > 0) == face.subset.startswith("left")
