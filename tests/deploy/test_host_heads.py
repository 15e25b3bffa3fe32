"""A model with one of MMPose's heads opens in ``Landmarker``, and answers as it does in MMPose."""

import json

import numpy as np
import onnxruntime
import pytest
import torch
from mmpose.apis import init_model
from mmpose.codecs import MSRAHeatmap
from mmpose.registry import KEYPOINT_CODECS

from mmdvln import Landmarker
from mmdvln.cli import main
from mmdvln.datasets.metainfo import as_markup
from mmdvln.deploy import codecs
from mmdvln.deploy.crops import validation_crops
from mmdvln.deploy.export import export
from mmdvln.deploy.host_markups import not_faces
from mmdvln.deploy.parity import ParityError
from mmdvln.geometry import tight_box, transform
from mmdvln.labels import read_faces
from mmdvln.markups import Markup
from tests.deploy.host_models import heatmap, host_config, host_weights, regression, simcc
from tests.deploy.models import by_mmpose, photo
from tests.host.stock import draw_stock_sets

MIXED = ["coco", "aic", "mtfl5"]
ARBITER = dict(type="FlipArbiter", decision=dict(type="CandidateDecisionHead"))


def assert_agrees(config, markups, **options):
    """Compare with ``inference_topdown``, on boxes of both shapes and one past the image's edge."""
    checkpoint, path = host_weights(config), f"{config.work_dir}/m.onnx"
    report = export(config, checkpoint, path, **options)
    find, (image, boxes) = Landmarker(path), photo()
    boxes[1] += (0, 30, 0, -30)
    boxes[2] += (30, 0, -30, 0)
    boxes[3, 1::2] = 0, len(image)
    assert find.markups == markups
    asked = markups if len(markups) > 1 else [None]
    for name, wanted in zip(asked, by_mmpose(config, checkpoint, image, boxes, asked), strict=True):
        points = np.concatenate([face.keypoints for face in wanted])
        scores = np.concatenate([face.keypoint_scores for face in wanted])
        assert np.ptp(points - boxes[:, None, :2], axis=1).mean() > 10  # or anything would agree
        faces = find(image, boxes, name, refine=False)
        np.testing.assert_allclose([face.scores for face in faces], scores, 0, 2e-3)
        # Untrained maps are level in places, where rounding picks the cell.
        apart = np.linalg.norm([face.points for face in faces] - points, axis=2)
        compared = scores > 0 if report.info.codec == "UDPHeatmap" else ...
        assert apart[compared].size >= 12 and np.mean(apart[compared] < 0.02) > 0.95
    return report, wanted


@pytest.mark.parametrize(
    ("head", "options"),
    [
        (heatmap(), dict(flip_test=True, shift_heatmap=True)),
        (heatmap(size=(48, 48), unbiased=True, blur_kernel_size=3), dict(flip_test=True)),
        (heatmap("UDPHeatmap", blur_kernel_size=3), dict(udp=True)),
        (simcc(), dict(flip_test=True)),
        (simcc((64, 32), use_dark=True), {}),
        (regression(), dict(flip_test=True)),
    ],
    ids=["msra", "dark", "udp", "simcc", "simcc-dark", "regression"],
)
def test_a_mixed_model_gives_every_markup(head, options, tmp_path):
    report, _ = assert_agrees(host_config(tmp_path, head, MIXED, **options), MIXED)
    assert report.info.not_faces == ("aic", "coco") and report.missing == ["data/absent.json"]
    width, height = head["decoder"]["input_size"]
    assert json.loads(report.info.to_json())["format_version"] == (1 if width == height else 2)


@pytest.mark.parametrize(
    ("head", "options"),
    [
        (regression("RLEHead"), dict(shift_coords=False)),
        (
            heatmap("UDPHeatmap", channels=51, heatmap_type="combined", blur_kernel_size=1),
            dict(udp=True, flip_mode="udp_combined"),
        ),
    ],
    ids=["rle", "udp-combined"],
)
def test_a_stock_model_takes_its_markup_from_its_dataset(head, options, tmp_path):
    assert_agrees(host_config(tmp_path, head, flip_test=True, **options), ["coco"])


@pytest.mark.parametrize("one_pass", [False, True])
def test_an_arbiter_over_a_host_head(one_pass, tmp_path):
    config = host_config(tmp_path, heatmap(), model=ARBITER)
    report, faces = assert_agrees(config, ["coco"], one_pass=one_pass)
    assert 0 < sum(face.use_mirrored[0] for face in faces) < len(faces)
    assert report.info.decision == ("caller" if one_pass else "graph")


