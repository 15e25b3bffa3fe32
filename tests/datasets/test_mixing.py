"""Several sets in one loader, and MMPose's transforms among ours."""

import copy

import numpy as np
import pytest
from mmcv.transforms import Compose
from mmengine.registry import init_default_scope

from mmdvln.cli import main
from mmdvln.datasets import FaceDataset, MixedDataset, RandomMirror
from mmdvln.engine.launch import evaluate, train
from mmdvln.labels import read_faces
from mmdvln.markups import Markup
from tests.datasets.spots import find_spot
from tests.datasets.test_transforms import sample
from tests.running import quick


@pytest.fixture(autouse=True)
def in_drawn(drawn, monkeypatch):
    monkeypatch.chdir(drawn)
    init_default_scope("mmpose")


@pytest.fixture(scope="module")
def files(drawn, tmp_path_factory):
    """The drawn 300-W's 80 training faces and its 12 and 4 test faces, as three COCO files."""
    folder = tmp_path_factory.mktemp("files")
    for name, source in (("a", "helen/trainset"), ("b", "helen/testset"), ("c", "ibug")):
        arguments = [str(drawn / "data/300w" / source), "--format", "coco"]
        assert main(["convert", *arguments, "--out", str(folder / f"{name}.json")]) == 0
    return folder


def test_a_validation_file_is_read_whole(files):
    assert len(read_faces(files, "val", ann_file="b.json")) == 12


@pytest.mark.parametrize(("validation", "total"), [("b.json", 92), ("a.json", 80)])
def test_a_file_is_cut_only_if_both_loaders_name_it(validation, total, files, tmp_path):
    config = quick(
        "cpu/tiny_300w",
        tmp_path,
        model__head__markups=[dict(name="custom68", num_points=68)],
        train_dataloader__dataset__datasets=[dict(data_root=str(files), ann_file="a.json")],
        val_dataloader__dataset__datasets=[dict(data_root=str(files), ann_file=validation)],
    )
    runner = train(config)
    loaders = runner.train_dataloader, runner.val_dataloader
    images = [face.image for loader in loaders for face in loader.dataset.datasets[0].faces]
    assert len(images) == len(set(images)) == total


def test_sets_under_one_root_get_a_row_each(files, tmp_path):
    parts = [dict(data_root=str(files), ann_file=f"{n}.json", markup="ibug68") for n in "bc"]
    config = quick("cpu/tiny_300w", tmp_path, test_dataloader__dataset__datasets=parts)
    train(config)
    rows = {key.partition("/")[0] for key in evaluate(config)}
    assert rows == {f"{files.name}_b", f"{files.name}_c", "mean"}


def test_sets_of_one_class_are_told_apart_unless_they_are_named_alike(files):
    host = dict(type="CocoDataset", metainfo=dict(from_file="300w.py"), test_mode=True)
    parts = [dict(host, ann_file=str(files / name)) for name in ("b.json", "c.json")]
    assert MixedDataset(parts).names == ["300w_b", "300w_c"]
    assert MixedDataset([dict(part, name="one") for part in parts]).names == ["one", "one"]


@pytest.mark.parametrize("size", [(64, 64), (48, 80)])
@pytest.mark.parametrize("crop", ["CropFace", "RandomCropFace"])
def test_our_crop_follows_mmposes_random_box(crop, size):
    np.random.seed(1)
    moving = dict(
        type="RandomBBoxTransform", shift_prob=1.0, rotate_prob=1.0, scale_factor=(1, 1.5)
    )
    moved = Compose([dict(type="GetBBoxCenterScale"), moving])(sample())
    still = dict.fromkeys(("rotate", "scale", "shift", "stretch"), 0) if "Random" in crop else {}
    ours = Compose([dict(type=crop, size=size, **still)])(copy.deepcopy(moved))
    theirs = Compose([dict(type="TopdownAffine", input_size=size)])(moved)
    points = ours["transformed_keypoints"][0]
    assert abs(moved["bbox_rotation"][0]) > 10 and ours["img"].shape[1::-1] == size
    # MMPose puts the box's centre half a pixel past the crop's.
    np.testing.assert_allclose(points + 0.5, theirs["transformed_keypoints"][0], atol=0.01)
    np.testing.assert_allclose(find_spot(ours["img"]), points[0], atol=0.1)


def test_a_jittered_box_reaches_mmposes_crop():
    boxing, jitter = dict(type="GetBBoxCenterScale"), dict(type="JitterBox", shift=0.2)
    early, late = Compose([jitter, boxing])(sample()), Compose([boxing, jitter])(sample())
    for key in ("bbox_center", "bbox_scale"):
        np.testing.assert_allclose(early[key], late[key], atol=1e-3)


def test_random_flip_mirrors_our_faces_as_we_do():
    theirs, ours = (
        MixedDataset(
            [dict(data_root="data/sfl")], [dict(type="LoadFace"), dict(type=step, prob=1.0)]
        )
        for step in ("RandomFlip", "RandomMirror")
    )
    for key in ("img", "keypoints", "bbox"):
        np.testing.assert_allclose(theirs[0][key], ours[0][key], atol=1e-4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [(dict(markup=Markup("bare", 106)), "no flip map"), (dict(hidden=True), "hidden points")],
)
def test_random_flip_is_refused_where_it_would_spoil_labels(options, cause):
    steps = [dict(type="RandomFlip")]
    with pytest.raises(ValueError, match=f"{cause}.*RandomMirror"):
        FaceDataset("data/sfl", pipeline=steps, **options)
    with pytest.raises(ValueError, match=f"{cause}.*RandomMirror"):
        MixedDataset([dict(data_root="data/sfl", **options)], steps)


def test_a_markup_that_is_never_mirrored_is_named():
    with pytest.warns(UserWarning, match="'bare'.* has no flip map"):
        assert "flip" not in RandomMirror(1.0)(sample(Markup("bare", 3)))
