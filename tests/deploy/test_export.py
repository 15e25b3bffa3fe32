"""An export, opened by ``Landmarker``, answers as MMPose's ``inference_topdown`` does."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from mmpose.registry import MODELS

from mmdvln import Landmarker
from mmdvln.deploy.describe import describe
from mmdvln.deploy.export import export
from mmdvln.engine.inheriting import read_provenance
from mmdvln.settings.named import apply_settings
from tests.deploy.models import BACKBONES, MARKUPS, arbiter, by_mmpose, da_net, photo, untrained
from tests.running import quick


def assert_agrees(config, folder, markups=MARKUPS, **options):
    """Compare every markup at three batch sizes, and return MMPose's answers for the last."""
    config.val_dataloader = None  # so that the scores stay as they are in the checkpoint
    checkpoint = untrained(config)
    export(config, checkpoint, folder / "model.onnx", **options)
    find = Landmarker(folder / "model.onnx")
    assert find.markups == markups
    image, boxes = photo()
    for markup, wanted in zip(
        markups, by_mmpose(config, checkpoint, image, boxes, markups), strict=True
    ):
        points = np.concatenate([face.keypoints for face in wanted])
        scores = np.concatenate([face.keypoint_scores for face in wanted])
        assert (points - boxes[:, None, :2]).std(axis=0).mean() > 0.3  # or anything would agree
        for count in (1, 2, 6):
            faces = find(image, boxes[:count], markup, refine=False)
            np.testing.assert_allclose([f.points for f in faces], points[:count], 0, 0.01)
            np.testing.assert_allclose([f.scores for f in faces], scores[:count], 0, 1e-3)
    return wanted


def mirrored(faces):
    return sum(face.use_mirrored[0] for face in faces)


@pytest.mark.parametrize("readout", ["linear", "spatial"])
@pytest.mark.parametrize("backbone", BACKBONES)
def test_a_da_net_gives_all_its_markups_at_any_batch_size(backbone, readout, tmp_path):
    assert_agrees(da_net(tmp_path, backbone, readout), tmp_path)


@pytest.mark.parametrize(
    ("backbone", "readout", "options"),
    [
        ("vgg", "linear", dict(test_cfg=dict(form="three_pass"))),
        ("tiny", "spatial", dict(own_backbone=False)),
        ("tiny", "linear", dict(standardized=None)),  # decides first, for every markup
    ],
)
def test_the_whole_arbiter_is_in_the_graph(backbone, readout, options, tmp_path):
    faces = assert_agrees(arbiter(tmp_path, backbone, readout, **options), tmp_path)
    assert mirrored(faces) == 3
    assert Landmarker(tmp_path / "model.onnx").info.decision == "graph"


@pytest.mark.parametrize("make", [da_net, arbiter])
def test_flip_test_is_in_the_graph(make, tmp_path):
    plain = assert_agrees(make(tmp_path, "tiny", "spatial"), tmp_path, MARKUPS)
    config = make(tmp_path, "tiny", "spatial")
    config.model.test_cfg.flip_test = True
    averaged = assert_agrees(config, tmp_path)
    # The last markup is the arbiter's one-sided one, which is chosen and not averaged.
    assert np.allclose(plain[0].keypoints, averaged[0].keypoints, atol=0.01) == (make is arbiter)


@pytest.mark.parametrize(("markup", "offsets"), [("menpo39", 0), ("menpo39", 1), ("ibug68", 1)])
def test_a_one_pass_arbiter_leaves_the_mirroring_to_the_runtime(markup, offsets, tmp_path):
    config = arbiter(tmp_path, "tiny", "spatial", own_backbone=False, standardized=[markup])
    config.model.head.mirror_offsets = bool(offsets)
    assert mirrored(assert_agrees(config, tmp_path, one_pass=True)) == 3
    assert Landmarker(tmp_path / "model.onnx").info.decision == "caller"


@pytest.mark.parametrize("size", [(32, 64), (64, 32)])
def test_an_input_need_not_be_square(size, tmp_path):
    config = arbiter(tmp_path, "tiny", "spatial", own_backbone=False)
    config.codec.input_size = size
    apply_settings(config, ["input_size"])
    assert mirrored(assert_agrees(config, tmp_path, one_pass=size[0] > size[1])) == 3
    assert Landmarker(tmp_path / "model.onnx").info.input_size == size


def test_the_papers_grey_arbiter_exports_from_its_own_config(tmp_path):
    narrow = dict.fromkeys(
        ("model__backbone__channels", "model__decision_backbone__channels"), (8, 16, 16, 32)
    )
    config = quick("cd_b_menpo_pfl", tmp_path, **narrow)
    assert mirrored(assert_agrees(config, tmp_path, ["menpo39"])) == 3
    info = Landmarker(tmp_path / "model.onnx").info
    assert (info.colour, info.input_size, info.standardized) == ("grey", 192, {"menpo39": "left"})


def test_the_file_can_be_called_from_its_metadata_alone(tmp_path):
    config = arbiter(tmp_path, test_cfg=dict(markup="lapa106"))
    half = tmp_path / "half.safetensors"
    options = dict(name="mine", licence="CC0", weights_out=half)
    export(config, untrained(config), tmp_path / "m.onnx", **options)
    assert read_provenance(str(half)).terms == "CC0"
    model = onnx.load(tmp_path / "m.onnx")
    assert {node.domain for node in model.graph.node} == {""}
    assert [(entry.domain, entry.version) for entry in model.opset_import] == [("", 17)]

    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    about = json.loads(session.get_modelmeta().custom_metadata_map["mmdvln"])
    assert (about["format_version"], about["name"], about["licence"]) == (1, "mine", "CC0")
    assert [markup["name"] for markup in about["markups"]] == MARKUPS
    assert (about["default_markup"], about["colour"], about["padding"]) == ("lapa106", "rgb", 1.25)
    assert [(i.name, i.shape) for i in session.get_inputs()] == [
        ("input", ["faces", 3, 96, 96]),
        ("rows", ["count"]),
    ]
    assert [(o.name, o.shape) for o in session.get_outputs()] == [
        ("points", ["faces", "count", 2]),
        ("scores", ["faces", "count"]),
        ("mirror", ["faces"]),
    ]
    crops = np.random.default_rng(0).normal(size=(2, 3, 96, 96)).astype(np.float32)
    default, *_ = session.run(None, {"input": crops, "rows": 68 + np.arange(106)})
    picked, *_ = session.run(None, {"input": crops, "rows": np.array([68 + 9, 68, 68 + 9])})
    assert default.shape == (2, 106, 2)
    np.testing.assert_allclose(picked, default[:, [9, 0, 9]], 0, 1e-6)


def test_a_sets_box_scale_goes_with_its_markup_into_the_file(tmp_path):
    config = da_net(tmp_path)
    sets = [
        dict(data_root="data/sfl", box_scale=2.0),
        dict(data_root="gone", markup="ibug68", box_fit=[0, 0.1, 1.5]),
    ]
    config.train_dataloader.dataset.datasets = sets
    info = describe(config, MODELS.build(config.model))
    assert info.box_fits == {"lapa106": [0, 0, 2], "ibug68": [0, 0.1, 1.5]}
