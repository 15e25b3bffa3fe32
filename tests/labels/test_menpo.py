import numpy as np
import pytest

from mmdvln.labels import DataError, detect_layout, read_faces
from mmdvln.labels.formats.menpo import profile_order
from tests.labels.labels import names, pair, points, write

# A face that looks to the image's right, with its mouth open.
PROFILE = np.concatenate(
    [
        np.linspace((20, 50), (86, 127), 12),
        np.linspace((72, 32), (90, 32), 4),
        [(92, 42), (96, 51), (100, 59), (105, 68), (95, 75), (87, 72)],
        [(84, 41), (80, 41), (75, 44), (80, 47), (84, 47)],
        [(97, 85), (92, 85), (86, 88), (80, 93), (86, 99), (91, 102), (95, 102)],
        [(95, 89), (89, 90), (83, 93), (89, 96), (94, 97)],
    ]
)
REVERSALS = [(0, 39), (0, 12), (12, 16), (16, 22), (17, 22), (22, 27), (27, 34), (34, 39)]


def reverse(xy, start, stop):
    return np.concatenate([xy[:start], xy[start:stop][::-1], xy[stop:]])


@pytest.mark.parametrize("run", [(0, 0), *REVERSALS])
@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("roll", [0, 0.7, -2])
def test_reversed_runs_are_repaired_at_any_pose(run, side, roll):
    turn = np.array([[np.cos(roll), np.sin(roll)], [-np.sin(roll), np.cos(roll)]])
    face = PROFILE * (side, 1) @ turn
    listed = reverse(face, *run)
    np.testing.assert_array_equal(listed[profile_order(listed)], face)


def test_a_closed_mouth_keeps_its_order():
    face = PROFILE.copy()
    face[34:, 1] = 93, 93, 93, 93, 92.5
    assert profile_order(face).tolist() == list(range(39))


@pytest.fixture
def mixed(tmp_path):
    files = {**pair("a", points(68)), **pair("b", PROFILE), **pair("c", PROFILE[::-1])}
    return write(tmp_path, files)


def test_a_mixed_folder_asks_which_faces(mixed):
    assert detect_layout(mixed) == "menpo"
    with pytest.raises(DataError, match="(?s)'ibug68' for the 1 .*a.pts.*'menpo39' for the 2"):
        read_faces(mixed, "all")


@pytest.mark.parametrize("choice", [{"markup": "ibug68"}, {"profile": False}])
def test_semifrontal_faces(mixed, choice):
    assert names(read_faces(mixed, "all", **choice)) == ["a.jpg"]


@pytest.mark.parametrize("choice", [{"markup": "menpo39"}, {"profile": True}])
def test_profiles_come_out_in_one_order(mixed, choice):
    faces = read_faces(mixed, "all", **choice)
    np.testing.assert_allclose([face.points for face in faces], [PROFILE] * 2, atol=1e-4)
    assert faces[0].markup.name == "menpo39"


def test_a_third_point_count_is_an_error(mixed):
    write(mixed, pair("d", points(67)))
    with pytest.raises(DataError, match="d.pts: 67 points"):
        read_faces(mixed, "all", markup="ibug68")
