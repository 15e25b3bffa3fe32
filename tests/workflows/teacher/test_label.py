"""`mmdvln label`, with a teacher that finds the three dots of a stand-in face."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.cbook import get_sample_data
from numpy.testing import assert_allclose

from mmdvln.cli import main
from mmdvln.labels import read_faces
from mmdvln.markups import Markup
from mmdvln.media import write_image
from mmdvln.workflows.teacher.views import Labeller
from tests.conftest import ARCHIVES, NO_DATA, ROOT
from tests.runtime import dots

FACE = (150, 110, 100)
TEACHER = """
import numpy as np

def load(weights):
    print("A model that talks")

    def find(image):
        lit = np.maximum(image.astype(int) - image.min(axis=2, keepdims=True) - 60, 0)
        if not lit.any(axis=(0, 1)).all():
            return []
        ys, xs = np.indices(image.shape[:2])
        points = np.array([[(axis * plane).sum() / plane.sum() for axis in (xs, ys)]
                           for plane in lit.transpose(2, 0, 1)])
        points[:2] = sorted(points[:2].tolist())  # The image's left dot is first, in a mirror too.
        return [np.c_[points, (points[1, 0] - points[0, 0]) * np.array([0.5, 0.5, -1])]]

    return find
"""
LABEL = ["label", "photos", "--teacher", "teacher.py", "--markup", "dots.json"]


@pytest.fixture(autouse=True)
def _photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_image("photos/a.png", dots.scene(FACE))
    write_image("photos/dark.png", dots.scene(FACE) // 5)
    write_image("photos/empty.png", dots.scene())
    Path("teacher.py").write_text(TEACHER)
    Path("dots.json").write_text(json.dumps({"name": "dots", "num_points": 3, "flip": [1, 0, 2]}))


@pytest.mark.slow
@pytest.mark.parametrize(("out", "jobs"), [("a.jsonl", 1), ("a.csv", 2), ("a.json", 1)])
def test_points_and_depth_come_back_in_the_photos_pixels(out, jobs, capsys):
    assert main([*LABEL, "-o", out, "-j", str(jobs)]) == 0
    assert "2 face(s) model-labelled in 3 image(s); 0 dropped" in capsys.readouterr().err
    faces = read_faces(out, "all")
    assert [face.image.name for face in faces] == ["a.png", "dark.png"]
    for face in faces:
        assert face.model_labelled and face.markup.name == "dots"
        assert_allclose(face.points, dots.place(dots.DOTS, *FACE), atol=0.3)
        assert_allclose(face.depth, (20, 20, -40), atol=0.7)


@pytest.mark.slow
def test_depth_survives_conversion_or_its_loss_is_told(capsys):
    main([*LABEL, "-o", "a.jsonl"])
    for source, target in (("a.jsonl", "b.csv"), ("b.csv", "c.json")):
        assert main(["convert", source, "-o", target]) == 0
    assert_allclose(read_faces("c.json", "all")[0].depth, read_faces("a.jsonl", "all")[0].depth)
    assert main([*LABEL, "-o", "pts", "--format", "pts"]) == 0
    assert "no place for a face's depth" in capsys.readouterr().err


def test_a_second_teacher_labels_what_the_first_left(capsys):
    shutil.copy(get_sample_data("grace_hopper.jpg", asfileobj=False), "photos/portrait.jpg")
    shutil.copy("photos/portrait.jpg", "photos/done.jpg")
    assert main(["predict", "photos/done.jpg", "--markup", "mesh478", "-o", "first.csv"]) == 0
    second = ["label", "photos", "--teacher", "mmdvln", "--unless-in", "first.csv"]
    assert main([*second, "-o", "second.jsonl"]) == 0
    assert "1 face(s) model-labelled in 4 image(s)" in capsys.readouterr().err
    (first,), (face,) = (read_faces(name, "all") for name in ("first.csv", "second.jsonl"))
    assert face.image.name == "portrait.jpg" and face.model_labelled
    assert abs(face.points - first.points).mean() < 2 and abs(face.depth - first.depth).mean() < 2
    assert main([*second, "-o", "first.csv", "--overwrite"]) == 2
    assert "is an input" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("stray", "kept"), [((0, 0, 0, 0), 1), ((0, 0, 20, 0), 1), ((0, 9, -9, 18), 0)]
)
def test_one_stray_view_is_left_out_and_a_face_that_none_agree_on_is_dropped(stray, kept):
    defined, offsets = {}, iter(stray)
    exec(TEACHER, defined)
    exact = defined["load"](None)
    find = lambda image: [exact(image[..., ::-1])[0] + (0, next(offsets), 0)]  # noqa: E731
    faces, dropped = Labeller(find, Markup("dots", 3, (1, 0, 2)))(dots.scene(FACE))
    assert (len(faces), dropped) == (kept, 1 - kept)
    for face in faces:
        assert_allclose(face[:, :2], dots.place(dots.DOTS, *FACE), atol=0.3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("teacher", "words"),
    [
        ("import no_such_model", "--python"),
        ("x = 1", "defines no load"),
        ("load = lambda w: lambda image: [[(1, 2), (3, 4)]]", "gives 2 points"),
        ("load = lambda w: lambda image: [[1, 2, 3]]", "(K, 2) or (K, 3)"),
        ("load = lambda w: lambda image: 1 / 0", "ZeroDivisionError"),
        ("import os\nload = lambda w: lambda image: os.abort()", "ended without an answer"),
        ("load = lambda w: lambda image: []", "No face was labelled"),
    ],
)
def test_a_teacher_that_fails_is_explained_and_old_labels_stay(teacher, words, capsys):
    Path("teacher.py").write_text(teacher)
    Path("a.jsonl").write_text("old")
    assert main([*LABEL, "-o", "a.jsonl", "--overwrite"]) == 2
    assert words in capsys.readouterr().err
    assert Path("a.jsonl").read_text() == "old"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--python", "nowhere/python"], "nowhere/python cannot be run"),
        (["--weights", "lost.task"], "lost.task: no such file"),
        (["--tolerance", "nan"], "--tolerance"),
        (["-o", "dots.json"], "dots.json"),
        (["-o", "dots.json", "--overwrite"], "dots.json"),
    ],
)
def test_bad_options_are_refused(options, words, capsys):
    assert main([*LABEL, "-o", "a.jsonl", *options]) == 2
    assert words in capsys.readouterr().err
    assert json.loads(Path("dots.json").read_text())["name"] == "dots"


@pytest.mark.slow
def test_a_broken_photo_is_named_and_the_rest_are_labelled(capsys):
    Path("photos/b.jpg").write_bytes(b"no image")
    assert main([*LABEL, "-o", "a.jsonl"]) == 1
    assert "b.jpg" in capsys.readouterr().err and len(read_faces("a.jsonl", "all")) == 2


@pytest.mark.slow
def test_mediapipe_labels_a_portrait():
    python, weights = ROOT / ".venv-mediapipe/bin/python", ARCHIVES / "face_landmarker.task"
    if not weights.is_file():
        pytest.skip(NO_DATA)
    if not python.is_file():
        pytest.skip("MediaPipe has no environment: run `make teacher`")
    shutil.copy(get_sample_data("grace_hopper.jpg", asfileobj=False), "photo.jpg")
    options = ["--python", str(python), "--weights", str(weights)]
    assert main(["label", "photo.jpg", "-o", "a.jsonl", *options]) == 0
    (face,) = read_faces("a.jsonl", "all")
    pupils = [face.markup.parts[f"{side}_pupil"][0] for side in ("right", "left")]
    assert_allclose(face.points[pupils], [(223, 192), (304, 188)], atol=5)
    assert np.argmin(face.depth) in face.markup.parts["nose"]
