import random

import numpy as np
import pytest

from mmdvln.datasets.scenes.disguises import cast_shade
from mmdvln.datasets.scenes.photos import Label, Photo, Verdict, read_photos
from mmdvln.datasets.scenes.scene import Oval, Scene
from mmdvln.geometry import Placement
from mmdvln.labels import DataError
from mmdvln.media import write_image
from mmdvln.workflows.teacher.photos import Candidate, write_candidates
from tests.datasets.spots import find_spot, spot

FACE = Placement(90, 80, 40, 30)


def chin(place):
    angle = np.radians(place.roll)
    return place[:2] + 0.3 * place.side * np.array([-np.sin(angle), np.cos(angle)])


PHOTO = Photo(spot(chin(FACE), (160, 200), 2), [Label(FACE, Verdict.FITTED)])


@pytest.mark.parametrize("oval", [None, Oval(0.8, 0.9, 0.05)])
@pytest.mark.parametrize("mirror", [False, True])
def test_a_face_and_its_label_land_on_the_target(mirror, oval):
    scene, target = Scene(128, (0, 0, 0)), Placement(50.3, 70.6, 55, -100)
    scene.lay(PHOTO, FACE, target, mirror, oval)
    ((place, verdict, _),) = scene.labels()
    assert verdict == Verdict.FITTED
    np.testing.assert_allclose(place, target, atol=1e-6)
    np.testing.assert_allclose(find_spot(scene.image), chin(target), atol=0.1)


@pytest.mark.parametrize(
    ("side", "hidden_from", "verdicts"),
    [
        (60, 64, [Verdict.FITTED]),
        (60, 50, [Verdict.UNSURE]),
        (60, 30, []),
        (12, 64, [Verdict.UNSURE]),
    ],
)
def test_a_label_weakens_as_its_face_is_covered(side, hidden_from, verdicts):
    scene = Scene(128, (0, 0, 0))
    scene.lay(PHOTO, FACE, Placement(64, 64, side), False, None)
    scene.blank(hidden_from, 0, 128, 128)
    assert [label.verdict for label in scene.labels()] == verdicts


def test_a_face_that_is_pasted_over_another_replaces_its_label():
    scene, target = Scene(128, (0, 0, 0)), Placement(64, 64, 50)
    scene.lay(Photo(PHOTO.image, [Label(FACE, Verdict.ROUGH)]), FACE, target, False, None)
    scene.lay(PHOTO, FACE, target, False, Oval(0.5, 0.6, 0))
    assert [label.verdict for label in scene.labels()] == [Verdict.FITTED]


def test_a_face_is_unsure_sooner_behind_something_than_at_the_pictures_edge():
    scene = Scene(128, (0, 0, 0))
    scene.lay(PHOTO, FACE, Placement(64, 64, 60), False, None)
    scene.lay(Photo(PHOTO.image, []), FACE, Placement(94, 64, 60), False, Oval(0.5, 2, 0))
    assert [label.verdict for label in scene.labels()] == [Verdict.UNSURE]


@pytest.mark.parametrize("seed", range(5))
def test_shade_darkens_a_head_and_not_its_setting(seed):
    image = np.full((200, 200, 3), 200, np.uint8)
    cast_shade(image, Placement(30, 100, 30), random.Random(seed))
    assert image[85:115, 15:45].min() < 190 and (image[:, 80:] == 200).all()


def test_labels_shrink_with_their_photo_and_each_folder_has_its_limits(tmp_path):
    found = [Candidate(FACE, 0.7, 0.7), Candidate(Placement(20, 20, 20), 0.1, 0)]
    found += [Candidate(Placement(170, 30, 20), 0.9, 0)]  # It shrinks to a blob.
    for name in ("dogs/a.png", "people/a.png"):
        write_image(tmp_path / name, spot(FACE[:2], (160, 200), 6))
    write_candidates(tmp_path / "a.csv", {"dogs/a.png": found, "people/a.png": found})
    write_candidates(tmp_path / "b.csv", {"people/a.png": [Candidate(FACE, 0.2, 0)]})
    limits = {"": (0.25, 0.5), "dogs": (0.65, 0.8)}
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    dogs, people = read_photos(tmp_path, files, 80, limits, "train", val_fraction=0)
    assert [label.verdict for label in dogs.labels] == [
        Verdict.FALSE,
        Verdict.UNSURE,
        Verdict.FALSE,
    ]
    assert [label.verdict for label in people.labels] == [
        Verdict.UNSURE,
        Verdict.FITTED,
        Verdict.FALSE,
    ]
    expected = (*find_spot(people.image), 16, 30)
    np.testing.assert_allclose(people.labels[1].place, expected, atol=0.05)


def test_another_kind_of_label_file_is_named(tmp_path):
    (tmp_path / "boxes.csv").write_text("file,x0\na.jpg,1\n")
    with pytest.raises(DataError, match=r"boxes\.csv: not from"):
        read_photos(tmp_path, [tmp_path / "boxes.csv"], 80, {"": (0, 1)}, "train")
