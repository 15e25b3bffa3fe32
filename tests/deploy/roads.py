"""The steps of MMDeploy's ``tools/deploy.py``, which its wheel lacks, and its SDK as a user."""

import subprocess
import sys

import numpy as np
from mmdeploy.apis import inference_model, torch2onnx
from mmdeploy.apis.utils import to_backend
from mmdeploy.backend.sdk.export_info import export2SDK
from mmengine.config import Config
from mmpose.apis import inference_topdown, init_model

from tests.running import CONFIGS

FACE = "data/pfl/train/face_00000.jpg"
_RUN_SDK = """
import sys, numpy, mmdeploy_runtime
given = numpy.load(sys.argv[1] + "/given.npz")
found = mmdeploy_runtime.PoseDetector(sys.argv[1], "cpu")(given["image"], given["boxes"])
numpy.save(sys.argv[1] + "/found.npy", found)
"""


def ours(name):
    return Config.fromfile(CONFIGS.parent / "deploy" / f"{name}.py")


def stock(backend="onnxruntime", outputs=("output",), **options):
    """A deploy config with the settings of MMDeploy's own, which name no module of ours."""
    onnx = dict(type="onnx", opset_version=11, save_file="end2end.onnx", optimize=True)
    onnx.update(input_names=["input"], output_names=list(outputs), input_shape=None)
    return Config(
        dict(
            codebase_config=dict(type="mmpose", task="PoseDetection"),
            backend_config=dict(type=backend, **options),
            onnx_config=dict(onnx, keep_initializers_as_inputs=False),
        )
    )


def deploy(deploy_config, config, checkpoint, folder, dump_info=True, convert=True):
    """Returns the backend's files. As in the script, the export has its own copy of the configs."""
    folder.mkdir(exist_ok=True)
    theirs = Config(deploy_config.to_dict()), config.copy()
    if dump_info:
        export2SDK(deploy_config, config, str(folder), checkpoint, "cpu")
    torch2onnx(FACE, str(folder), "end2end.onnx", *theirs, checkpoint, "cpu")
    files = [str(folder / "end2end.onnx")]
    backend = deploy_config.backend_config.type
    return to_backend(backend, files, str(folder), deploy_config) if convert else files


def by_pytorch(config, checkpoint, image, boxes=None):
    """``(faces, K, 3)``: x, y and the score."""
    samples = inference_topdown(init_model(config.copy(), checkpoint, device="cpu"), image, boxes)
    return np.concatenate(list(map(_triples, samples)))


def by_backend(config, deploy_config, files, image):
    return _triples(inference_model(config, deploy_config, files, image, "cpu")[0])


def by_sdk(folder, image, boxes):
    """In a process of its own, since the SDK answers a bad folder with a segmentation fault."""
    np.savez(folder / "given.npz", image=image, boxes=boxes)
    done = subprocess.run([sys.executable, "-c", _RUN_SDK, folder], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return np.load(folder / "found.npy")


def assert_close(found, wanted, pixels=0.01, score=1e-3):
    assert found.shape == wanted.shape
    np.testing.assert_allclose(found[..., :2], wanted[..., :2], 0, pixels)
    np.testing.assert_allclose(found[..., 2], wanted[..., 2], 0, score)


def _triples(sample):
    found = sample.pred_instances
    return np.concatenate([found.keypoints, found.keypoint_scores[..., None]], 2)
