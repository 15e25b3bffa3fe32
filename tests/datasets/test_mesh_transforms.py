"""The transforms that `open` trains with, on a head whose true look from any side is known."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mmdvln.datasets import (
    CloseEyes,
    CropFace,
    DeriveMarkups,
    LoseFace,
    PackFace,
    RandomMirror,
    SurroundFace,
    TurnHead,
)
from mmdvln.datasets.targets import Targets
from mmdvln.geometry import tight_box
from mmdvln.markups import get_markup
from mmdvln.media import write_image
from mmdvln.workflows.teacher.deriving import derive
from tests.workflows.teacher.heads import MESH, painted, posed


def sample(shape, seed=0):
    return {
        "img": painted(shape),
        "img_shape": (224, 224),
        "markup": MESH,
        "keypoints": shape[None, :, :2].copy(),
        "keypoints_visible": np.ones((1, 478), np.float32),
        "depth": shape[:, 2].copy(),
        "bbox": tight_box(shape[:, :2])[None],
        "seed": (seed,),
    }


@pytest.fixture
def white(tmp_path):
    write_image(tmp_path / "white.png", np.full((80, 120, 3), 255, np.uint8))
    return str(tmp_path)


@pytest.mark.parametrize("yaw", [-30, 30])
def test_a_turned_head_looks_as_it_would_from_there(yaw):
    turned = TurnHead(1, (25, 25))(sample(posed(yaw)))
    shape, truth = np.c_[turned["keypoints"][0], turned["depth"]], posed(yaw + np.sign(yaw) * 25)
    assert_allclose(shape - shape.mean(axis=0), truth - truth.mean(axis=0), atol=0.01)
    assert_allclose(
        turned["bbox"].reshape(2, 2).mean(0),
        tight_box(shape[:, :2]).reshape(2, 2).mean(0),
        atol=0.01,
    )

    def misfit(points):
        wanted = painted(points, 400)[:224, : turned["img"].shape[1]].astype(int)
        return abs(wanted - turned["img"])[wanted.any(axis=2)].mean()

    assert misfit(shape) < 0.5 * min(misfit(shape + (shift, 0, 0)) for shift in (-6, 6))


def test_a_frontal_head_or_one_without_depth_is_not_turned():
    flat = sample(posed(40))
    del flat["depth"]
    for results in (sample(posed(0)), flat):
        assert_array_equal(TurnHead(1)(dict(results))["img"], results["img"])


def test_depth_is_mirrored_and_scaled_with_the_points():
    packed = PackFace()(CropFace(64)(RandomMirror(1)(sample(posed(30)))))["data_samples"]
    found = np.c_[packed.gt_instance_labels.keypoint_labels[0], packed.depth]
    truth = posed(-30)
    side = 1.25 * np.ptp(truth[:, :2], axis=0).max()
    assert_allclose(found - found.mean(axis=0), (truth - truth.mean(axis=0)) / side, atol=1e-4)


def test_lids_close_over_irises_that_stay():
    before = sample(posed())
    after = CloseEyes(1)(sample(posed()))
    moved = np.linalg.norm(after["keypoints"] - before["keypoints"], axis=2)[0]
    assert moved[[159, 386]].max() > 2 and not moved[468:].any()


def test_derived_markups_train_their_points_and_scores():
    results = CropFace(64)(DeriveMarkups()(sample(posed(30))))
    targets = Targets.gather([PackFace()(results)["data_samples"]])
    labels = targets.of(get_markup("ibug68"))
    assert_allclose(
        labels.points[0], derive(targets.of(MESH).points[0].numpy(), "ibug68"), atol=1e-4
    )
    assert labels.weights.all() and (labels.scoring == 1).all()
    assert np.ptp(labels.points[0].numpy(), axis=0).max() == pytest.approx(0.8, abs=1e-3)


def test_scenery_goes_around_a_face_and_leaves_it_alone(white):
    plain = CropFace(64, padding=2)(sample(posed()))
    face = plain["img"].min(axis=2) > 30
    around = SurroundFace(white, 1, margin=(0.08, 0.1))(dict(plain))["img"]
    assert_array_equal(around[face], plain["img"][face])
    assert around[[0, -1]].min() == 255 and plain["img"][[0, -1]].max() == 0


def test_scenery_spares_what_only_pseudo_labels_cover(white):
    plain = CropFace(64, padding=2)(sample(posed()))
    plain["keypoints_visible"][:] = 0
    surround, face = SurroundFace(white, 1, margin=(0.08, 0.1)), plain["img"].min(axis=2) > 30
    assert_array_equal(surround(dict(plain))["img"], plain["img"])
    plain["keypoints_visible"][0, [1, 33, 263]] = 1
    plain["pseudo_labels"] = np.r_[plain["transformed_keypoints"][0], [[np.nan, np.nan]]]
    around = surround(dict(plain))["img"]
    assert_array_equal(around[face], plain["img"][face])
    assert around[[0, -1]].min() == 255


def test_a_lost_face_teaches_low_scores_and_no_place(white):
    steps = DeriveMarkups(), CropFace(64), LoseFace(white, 0.5), PackFace()
    items = [sample(posed(), seed) for seed in range(12)]
    for step in steps:
        items = list(map(step, items))
    targets = Targets.gather([item["data_samples"] for item in items])
    blank = np.array([item["inputs"].min() == 255 for item in items])
    assert blank.any() and targets.lost[blank].all() and not targets.lost.all()
    lost, kept = targets.labels[targets.lost], targets.labels[~targets.lost]
    assert (lost[..., 2] == 0).all() and (lost[..., 3] == -1).all() and (kept[..., 2:] == 1).all()
    assert targets.depth[targets.lost].isnan().all()


@pytest.mark.parametrize(("most", "levels"), [(5, {0, 40, 80, 120}), (3, {0, 80})])
def test_mined_pieces_can_stay_upright_and_all_be_used(tmp_path, most, levels):
    for level in (0, 40, 80, 120):
        photo = np.full((64, 64, 3), level, np.uint8)
        photo[:32] = 255
        write_image(tmp_path / f"{level:03}.png", photo)
    lose = LoseFace(str(tmp_path), 1, (0.9, 1), rolled=0, rotate=0, most_photos=most)
    crops = np.array([lose(CropFace(64)(sample(posed(), seed)))["img"] for seed in range(30)])
    assert (crops[:, :24] == 255).all() and set(np.unique(crops[:, 40:])) == levels


def test_a_folder_without_photos_is_named(tmp_path):
    with pytest.raises(ValueError, match="nothing has no photos"):
        SurroundFace(str(tmp_path / "nothing"), 1)(CropFace(64)(sample(posed())))


def test_a_set_of_closed_eyes_gets_closed_labels_and_keeps_its_pixels():
    before = DeriveMarkups()(sample(posed()))
    close = CloseEyes(0, closed=["asleep"])
    after = close({**before, "dataset_name": "asleep"})
    assert after["img"] is before["img"]
    for key, lids, rest in (("keypoints", (159, 145), 468), ("pseudo_labels", (37, 41), 48)):
        old, new = (results[key].reshape(-1, 2) for results in (before, after))
        assert math.dist(*new[list(lids)]) < 0.35 * math.dist(*old[list(lids)])
        assert_array_equal(new[rest:], old[rest:])
    assert close({**before, "dataset_name": "awake"})["keypoints"] is before["keypoints"]


def test_a_turned_head_drops_the_labels_that_it_cannot_turn():
    turned = TurnHead(1)(DeriveMarkups()(sample(posed(30))))
    targets = Targets.gather([PackFace()(CropFace(64)(turned))["data_samples"]])
    assert targets.of(MESH).weights.all() and not targets.of(get_markup("ibug68")).weights.any()


@pytest.mark.parametrize(("opening", "wanted"), [(0.3, 0.3), (0.15, 0.084), (0.06, 0.009)])
def test_only_eyes_that_are_nearly_shut_are_closed_further(opening, wanted):
    results, eye = sample(posed()), list(MESH.parts["right_eye"])
    turns = np.linspace(0, 2 * np.pi, len(eye), endpoint=False)
    results["keypoints"][0, eye] = 80 + 15 * np.column_stack(
        [np.cos(turns), opening * np.sin(turns) * abs(np.sin(turns))]
    )
    corner, lower, other, upper = CloseEyes(0, ajar=0.2)(results)["keypoints"][0, eye[::4]]
    assert (lower - upper)[1] / (corner - other)[0] == pytest.approx(wanted, abs=0.002)
