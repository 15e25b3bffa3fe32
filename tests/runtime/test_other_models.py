"""Models unlike the shipped ones: not square, cropped as in MMPose, weak, or not of faces."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mmdvln import Landmarker, Tracker
from mmdvln.geometry import tight_box
from mmdvln.labels import LabelledFace
from mmdvln.markups import Markup, get_markup
from mmdvln.media import write_image
from mmdvln.runtime.cropping import Cropper
from mmdvln.runtime.detection.finding import RejectedFitsWarning
from mmdvln.runtime.model import Model
from mmdvln.scoring.answers import answer
from mmdvln.workflows.adapt.adapting import adapt
from mmdvln.workflows.adapt.graph import MixedRows, add_rows
from tests.runtime import dots

FACE = (150.3, 110.6, 100)
BOX = tight_box(dots.truth(*FACE))


def hand(*place):
    return dots.place(dots.shape(dots.HAND), *place)


@pytest.fixture(
    params=[((48, 64), None), ((80, 48), None), ((48, 64), "topdown"), ((80, 48), "udp")], ids=str
)
def oblong(request, tmp_path, discs):
    size, affine = request.param
    about = dots.info(input_size=size, affine=affine)
    return Landmarker(dots.write_model(tmp_path / "m.onnx", about))


def test_boxed_detected_and_tracked_faces_land_on_the_right_pixels(oblong):
    assert_allclose(oblong(dots.scene(FACE), [BOX])[0].points, dots.truth(*FACE), atol=0.3)
    (tilted,) = oblong(dots.scene((*FACE, 70)))
    assert_allclose(tilted.points, dots.truth(*FACE, 70), atol=0.4)
    track = Tracker(oblong, smoothing=0)
    for step in range(4):
        (face,) = track(dots.scene((150 + 6 * step, 110, 100, 5 * step)))
        assert face.id == 0
        assert_allclose(face.points, dots.truth(150 + 6 * step, 110, 100, 5 * step), atol=0.4)


def test_a_mirrored_answer_is_the_mirror_image_of_the_plain_one(oblong):
    plain, mirrored = (
        oblong(dots.scene((*FACE, 0, turned)), [BOX], "cfp30")[0].points for turned in (False, True)
    )
    assert_allclose(mirrored, plain * (-1, 1) + (2 * FACE[0], 0), atol=0.4)


def test_an_adapted_markup_turns_its_points_in_pixels(oblong, tmp_path):
    old = oblong.info
    info = replace(old, markups=(*old.markups, Markup("third", 1)), derived=("third",))
    # The third corner of a right isosceles triangle on the two eyes.
    added = MixedRows(np.arange(2), np.array([[1 - 1j, 1j]]), np.ones((1, 2)), np.zeros(1))
    (tmp_path / "more.onnx").write_bytes(add_rows((tmp_path / "m.onnx").read_bytes(), added, info))
    find, image = Landmarker(tmp_path / "more.onnx"), dots.scene((*FACE, 20))
    left, right = find(image, [BOX], "mtfl5")[0].points[:2] @ (1, 1j)
    (third,) = find(image, [BOX], "third")[0].points @ (1, 1j)
    assert third == pytest.approx(left + 1j * (right - left), abs=0.01)


@pytest.mark.parametrize(
    ("box", "width"), [((0, 0, 30, 120), 90), ((0, 0, 120, 30), 120), ((0, 0, 60, 60), 60)]
)
def test_a_box_grows_to_the_inputs_shape_and_no_further(box, width):
    cropper = Cropper(dots.info(input_size=(48, 64)))
    place = cropper.place(box)
    assert cropper.width(place) == pytest.approx(1.25 * width)
    assert_allclose(cropper.matrix(place)[:, :2], np.eye(2) * 1.25 * width / 48)


def test_a_hand_gets_one_pass_on_its_box_and_nothing_of_a_face(hand_model, monkeypatch):
    crops, run = [], Model.run
    monkeypatch.setattr(Model, "run", lambda *given: crops.extend(given[1]) or run(*given))
    find, image = Landmarker(hand_model), dots.scene(FACE)
    own = Landmarker(hand_model, detector=lambda _: [BOX, BOX + 1])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        find(np.full_like(image, (200, 50, 50)), [BOX])  # A blue glove is no wrong channel order.
    crops.clear()
    faces = [*find(image, [BOX]), *find(image, [BOX], refine=True), *own(image)]
    assert len(faces) == len(crops) == 4 and np.array_equal(crops[0], crops[1])
    for face in faces:
        assert_allclose(face.points, hand(*FACE), atol=0.4)
        assert (face.pose, face.facing, face.eye_opening, face.mouth_opening) == (None,) * 4
    assert find(image, [BOX], "ibug68")[0].facing == "front"


def test_the_face_detector_is_not_asked_for_hands(hand_model, discs):
    with pytest.raises(ValueError, match="hand.onnx: hand is not a markup of faces.*Pass boxes"):
        Landmarker(hand_model)(dots.scene(FACE))
    with pytest.raises(ValueError, match="detect_every=None"):
        Tracker(hand_model)
    assert len(Landmarker(hand_model)(dots.scene(FACE), markup="ibug68")) == 1


def test_a_hand_is_followed_from_its_first_box(hand_model):
    track = Tracker(hand_model, detect_every=None, smoothing=0)
    for step in range(8):
        place = (120 + 12 * step, 110, 100)
        (found,) = track(dots.scene(place), None if step else [tight_box(hand(*place))])
        assert (found.id, found.blinks) == (0, None)
        assert_allclose(found.points, hand(*place), atol=0.4)


def test_hands_are_evaluated_and_adapted(hand_model, tmp_path):
    faces = []
    for index in range(10):
        place = (130 + 4 * index, 110, 80 + 3 * index, 4 * index - 20)
        write_image(path := tmp_path / f"{index}.png", dots.scene(place))
        faces.append(LabelledFace(path, hand(*place), np.ones(21, bool), dots.HAND))
    found = answer(Landmarker(hand_model), faces, detect=False)
    assert_allclose(found, [face.points for face in faces], atol=0.4)

    fewer = Markup("fewer", 11)
    halves = [replace(f, points=f.points[::2], visible=f.visible[::2], markup=fewer) for f in faces]
    (tmp_path / "more.onnx").write_bytes(adapt(halves, "fewer", hand_model).content)
    more = Landmarker(tmp_path / "more.onnx")
    assert more.info.not_faces == ("hand", "fewer")
    assert_allclose(more(dots.scene(FACE), [BOX], "fewer")[0].points, hand(*FACE)[::2], atol=1)


def test_rejected_fits_are_reported_and_the_advice_works(weak_model):
    with pytest.warns(RejectedFitsWarning, match="dots.onnx.*every fit.*threshold=0.25"):
        assert Landmarker(weak_model)(dots.scene(FACE)) == []
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert Landmarker(weak_model)(dots.scene()) == []
        (face,) = Landmarker(weak_model, threshold=0.25)(dots.scene(FACE))
    assert face.definition == get_markup("ibug68")
