"""Backbones from beyond our own train and export, and so do the shipped weights."""

import numpy as np
import pytest
from matplotlib.cbook import get_sample_data
from safetensors.torch import save_file

from mmdvln import Landmarker
from mmdvln.cli import main
from mmdvln.engine.launch import train
from mmdvln.models.stored import read_weights
from tests.deploy.models import by_mmpose, photo
from tests.running import quick

SWIN = dict(embed_dims=12, depths=(2, 2), num_heads=(1, 2), strides=(4, 2), out_indices=(1,))
TIMM_SWIN = dict(model_name="swin_tiny_patch4_window7_224", img_size=64, window_size=4)
TIMM_SWIN.update(embed_dim=12, depths=(2, 2), num_heads=(1, 2), out_indices=(-1,))

SET = dict(train_dataloader__dataset__datasets=[dict(data_root="data/pfl")])
SET.update(val_dataloader=None, val_cfg=None, val_evaluator=None)


@pytest.mark.slow
@pytest.mark.parametrize(
    "backbone",
    [
        dict(type="TimmBackbone", model_name="mobilenetv3_small_050"),
        dict(type="TimmBackbone", **TIMM_SWIN),
        dict(type="SwinTransformer", **SWIN),
    ],
    ids=["timm", "timm-swin", "swin"],
)
def test_a_backbone_trains_and_its_export_takes_any_number_of_faces(backbone, tmp_path):
    options = dict(model__backbone=dict(backbone, _delete_=True), codec__input_size=(64, 64))
    train(config := quick("cpu/tiny_300w", tmp_path, **options))
    dumped, out = str(tmp_path / "tiny_300w.py"), str(tmp_path / "m.onnx")
    assert main(["export", dumped, "--out", out]) == 0
    image, boxes = photo()
    (wanted,) = by_mmpose(config, tmp_path / "iter_4.pth", image, boxes)
    found = [face.points for face in Landmarker(out)(image, boxes, refine=False)]
    np.testing.assert_allclose(found, [face.keypoints[0] for face in wanted], atol=0.01)


def test_the_shipped_weights_export_in_float_and_keep_their_side(tmp_path):
    out, weights = str(tmp_path / "float.onnx"), str(tmp_path / "w.safetensors")
    command = ["export", "mmdvln::dvln/shipped/fast.py", "--out", out]
    assert main([*command[:2], "mmdvln://fast", *command[2:], "--weights-out", weights]) == 0
    image, boxes = photo()
    exact, int8 = (
        Landmarker(model)(image, boxes[:1], refine=False)[0].points for model in (out, "fast")
    )
    assert b"QuantizeLinear" not in (tmp_path / "float.onnx").read_bytes()
    assert np.abs(exact - int8).mean() < 2
    with pytest.raises(ValueError, match="trained on faces turned left"):
        train(quick("shipped/fast", tmp_path, model__da_net=weights, model__side="right", **SET))


@pytest.mark.parametrize("model", ["fast", "accurate"])
def test_a_shipped_config_opens_weights_from_before_the_mesh_and_the_quality(model, tmp_path):
    weights = read_weights(f"mmdvln://{model}")
    older = {k: v for k, v in weights.items() if "mesh478" not in k and "whole_face" not in k}
    save_file(older, tmp_path / "old.safetensors", {"mmdvln_format": "1", "mmdvln_side": "left"})
    out, config = str(tmp_path / "old.onnx"), f"mmdvln::dvln/shipped/{model}.py"
    assert main(["export", config, str(tmp_path / "old.safetensors"), "--out", out]) == 0
    old, new = Landmarker(out), Landmarker(model)
    assert [*old.markups, "mesh478"] == new.markups and not old.info.quality
    portrait = get_sample_data("grace_hopper.jpg", asfileobj=False)
    assert np.abs(old(portrait)[0].points - new(portrait)[0].points).mean() < 1.5
