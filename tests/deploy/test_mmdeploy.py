"""MMDeploy's own entry points, on our configs as they are committed."""

import numpy as np
import pytest
from mmdeploy.apis import inference_model, torch2onnx
from mmpose.apis import inference_topdown, init_model

from tests.deploy.models import untrained
from tests.running import CONFIGS, quick


@pytest.mark.parametrize(
    ("name", "deploy"),
    [
        ("da_300w_sfl", "onnxruntime"),
        ("da_300w_sfl_resnet18", "onnxruntime"),
        ("da_300w_sfl_mobilenetv2", "onnxruntime"),
        ("cd_menpo_profile", "onnxruntime_arbiter"),
        ("shipped/fast", "onnxruntime_arbiter"),
    ],
)
def test_torch2onnx_and_inference_model_agree_with_mmpose(name, deploy, tmp_path):
    config, deploy = quick(name, tmp_path), str(CONFIGS.parent / "deploy" / f"{deploy}.py")
    checkpoint = untrained(config)
    paths = [f"data/pfl/train/face_{index:05d}.jpg" for index in range(3)]
    torch2onnx(paths[0], str(tmp_path), "end2end.onnx", deploy, config.filename, checkpoint, "cpu")
    found = inference_model(config.filename, deploy, [str(tmp_path / "end2end.onnx")], paths, "cpu")

    model = init_model(config, checkpoint, device="cpu")
    for path, sample in zip(paths, found, strict=True):
        wanted = inference_topdown(model, path)[0].pred_instances
        np.testing.assert_allclose(sample.pred_instances.keypoints, wanted.keypoints, 0, 0.01)
        np.testing.assert_allclose(
            sample.pred_instances.keypoint_scores, wanted.keypoint_scores, 0, 1e-3
        )
