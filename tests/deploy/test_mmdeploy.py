"""MMDeploy's own entry points: its task registry, ONNX Runtime, OpenVINO, ncnn, and refusals."""

import os
import shutil
import sysconfig

import numpy as np
import onnx
import pytest
import torch
from mmdeploy.apis import build_task_processor, inference_model, torch2onnx, visualize_model
from mmdeploy.codebase.mmpose import PoseDetection
from mmdeploy.utils import Backend
from mmengine.config import Config
from mmpose.apis import inference_topdown, init_model
from safetensors.torch import save_file

from mmdvln.deploy import road
from mmdvln.settings.named import apply_settings
from tests.deploy.host_models import heatmap, host_config, simcc
from tests.deploy.models import arbiter, da_net, photo, untrained
from tests.deploy.roads import FACE, assert_close, by_backend, by_pytorch, deploy, ours, stock
from tests.host.stock import HEATMAP
from tests.running import CONFIGS, quick

ARBITER = dict(type="FlipArbiter", decision=dict(type="CandidateDecisionHead"))
# Operators that mmdeploy_onnx2ncnn turns into ncnn's own layers.
NCNN_OPERATORS = {
    *("Add", "Clip", "Concat", "Constant", "Conv", "Flatten", "Gemm", "Identity", "MatMul"),
    *("MaxPool", "Mul", "ReduceMean", "ReduceSum", "Relu", "Reshape", "Resize", "Sigmoid"),
    *("BatchNormalization", "Slice", "Softmax", "Sub"),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "deploy_name"),
    [("da_300w_sfl_mobilenetv2", "onnxruntime"), ("shipped/fast", "onnxruntime_arbiter")],
)
def test_torch2onnx_and_inference_model_agree_with_mmpose(name, deploy_name, tmp_path):
    config, path = quick(name, tmp_path), str(CONFIGS.parent / "deploy" / f"{deploy_name}.py")
    checkpoint = untrained(config)
    paths = [f"data/pfl/train/face_{index:05d}.jpg" for index in range(3)]
    torch2onnx(paths[0], str(tmp_path), "end2end.onnx", path, config.filename, checkpoint, "cpu")
    found = inference_model(config.filename, path, [str(tmp_path / "end2end.onnx")], paths, "cpu")

    config.model.test_cfg.flip_test = False  # MMDeploy's own tools leave it out.
    model = init_model(config, checkpoint, device="cpu")
    for path, sample in zip(paths, found, strict=True):
        wanted = inference_topdown(model, path)[0].pred_instances
        np.testing.assert_allclose(sample.pred_instances.keypoints, wanted.keypoints, 0, 0.01)
        np.testing.assert_allclose(
            sample.pred_instances.keypoint_scores, wanted.keypoint_scores, 0, 1e-3
        )


def test_the_stock_config_gives_the_picked_markup_even_beside_black_bars(tmp_path):
    config = da_net(tmp_path)
    config.model.test_cfg.markup = "lapa106"
    checkpoint = untrained(config)
    files = deploy(stock(), config, checkpoint, tmp_path / "out", dump_info=False)
    image = np.pad(faces()[0], ((20, 20), (0, 0), (0, 0)))
    wanted = by_pytorch(config, checkpoint, image)
    assert wanted.shape == (1, 106, 3)
    assert_close(by_backend(config, stock(), files, image), wanted)

    for backend, model in ((Backend.ONNXRUNTIME, files), (Backend.PYTORCH, checkpoint)):
        picture = tmp_path / f"{backend.value}.jpg"
        visualize_model(config, stock(), model, FACE, "cpu", backend, str(picture))
        assert picture.is_file()


def test_a_model_that_is_not_ours_gets_the_stock_task(tmp_path):
    (tmp_path / "stock.py").write_text(f"_base_ = {HEATMAP!r}")
    task = build_task_processor(Config.fromfile(tmp_path / "stock.py"), stock(), "cpu")
    assert type(task) is PoseDetection


