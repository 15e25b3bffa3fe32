from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from mmdvln.labels import read_faces
from mmdvln.markups import Markup
from mmdvln.workflows.adapt.describing import describe_markup
from mmdvln.workflows.adapt.mixing import as_complex, as_pairs
from mmdvln.workflows.adapt.probe import Probe
from mmdvln.workflows.adapt.symmetry import faces_both_ways, find_flip


def anonymous(root, keep=slice(None)):
    faces = read_faces(root)[::12]
    count = len(faces[0].points[keep])
    markup = Markup(f"custom{count}", count)
    return [
        replace(f, points=f.points[keep], visible=f.visible[keep], markup=markup) for f in faces
    ]


def describe(faces):
    probe = Probe("fast")
    return describe_markup(faces, "mine", probe, probe.box_fit(faces)).markup


@pytest.mark.parametrize("name", ["300w", "scut86", "wflw", "helen194", "merl_rav", "mtfl"])
def test_known_flip_maps_are_recovered_in_any_point_order(real_data, name):
    faces = read_faces(real_data / name)
    flip = np.array(faces[0].markup.flip)
    # Shuffled, no built-in map can be recognised.
    order = np.random.default_rng(0).permutation(len(flip))
    points = np.array([face.points[order] for face in faces])
    points[::50] = points[::50, ::-1]
    assert order[list(find_flip(points))].tolist() == flip[order].tolist()
    assert not faces_both_ways(points)


def test_drawn_faces_give_their_map_and_their_profiles_none(drawn):
    for name, symmetric in (("sfl", True), ("pfl", False)):
        faces = read_faces(drawn / "data" / name, "all")
        flip = find_flip(np.array([face.points for face in faces]))
        assert flip == (faces[0].markup.flip if symmetric else None)


def test_a_dense_markup_gets_its_map_without_a_table_of_all_pairs(monkeypatch):
    def assign(cost):
        assert len(cost) <= 2000
        return linear_sum_assignment(cost)

    monkeypatch.setattr("mmdvln.workflows.adapt.symmetry.linear_sum_assignment", assign)
    rng = np.random.default_rng(0)
    half = rng.uniform((0, -1), (1, 1), (1100, 2))
    bends = rng.normal(0, 0.03, (20, 1, 2)) * np.sin(half * rng.normal(0, 3, (20, 1, 2)))
    points = np.concatenate([half + bends, (half + bends) * (-1, 1)], axis=1)
    points += rng.normal(0, 1e-4, points.shape)
    tilted = as_pairs(100 * as_complex(points) * np.exp(1j * np.radians(4.3)))
    assert find_flip(tilted) == (*range(1100, 2200), *range(1100))


def test_the_parts_of_an_unknown_markup_are_named(real_data):
    known = read_faces(real_data / "wflw")[0].markup
    found = describe(anonymous(real_data / "wflw"))
    assert (found.flip, found.eye_corners) == (known.flip, known.eye_corners)
    for part in ("jaw", "left_brow", "right_brow", "nose"):
        assert found.parts[part] == known.parts[part]
    assert set(known.parts["left_eye"]) <= set(found.parts["left_eye"])
    assert found.five[2:] in (known.five[2:], ((54,), (88,), (92,)))  # or the inner corners


@pytest.mark.parametrize("one_side", [False, True])
def test_a_profile_markup_is_recognised(real_data, one_side):
    faces = anonymous(real_data / "cfp")
    right = np.array([face.points[21, 0] > face.points[0, 0] for face in faces])
    found = describe([face for face, r in zip(faces, right, strict=True) if r or not one_side])
    assert found.profile and found.flip == tuple(range(30))
    assert np.array_equal([found.side(face.points) > 0 for face in faces], right)


def test_half_of_a_frontal_face_is_no_profile_and_has_no_map(real_data):
    found = describe(anonymous(real_data / "300w", [0, 2, 4, 8, 17, 19, 27, 30, 36, 39, 48, 51]))
    assert (found.profile, found.flip) == (False, None)
