"""The transform, the gaze and the blend shapes: of exact meshes, and from the shipped models."""

import copy
import csv
import json
import pickle

import cv2
import numpy as np
import pytest
from matplotlib.cbook import get_sample_data
from numpy.testing import assert_allclose

from mmdvln import Landmarker, Tracker
from mmdvln.cli import main
from mmdvln.labels import read_faces
from mmdvln.markups import canonical
from mmdvln.media import read_image
from mmdvln.runtime.head.gaze import RADIUS, Gaze, gaze_of
from mmdvln.runtime.head.placing import Camera, anchor_weights, place_head
from mmdvln.runtime.model import SHIPPED, Model
from tests.runtime import dots

PATH = get_sample_data("grace_hopper.jpg", asfileobj=False)
PHOTO = read_image(PATH)


def turned(*degrees):
    return cv2.Rodrigues(np.radians(degrees))[0]


def seen(shape, rotation, position, camera):
    points = shape @ rotation.T + position
    depth = (points[:, 2] / (anchor_weights() @ points[:, 2]) - 1) * camera.focal_length
    return np.c_[camera.project(points), depth]


@pytest.mark.parametrize("position", [(0, 0, -40), (25, -10, -70), (-60, 30, -200)])
@pytest.mark.parametrize("field_of_view", [40, 90])
def test_the_transform_is_the_one_that_made_the_mesh(position, field_of_view):
    camera, rotation = Camera(640, 480, field_of_view), turned(10, -35, 20)
    head = place_head(seen(canonical.vertices(), rotation, position, camera), camera)
    assert_allclose(head.transform[:3, :3], rotation, atol=1e-6)
    assert_allclose(head.transform[:, 3], [*position, 1], atol=1e-6)


@pytest.mark.parametrize("head", [(0, 0, 0), (-10, 30, 15)])
@pytest.mark.parametrize("eyes", [(0, 0, 0), (-12, 0, 0), (0, 25, 0)])
def test_the_gaze_is_the_eyes_turn_in_the_cameras_frame(head, eyes):
    camera, shape = Camera(640, 480), canonical.vertices().copy()
    shape[468:] += RADIUS * (turned(*eyes)[:, 2] - (0, 0, 1))
    found = gaze_of(place_head(seen(shape, turned(*head), (12, -6, -50), camera), camera))
    assert_allclose(found, Gaze.along((turned(*head) @ turned(*eyes))[:, 2]), atol=1.5)


def test_the_gazes_signs_are_the_poses():
    assert_allclose(Gaze.along(np.array([1, 0, 1])), (45, 0))
    assert_allclose(Gaze.along(np.array([0, 1, 1])), (0, 45))


def test_the_canonical_face_is_saved_with_outward_triangles_and_an_unfolded_texture(tmp_path):
    command = ["markups", "mesh478", "--obj", str(tmp_path / "face.obj")]
    assert main(command) == 0 and main(command) == 2
    rows = [line.replace("/", " ").split() for line in (tmp_path / "face.obj").open()]
    v, vt, f = (np.array([r[1:] for r in rows if r[0] == key], float) for key in ("v", "vt", "f"))
    assert np.linalg.norm(v[473] - v[468]) == pytest.approx(6.3) and v[4, 2] > 2 > v[152, 1]
    assert 0 < vt.min() < 0.1 and 0.9 < vt.max() < 1
    corners = f[:, ::2].astype(int) - 1
    assert (np.linalg.det(vt[corners[:, 1:]] - vt[corners[:, :1]]) > 0).all()
    assert np.cross(*(v[corners[:, 1:]] - v[corners[:, :1]]).swapaxes(0, 1))[:, 2].sum() > 0


@pytest.mark.parametrize("model", SHIPPED)
def test_every_markup_gives_the_meshs_measures(model):
    find = Landmarker(model, field_of_view=40)
    (plain,), (mesh,) = find(PHOTO), find(PHOTO, markup="mesh478")
    assert list(plain.blendshapes) == list(canonical.BLENDSHAPES) and len(plain.blendshapes) == 52
    assert all(0 <= weight <= 1 for weight in plain.blendshapes.values())
    assert plain.blendshapes["jawOpen"] < 0.15 and np.abs(plain.gaze).max() < 15
    anchors = canonical.vertices()[[33, 263, 168]] @ plain.transform[:3, :3].T
    shown = Camera(512, 600, 40).project(anchors + plain.transform[:3, 3])
    assert_allclose(shown, mesh.points[[33, 263, 168]], atol=5)
    assert dict(plain.blendshapes) == pytest.approx(dict(mesh.blendshapes), abs=0.2)