@pytest.mark.slow
def test_openvino_agrees_with_pytorch(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENVINO_TELEMETRY_OPTOUT", "1")
    monkeypatch.setenv("CI", "true")  # which is how older releases are told the same
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")  # or it computes in bf16 where it can
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)  # for `mo`
    config = arbiter(tmp_path, "resnet18", "spatial", own_backbone=False)
    config.model.test_cfg.markup = "menpo39"
    checkpoint = mirroring_one_face(config)
    files = deploy(ours("openvino"), config, checkpoint, tmp_path / "out")
    assert files[0].endswith(".xml")
    for image in faces():
        found = by_backend(config, ours("openvino"), files, image)
        assert_close(found, by_pytorch(config, checkpoint, image))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("backbone", "readout", "own_backbone"),
    [("vgg", "linear", True), ("resnet18", "spatial", False)],
)
def test_the_graph_for_ncnn_is_right_and_within_its_layers(
    backbone, readout, own_backbone, tmp_path, monkeypatch
):
    """No package has MMDeploy's converter. Where someone has built it, ncnn itself runs too."""
    convert = bool(shutil.which("mmdeploy_onnx2ncnn"))
    if not convert:
        monkeypatch.setattr(road, "_has_ncnn", lambda: True)
    config = arbiter(tmp_path, backbone, readout, own_backbone)
    config.model.test_cfg.markup = "menpo39"
    checkpoint, out = mirroring_one_face(config), tmp_path / "out"
    files = deploy(stock("ncnn"), config, checkpoint, out, convert=convert)
    assert {node.op_type for node in onnx.load(out / "end2end.onnx").graph.node} <= NCNN_OPERATORS

    for image in faces():
        wanted = by_pytorch(config, checkpoint, image)
        assert_close(by_backend(config, stock(), [str(out / "end2end.onnx")], image), wanted)
        if convert:
            assert_close(by_backend(config, stock("ncnn"), files, image), wanted, 0.05)


def unknown_markup(folder):
    config = da_net(folder)
    config.model.test_cfg.markup = "wflw98"
    return config


def unknown_step(folder):
    config = da_net(folder)
    config.test_dataloader.dataset.pipeline.insert(2, dict(type="DegradeFace"))
    return config


def decision_alone(folder):
    config = host_config(folder, heatmap())
    config.model.head = dict(type="CandidateDecisionHead", in_channels=16)
    return config


AT_256 = [dict(opt_shapes=dict(input=[1, 3, 256, 256]))]
REFUSALS = {
    "no markup 'wflw98'; it has": (unknown_markup, stock()),
    "SDK has nothing like DegradeFace": (unknown_step, stock()),
    "decision alone .* `mmdvln export`": (decision_alone, stock()),
    "asks for the outputs .*'mirror'": (da_net, ours("onnxruntime_arbiter")),
    r"model takes \[1, 3, 96, 96\]": (da_net, stock("openvino", model_inputs=AT_256)),
    "`mo` on the PATH": (da_net, ours("openvino")),
    "mmdeploy_onnx2ncnn on the PATH": (da_net, stock("ncnn")),
    "ncnn lacks the layers .* Use ONNX Runtime": (
        lambda folder: host_config(folder, simcc(), model=ARBITER),
        stock("ncnn"),
    ),
    "does not decode this UDPHeatmap": (
        lambda folder: host_config(folder, heatmap("UDPHeatmap"), ["coco", "aic"], udp=True),
        stock(),
    ),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_road_that_cannot_work_is_refused_before_anything_is_written(
    message, tmp_path, monkeypatch
):
    monkeypatch.setenv("PATH", "")
    make_config, deploy_config = REFUSALS[message]
    config = make_config(tmp_path)
    apply_settings(config)
    with pytest.raises(ValueError, match=message):
        deploy(deploy_config, config, None, tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())


def test_it_is_refused_without_dump_info_too(tmp_path):
    config = host_config(tmp_path, heatmap(), ["coco", "aic"], markup="mpii")
    with pytest.raises(ValueError, match="no markup 'mpii'"):
        deploy(stock(), config, None, tmp_path / "out", dump_info=False)
    assert not list((tmp_path / "out").iterdir())


def faces():
    """Two photos cut to their faces: ``inference_model`` takes the whole image as the box."""
    image, boxes = photo()
    return [image[y0:y1, x0:x1].copy() for x0, y0, x1, y1 in boxes.astype(int)[:2]]


def mirroring_one_face(config):
    """An untrained arbiter's checkpoint, which mirrors one of ``faces`` and not the other."""
    checkpoint = untrained(config)
    model = init_model(config.copy(), checkpoint, device="cpu")
    chances = [inference_topdown(model, x)[0].pred_instances.mirror_chance[0] for x in faces()]
    assert abs(chances[0] - chances[1]) > 1e-3
    state = {key: value.contiguous() for key, value in model.state_dict().items()}
    state["decision.fc.bias"][1] -= torch.tensor(chances).logit().mean()
    save_file(state, checkpoint)
    return checkpoint
