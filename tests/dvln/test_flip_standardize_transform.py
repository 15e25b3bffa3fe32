import copy

import numpy as np
import pytest
from mmpose.datasets.transforms import RandomFlip

from mmdvln.dvln import FlipStandardizeTransform
from mmdvln.markups import get_markup


def looking_right():
    pixels = np.random.default_rng(0).integers(0, 255, (20, 30, 3), np.uint8)
    return dict(
        img=pixels,
        img_mask=pixels[..., 0] > 99,
        img_shape=(20, 30),
        bbox_center=np.array([[14.0, 10]]),
        keypoints=np.array([[[10.0, 5], [20, 5], [21, 10], [11, 15], [19, 15]]]),
        keypoints_visible=np.array([[1.0, 1, 1, 1, 1]]),
        dataset_name="five",
        flip_indices=list(get_markup("mtfl5").flip),
        flip_pairs=[(0, 1), (3, 4)],
    )


def test_a_face_that_looks_away_is_mirrored_about_the_images_centre_and_renumbered():
    turned = FlipStandardizeTransform("left")(looking_right())
    assert turned["keypoints"][0].tolist() == [[9, 5], [19, 5], [8, 10], [10, 15], [18, 15]]


@pytest.mark.parametrize(("side", "prob"), [("left", 1.0), ("right", 0.0)])
def test_it_sets_what_random_flip_sets(side, prob):
    ours = FlipStandardizeTransform(side)(looking_right())
    theirs = RandomFlip(prob)(looking_right())
    assert set(ours) - set(theirs) == {"markup", "standardized"} and set(theirs) <= set(ours)
    for key in set(theirs) - {"bbox_center"}:
        np.testing.assert_array_equal(ours[key], theirs[key], key)
    # RandomFlip mirrors a box about the image's edge, and its points about the last pixel.
    np.testing.assert_allclose(ours["bbox_center"], theirs["bbox_center"], atol=1)


def test_its_docstring_lists_every_key_that_it_adds_or_changes():
    before = looking_right()
    after = FlipStandardizeTransform("left")(copy.deepcopy(before))
    changed = [key for key in after if not np.array_equal(after[key], before.get(key))]
    listed = FlipStandardizeTransform.__doc__.partition("Modified Keys")[2].partition("Example")[0]
    assert len(changed) > 5 and all(key in listed for key in changed)