def test_they_cost_one_pass_and_only_when_read(monkeypatch):
    image = PHOTO.copy()
    (face,), (same,) = (Landmarker("open")(image) for _ in range(2))
    wanted, runs, run = same.to_dict(["gaze", "transform", "blendshapes"]), [], Model.run
    monkeypatch.setattr(Model, "run", lambda *args: runs.append(1) or run(*args))
    image[:] = 0
    assert "gaze" not in face.to_dict() and not runs
    assert face.to_dict(["gaze", "transform", "blendshapes"]) == wanted and len(runs) == 1


def test_a_copy_has_them_and_no_pixels():
    (face,) = Landmarker("open")(PHOTO)
    content = pickle.dumps(face)
    assert face._view.crop.tobytes()[:600] not in content
    for other in (pickle.loads(content), copy.deepcopy(face)):
        assert (other.gaze, other.clarity) == (face.gaze, face.clarity)


def test_a_tracked_faces_measures_are_steadier():
    rng, track, find = np.random.default_rng(0), Tracker("open"), Landmarker("open")
    noisy = [cv2.add(PHOTO, rng.normal(0, 8, PHOTO.shape), dtype=cv2.CV_8U) for _ in range(16)]
    steps = []
    for follow in (track, find):
        faces = (follow(frame)[0] for frame in noisy)
        values = [[*face.blendshapes.values(), *np.divide(face.gaze, 30)] for face in faces]
        steps.append(np.abs(np.diff(values[4:], axis=0)).mean())
    assert steps[0] < 0.6 * steps[1]


def test_clarity_ranks_a_sharp_lit_face_first():
    find, box = Landmarker("open"), [(165, 150, 365, 340)]
    noise = np.random.default_rng(0).normal(0, 8, PHOTO.shape)
    soft, blurred = (cv2.GaussianBlur(PHOTO, (0, 0), sigma) for sigma in (2, 6))
    worse = blurred, cv2.blur(PHOTO, (21, 1)), PHOTO // 20, cv2.add(blurred, noise, dtype=cv2.CV_8U)
    sharp, soft, *worse = (find(image, box)[0].clarity for image in (PHOTO, soft, *worse))
    assert 1 > sharp > soft > max(worse) and max(worse) < 0.65 * sharp


def test_a_model_without_the_mesh_says_so(tmp_path, capsys):
    model = str(dots.write_model(tmp_path / "m.onnx", dots.info()))
    (face,) = Landmarker(model)(PHOTO, [(165, 150, 365, 340)])
    assert (face.blendshapes, face.transform, face.gaze) == (None, None, None)
    for command in (["predict", str(PATH)], ["bundle", "-o", str(tmp_path / "a.onnx")]):
        assert main([*command, "--model", model, "--also", "gaze"]) == 2
        assert "gaze needs a face and a model with mesh478" in capsys.readouterr().err


def test_result_files_hold_them(tmp_path):
    (face,) = Landmarker("open", field_of_view=50)(PATH)
    wanted = face.to_dict(["blendshapes", "transform", "gaze", "clarity"])
    command = ["predict", str(PATH), "--model", "open", "--field-of-view", "50"]
    command += ["--also", "Gaze,clarity", "--also", "blendshapes,transform", "-o"]
    for name in ("a.jsonl", "a.csv", "a.json"):
        assert main([*command, str(tmp_path / name)]) == 0
        assert_allclose(read_faces(tmp_path / name, "all")[0].points, face.points, atol=0.01)
    (line,) = json.loads((tmp_path / "a.jsonl").read_text())["faces"]
    (annotation,) = json.loads((tmp_path / "a.json").read_text())["annotations"]
    for key in ("blendshapes", "transform", "gaze", "clarity"):
        assert line[key] == annotation[key] == wanted[key]
    (row,) = csv.DictReader((tmp_path / "a.csv").open(encoding="utf-8-sig"))
    cells = [float(row[key]) for key in ("jawOpen", "transform_23", "gaze_pitch", "clarity")]
    assert cells[:2] == [wanted["blendshapes"]["jawOpen"], wanted["transform"][2][3]]
    assert cells[2:] == [wanted["gaze"]["pitch"], wanted["clarity"]]
    assert main([*command, str(tmp_path / "pts"), "--format", "pts"]) == 2
