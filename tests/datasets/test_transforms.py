import copy

import numpy as np
import pytest

from mmdvln.datasets import (
    CloseEyes,
    CropFace,
    DegradeFace,
    FaceDataset,
    JitterBox,
    LoadFace,
    PackFace,
    RandomCropFace,
    RandomMirror,
)
from mmdvln.dvln import FlipStandardizeTransform
from mmdvln.markups import Markup
from tests.datasets.spots import find_spot, spot

TRIO = Markup.from_dict({"name": "trio", "num_points": 3, "flip": [1, 0, 2]})


def sample(markup=TRIO, **more):
    """A spot on point 0, and no label for point 1."""
    return {
        "img": spot((80.4, 70.2), (160, 200), 3),
        "keypoints": np.array([[[80.4, 70.2], [0, 0], [100, 110]]], np.float32),
        "keypoints_visible": np.array([[1, 0, 1]], np.float32),
        "bbox": np.array([[50, 40, 130, 120]], np.float32),
        "markup": markup,
        **more,
    }


def faces(folder):
    dataset = FaceDataset(str(folder), cache_mb=0, pipeline=[LoadFace()])
    return [dataset[index] for index in range(12)]


def test_standardizing_mirrors_everything_together():
    turned = FlipStandardizeTransform("left")(sample(yaw=40.0))
    assert turned["flip"] and turned["yaw"] == -40
    np.testing.assert_allclose(turned["keypoints"][0, 1], find_spot(turned["img"]), atol=0.02)
    assert turned["keypoints_visible"].tolist() == [[0, 1, 1]]
    assert turned["bbox"].tolist() == [[69, 40, 149, 120]]


def test_a_face_on_the_wanted_side_is_left_alone():
    kept = FlipStandardizeTransform("right")(sample(yaw=40.0))
    assert not kept["flip"]
    assert (kept["img"] == sample()["img"]).all()


@pytest.mark.parametrize(("side", "sign"), [("left", -1), ("right", 1)])
def test_profiles_are_turned_by_their_landmarks_and_keep_their_indices(drawn, side, sign):
    flips = []
    for face in faces(drawn / "data/pfl"):
        turned = FlipStandardizeTransform(side)(copy.copy(face))
        points = turned["keypoints"][0]
        assert sign * (points[19, 0] - points[0, 0]) > 0  # from the ear to the nose's tip
        assert (points[:, 1] == face["keypoints"][0, :, 1]).all()
        flips.append(turned["flip"])
    assert any(flips) and not all(flips)


@pytest.mark.parametrize(
    ("options", "face", "message"),
    [
        ({"source": "yaw"}, {}, "no yaw label"),
        ({}, {}, "no side_points"),
        ({}, {"markup": Markup.from_dict({"name": "a", "num_points": 3}), "yaw": 9}, "no flip map"),
    ],
)
def test_a_face_that_cannot_be_standardized_says_why(options, face, message):
    with pytest.raises(ValueError, match=message):
        FlipStandardizeTransform(**options)(sample(**face))


def test_a_standardized_face_is_not_mirrored_back():
    face = FlipStandardizeTransform("right")(sample(yaw=40.0))
    assert not RandomMirror(1.0)(face)["flip"]


@pytest.mark.parametrize("seed", range(8))
def test_labels_follow_the_pixels_through_augmentation(seed):
    face = RandomCropFace(64, trim=0.5)(RandomMirror()(sample(seed=(seed,))))
    packed = PackFace()(face)
    labels = packed["data_samples"].gt_instance_labels.keypoint_labels[0].numpy() * 64
    found = find_spot(packed["inputs"].permute(1, 2, 0).numpy())
    np.testing.assert_allclose(labels[int(face.get("flip", False))], found, atol=0.05)


def test_mmposes_way_back_from_a_crop_is_exact():
    face = CropFace(64, grey=True)(sample())
    assert face["img"].shape == (64, 64)
    back = (face["transformed_keypoints"] / 64 - 0.5) * face["input_scale"] + face["input_center"]
    np.testing.assert_allclose(back, face["keypoints"], atol=1e-3)


def test_a_jittered_box_depends_on_the_face_alone():
    first, again, other = (JitterBox()(sample(id=i))["bbox"].tolist() for i in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize("change", ["cover", "blur", "colour", "noise"])
def test_degrading_changes_a_copy_of_the_crop(change, grey):
    image = np.random.default_rng(0).integers(0, 256, (64, 64, 3)[: 3 - grey], np.uint8)
    image.flags.writeable = False
    changed = DegradeFace(**{"colour": 0, change: 1})({"img": image, "seed": (0,)})["img"]
    assert changed.shape == image.shape and changed.dtype == np.uint8
    assert (changed != image).any()


def test_degrading_eases_at_the_end():
    degrade, image = DegradeFace(blur=0.9, colour=0), sample()["img"][50:90, 60:100]
    early, late = (
        np.mean(
            [
                degrade({"img": image, "seed": (s,), "progress": p})["img"] is not image
                for s in range(300)
            ]
        )
        for p in (0.5, 1.0)
    )
    assert (early, late) == pytest.approx((0.9, 0.3), abs=0.08)


def test_closing_eyes_lowers_the_lids_and_nothing_else(drawn):
    ratios = []
    for seed, face in enumerate(faces(drawn / "data/300w")):
        closed = CloseEyes(1.0)({**face, "seed": (seed,)})
        before, after = face["keypoints"][0], closed["keypoints"][0]
        gaps = [np.linalg.norm(p[[37, 43]] - p[[41, 47]], axis=1) for p in (before, after)]
        ratios.append((gaps[1] / gaps[0]).min())
        np.testing.assert_allclose(after[48:], before[48:])
        mouth = int(before[48:, 1].min())
        assert (closed["img"][mouth:] == face["img"][mouth:]).all()
        assert (closed["img"] != face["img"]).any()
    assert np.median(ratios) < 0.3
