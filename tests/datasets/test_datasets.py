import json
import multiprocessing

import numpy as np
import pytest
from mmengine.registry import init_default_scope

from mmdvln.datasets import FaceDataset, MixedDataset
from mmdvln.datasets.cache import FaceCache
from mmdvln.datasets.hidden import guess_hidden
from mmdvln.labels import DataError, read_faces
from mmdvln.media import write_image
from tests.datasets.spots import find_spot, spot

PIPELINE = [dict(type="LoadFace"), dict(type="CropFace", size=64), dict(type="PackFace")]


@pytest.fixture(autouse=True)
def scope():
    init_default_scope("mmpose")


def test_each_sample_of_a_mix_keeps_its_own_markup(drawn):
    parts = [dict(data_root=str(drawn / "data" / name)) for name in ("300w", "sfl", "pfl")]
    mixed = MixedDataset(parts, PIPELINE, split="train")
    samples = [mixed[int(end) - 1]["data_samples"] for end in np.cumsum(mixed.lens)]
    assert [s.markup.name for s in samples] == ["ibug68", "lapa106", "menpo39"]
    assert [s.gt_instance_labels.keypoint_labels.shape[1] for s in samples] == [68, 106, 39]


def test_mmposes_own_dataset_mixes_in_and_gives_the_same_sample(drawn, tmp_path):
    root = drawn / "data/300w"
    face = read_faces(root, "train")[0]
    labels = {
        "images": [{"id": 1, "file_name": str(face.image), "width": 128, "height": 128}],
        "annotations": [
            {
                **{"id": 1, "image_id": 1, "category_id": 1, "center": [9, 9], "scale": 3.0},
                "keypoints": np.c_[face.points, np.ones(68)].ravel().tolist(),
                "num_keypoints": 68,
            }
        ],
        "categories": [{"id": 1, "name": "face"}],
    }
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    host = dict(type="Face300WDataset", ann_file=str(tmp_path / "labels.json"))
    mixed = MixedDataset([host, dict(data_root=str(root))], PIPELINE, split="train", cache_mb=0)
    theirs, ours = mixed[0], mixed[1]
    assert theirs["data_samples"].markup.name == "ibug68"
    assert (theirs["inputs"] == ours["inputs"]).all()


def test_a_fraction_thins_only_the_training_faces(drawn):
    root = str(drawn / "data/300w")
    assert len(FaceDataset(root, fraction=0.25)) == round(len(FaceDataset(root)) / 4)
    assert len(FaceDataset(root, "test", fraction=0.25)) == len(FaceDataset(root, "test"))


def test_a_missing_folder_and_a_wrong_markup_are_named(drawn, tmp_path):
    with pytest.raises(DataError, match="nothing is missing. Put faces here"):
        FaceDataset(str(tmp_path / "nothing"), about="Put faces here")
    with pytest.raises(DataError, match="300w holds .*ibug68"):
        FaceDataset(str(drawn / "data/300w"), relabel="wflw98")


@pytest.mark.parametrize("side", [100, 700])
def test_the_cache_decodes_once_and_keeps_positions(tmp_path, side):
    path, point = tmp_path / "a.png", (601.3, 588.6)
    write_image(path, spot(point, (1200, 1200), 10))
    cache = FaceCache([path], np.array([[-1, -1, 1, 1]]) * side / 2 + 600, 64)
    cache[0]
    path.unlink()
    region, origin, factor = cache[0]
    assert factor == (2 if side == 700 else 1)
    np.testing.assert_allclose(origin + factor * find_spot(region), point, atol=0.05)


def test_a_face_past_the_caches_cap_is_decoded_each_time(tmp_path):
    path = tmp_path / "a.png"
    write_image(path, np.zeros((99, 99, 3), np.uint8))
    cache = FaceCache([path], np.array([[20.0, 20, 80, 80]]), 0.001)
    assert cache[0][0].max() == 0
    write_image(path, np.full((99, 99, 3), 7, np.uint8))
    assert cache[0][0].max() == 7


def test_hidden_points_of_a_symmetric_head_are_recovered():
    head = np.array([[-4, 0, 0], [4, 0, 0], [-2, 3, 2], [2, 3, 2], [0, 8, 3]], float)
    views = [np.array([[np.cos(a), 0], [0, 1], [np.sin(a), 0]]) for a in (0, 0.5, -0.9)]
    truth = np.array([head @ view for view in views])
    shapes = np.tile(truth[:1], (200, 1, 1))
    shapes[1:3] = truth[1:]
    shapes[1, 0] = shapes[2, 3] = np.nan
    np.testing.assert_allclose(guess_hidden(shapes, [1, 0, 3, 2, 4])[:3], truth, atol=0.05)


def test_forked_workers_fill_one_cache(tmp_path):
    path = tmp_path / "a.png"
    write_image(path, np.full((99, 99, 3), 7, np.uint8))
    cache = FaceCache([path], np.array([[20.0, 20, 80, 80]]), 1)
    worker = multiprocessing.get_context("fork").Process(target=cache.__getitem__, args=(0,))
    worker.start()
    worker.join()
    path.unlink()
    assert cache[0][0].min() == 7