@pytest.mark.parametrize(
    ("head", "model", "names"),
    [(simcc(), {}, ["simcc_x", "simcc_y"]), (heatmap(), ARBITER, ["output"])],
    ids=["simcc", "arbiter"],
)
@torch.no_grad()
def test_the_default_markups_raw_outputs_come_first(head, model, names, tmp_path):
    config = host_config(tmp_path, head, MIXED, model, markup="aic")
    checkpoint = host_weights(config)
    export(config, checkpoint, tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    assert [output.name for output in session.get_outputs()][: len(names) + 1] == [*names, "points"]

    network = init_model(config, checkpoint, device="cpu")
    inputs = torch.randn(8, 3, 64, 48) * torch.linspace(0, 2, 8)[:, None, None, None]
    inputs += torch.randn(8, 3, 1, 1)
    found = session.run(names, {"input": inputs.numpy(), "rows": np.arange(1)})
    if model:  # They are those of the mirrored crop, where that is chosen.
        turned = network.mirror_chance(inputs) > 0.5
        assert turned.any() and not turned.all()
        inputs[turned] = inputs[turned].flip(3)
    wanted = network.head(network.extract_feat(inputs))
    for ours, theirs in zip(found, [wanted] if model else wanted, strict=True):
        assert ours.shape[:2] == (8, 14)
        np.testing.assert_allclose(ours, theirs.numpy(), 0, 1e-3)


def test_a_face_model_is_framed_as_its_dataset_was_and_quantizes(tmp_path, monkeypatch):
    """WFLW's boxes are not tight. Given tight ones, the file must cut what validation cut."""
    config = host_config(tmp_path, regression(), ["wflw98", "ibug68"])
    checkpoint = host_weights(config)
    monkeypatch.chdir(tmp_path)
    draw_stock_sets(tmp_path / "data", most=4)
    wflw = dict(type="WFLWDataset", data_root="data/wflw", data_prefix=dict(img="images"))
    for part, name in (("train", "train"), ("val", "test")):
        labels = f"annotations/face_landmarks_wflw_{name}.json"
        config[f"{part}_dataloader"].dataset.update(wflw, ann_file=labels)
    report = export(config, checkpoint, "m.onnx", int8=True)
    assert report.info.padding == pytest.approx(1.1 * 1.25, abs=0.01) and not report.info.not_faces
    before, after = report.errors["wflw98"]
    assert before != after and after == pytest.approx(before, rel=0.05)

    query = Landmarker("m.onnx").locator().query
    faces = read_faces("data/wflw", "test", ann_file="annotations/face_landmarks_wflw_test.json")
    for face, wanted in zip(faces, validation_crops(config, report.info, 4), strict=True):
        matrix = query.cropper.matrix(query.cropper.place(tight_box(face.points), query.box_fit))
        np.testing.assert_allclose(transform(wanted.points, matrix), face.points, 0, 0.1)


def test_a_decoder_that_differs_from_mmposes_is_refused(tmp_path, monkeypatch):
    def shifted(codec, maps):
        points, scores = codecs.decode_msra(codec, maps)
        return points + torch.tensor([0.02 / 48, 0]), scores

    monkeypatch.setitem(codecs.DECODERS, "MSRAHeatmap", shifted)
    config = host_config(tmp_path, heatmap())
    with pytest.raises(ParityError, match="0.02 px for coco"):
        export(config, host_weights(config), tmp_path / "m.onnx")
    assert not (tmp_path / "m.onnx").exists()


def test_a_head_that_fits_no_dataset_is_refused(tmp_path):
    config = host_config(tmp_path, heatmap(channels=9))
    with pytest.raises(ValueError, match="host.py: its head has 9 points"):
        export(config, host_weights(config), tmp_path / "m.onnx")


def test_only_mmposes_own_markups_are_known_not_to_be_faces():
    markups = [as_markup(name) for name in ("ak", "cofw", "onehand10k", "wflw")]
    edited_copy = Markup("coco", 5, (1, 0, 2, 4, 3))
    assert not_faces([*markups, edited_copy]) == ("Animal_Kingdom", "onehand10k")


def test_an_unknown_codec_gives_raw_outputs_and_says_why(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(KEYPOINT_CODECS.module_dict, "Mine", type("Mine", (MSRAHeatmap,), {}))
    config = host_config(tmp_path, heatmap("Mine"))
    command = ["export", config.filename, host_weights(config), "--out", str(tmp_path / "m.onnx")]
    assert main([*command, "--int8"]) == 2 and "cannot decode Mine" in capsys.readouterr().err
    assert main(command) == 0
    assert "input (N, 3, 64, 48), output (N, 17, 16, 12)" in capsys.readouterr().out
    with pytest.raises(ValueError, match="m.onnx: not an mmdvln model"):
        Landmarker(tmp_path / "m.onnx")
