import json
from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from matplotlib.cbook import get_sample_data
from numpy.testing import assert_allclose

from mmdvln import Landmarker
from mmdvln.cli import main
from mmdvln.markups import Markup
from mmdvln.media import read_image
from mmdvln.workflows.bundle.bundling import bundle
from tests.runtime import dots

STORED = Path(__file__).parents[2] / "stored"
PHOTO = read_image(get_sample_data("grace_hopper.jpg", asfileobj=False))
# The second face is smaller, mirrored and on its side.
SMALL = cv2.resize(PHOTO.transpose(1, 0, 2), (352, 300))
PAIR = np.hstack([PHOTO, np.pad(SMALL, ((0, 300), (0, 0), (0, 0)))])
NOBODY = np.zeros((0, 4), np.float32)


def opened(content):
    session = onnxruntime.InferenceSession(content)
    names = [output.name for output in session.get_outputs()]
    return lambda image, **more: dict(
        zip(names, session.run(names, {"image": image, **more}), strict=True)
    )


def agree(found, faces):
    assert len(found["points"]) == len(faces)
    for index, face in enumerate(faces):
        assert_allclose(found["points"][index], face.points, atol=0.5)
        assert_allclose(found["scores"][index], face.scores, atol=0.05)
        assert_allclose(found["quality"][index], face.quality, atol=0.02)
        assert_allclose(found["detector_scores"][index], face.detector_score, atol=0.02)
        assert ("depth" in found) == (face.depth is not None)
        if "depth" in found:
            assert_allclose(found["depth"][index], face.depth, atol=0.5)


@pytest.mark.parametrize(
    ("model", "markup", "options", "count"),
    [
        ("open", "mesh478", dict(channels="rgb"), 2),
        ("open", "mtfl5", dict(max_faces=1), 1),
        ("fast", "cfp30", {}, 2),
        ("fast", "scut86", dict(min_face=60, threshold=0.5), 2),
        ("accurate", None, {}, 2),
    ],
)
def test_it_gives_the_landmarkers_faces(model, markup, options, count):
    find = Landmarker(model, **options)
    run = opened(bundle(find, markup))
    for image in (PAIR, PAIR[:, ::-1], PAIR[::-1]):
        image = np.ascontiguousarray(image[..., :: -1 if find.channels == "rgb" else 1])
        faces = find(image, markup=markup)
        assert len(faces) == count
        agree(run(image), faces)


@pytest.mark.parametrize(
    "model",
    [
        dict(input_size=(48, 64), affine="topdown", colour="bgr"),
        dict(input_size=(80, 48), affine="udp", box_fits={"ibug68": [0.1, -0.1, 1.2]}),
        dict(markups=[Markup("seven", 7)], decision=None),
        *("v1/model.onnx", "v1/adapted.onnx", "v2/tall.onnx"),
    ],
    ids=str,
)
def test_it_takes_users_own_models(model, tmp_path):
    if isinstance(model, dict):
        model = dots.write_model(tmp_path / "m.onnx", dots.info(**model))
    find = Landmarker(STORED / model, threshold=0.35)
    markup = find.markups[-1]
    assert (faces := find(PHOTO, markup=markup))
    agree(opened(bundle(find, markup))(PHOTO), faces)


@pytest.fixture(scope="module")
def video():
    return opened(bundle(Landmarker("open"), "mesh478", video=True))


@pytest.mark.parametrize("shape", [(0, 0), (1, 1), (3, 5000), (5, 7), (480, 640), (2001, 1500)])
def test_an_image_of_any_size_without_a_face_gives_none(video, shape):
    found = video(np.full((*shape, 3), 90, np.uint8), previous=NOBODY)
    assert found["points"].shape == (0, 478, 2) and found["placements"].shape == (0, 4)


def test_the_last_frames_faces_are_followed_until_they_are_gone(video):
    first = video(PAIR, previous=NOBODY)
    assert abs(abs(first["placements"][1, 3]) - 90) < 15
    moved = video(np.roll(PAIR, 9, axis=0), previous=first["placements"][1:])
    assert len(moved["points"]) == 1
    assert np.abs(moved["points"][0] - first["points"][1] - (0, 9)).mean() < 2
    assert not len(video(np.full_like(PAIR, 90), previous=first["placements"])["points"])


def test_the_command_writes_standard_operators_and_the_terms(tmp_path, capsys):
    out = tmp_path / "faces.onnx"
    assert main(["bundle", "--markup", "mesh478", "-o", str(out)]) == 0
    model = onnx.load(out)
    onnx.checker.check_model(model)
    assert [(one.domain, one.version) for one in model.opset_import] == [("", 17)]
    assert [one.name for one in model.graph.input] == ["image"]
    about = json.loads(model.metadata_props[0].value)
    assert about["licence"] == Landmarker("open").info.licence
    assert about["markup"]["num_points"] == 478
    assert about["licence"] in capsys.readouterr().out
    assert main(["bundle", "-o", str(out)]) == 2 and onnx.load(out) == model


def test_the_command_refuses_to_replace_its_model_or_to_bundle_a_hand(tmp_path, capsys):
    about = dots.info([dots.HAND], decision=None, not_faces=["hand"])
    path = str(dots.write_model(tmp_path / "hand.onnx", about))
    assert main(["bundle", "--model", path, "-o", path, "--overwrite"]) == 2
    assert main(["bundle", "--model", path, "-o", str(tmp_path / "faces.onnx")]) == 2
    assert "hand is not a markup of faces" in capsys.readouterr().err
    assert Landmarker(path).markups == ["hand"]


@pytest.mark.slow
def test_its_points_are_within_half_a_pixel_on_real_photos(real_data):
    find = Landmarker("open")
    run = opened(bundle(find, "mesh478"))
    for path in sorted(real_data.glob("photos/*.jpg"))[::2]:
        agree(run(read_image(path)), find(path, markup="mesh478"))


@pytest.mark.parametrize("markup", ["ibug68", "mesh478"])
def test_it_gives_the_measures_that_are_asked_for(markup):
    find = Landmarker("open", field_of_view=45)
    run = opened(bundle(find, markup, also=["gaze", "transform", "blendshapes"]))
    found, faces = run(PAIR), find(PAIR, markup=markup)
    assert_allclose(found["transform"], [face.transform for face in faces], atol=0.02)
    assert_allclose(found["gaze"], [face.gaze for face in faces], atol=0.2)
    assert_allclose(found["blendshapes"], [[*f.blendshapes.values()] for f in faces], atol=0.01)
    assert run(0 * PAIR)["transform"].shape == (0, 4, 4)
    assert "gaze" not in opened(bundle(find, markup, also=["transform"]))(PAIR)


def test_closed_eyes_have_no_gaze(real_data):
    find = Landmarker(max_faces=1)
    run = opened(bundle(find, also=["gaze"]))
    photos = list(map(read_image, sorted(real_data.glob("closed_eyes/train/*"))[:5]))
    without = [find(photo)[0].gaze is None for photo in photos]
    assert any(without) and [np.isnan(run(photo)["gaze"]).all() for photo in photos] == without
