"""int8: what it costs, where its ranges come from, and processors without VNNI."""

import platform
import shutil
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from mmpose.registry import MODELS
from onnxruntime import quantization

from mmdvln import Landmarker
from mmdvln.deploy import crops
from mmdvln.deploy.describe import describe
from mmdvln.deploy.export import export
from mmdvln.geometry import tight_box
from mmdvln.labels import read_faces
from tests.deploy.models import BACKBONES, arbiter, da_net, untrained
from tests.running import quick

_RUN = """
import sys, numpy, onnxruntime
for path in sys.argv[2:]:
    session = onnxruntime.InferenceSession(path)
    feeds = {"input": numpy.load(sys.argv[1]), "rows": numpy.arange(68)}
    numpy.save(path, session.run(["points"], feeds)[0])
"""


@pytest.fixture(scope="module")
def exported(trained, tmp_path_factory):
    """A folder with the trained model as float32.onnx and int8.onnx, and the latter's report."""
    folder = tmp_path_factory.mktemp("int8")
    config = quick("cpu/tiny_300w", trained)
    export(config, trained, folder / "float32.onnx")
    return folder, export(config, trained, folder / "int8.onnx", int8=True)


def error(path, split):
    """The mean error over the box's diagonal, from whole images."""
    find, errors = Landmarker(path), []
    for face in read_faces("data/300w", split):
        box = tight_box(face.points)
        (found,) = find(face.image, [box], refine=False)
        distances = np.linalg.norm(found.points - face.points, axis=1)
        errors.append(distances.mean() / np.linalg.norm(box[2:] - box[:2]))
    return np.mean(errors)


def convolution_weights(path):
    """Each convolution's integer weights and their scales."""
    graph = onnx.load(path).graph
    values = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    sources = {node.output[0]: node for node in graph.node}
    for node in graph.node:
        if node.op_type == "Conv":
            yield [values[name] for name in sources[node.input[1]].input[:2]]


@pytest.mark.slow
def test_it_costs_under_two_percent_and_a_third_of_the_size(exported):
    folder, _ = exported
    before, after = (error(folder / f"{name}.onnx", "train") for name in ("float32", "int8"))
    assert before < 0.04  # a model that had learned nothing would lose nothing
    assert after != before
    assert after < 1.02 * before
    assert (folder / "int8.onnx").stat().st_size < (folder / "float32.onnx").stat().st_size / 3


@pytest.mark.slow
def test_the_reported_cost_is_that_of_the_validation_faces(exported):
    folder, report = exported
    measured = [error(folder / f"{name}.onnx", "val") for name in ("float32", "int8")]
    assert report.errors == {"ibug68": pytest.approx(measured, rel=1e-5)}


@pytest.mark.parametrize("backbone", [*BACKBONES, "tiny"])
def test_every_convolution_runs_in_integers_that_cannot_saturate(backbone, tmp_path):
    """The smallest is traced whole, where a trunk's second pass has other names than its first."""
    whole = backbone == "tiny"
    config = arbiter(tmp_path, backbone, "spatial", own_backbone=whole)
    config.train_dataloader.dataset.indices, config.val_dataloader = 8, None
    export(config, untrained(config), tmp_path / "m.onnx", int8=True, one_pass=not whole)
    layers = list(convolution_weights(tmp_path / "m.onnx"))
    assert len(layers) > 10
    for weights, scales in layers:
        assert weights.dtype == np.int8
        assert scales.shape == weights.shape[:1]
        assert 2 * 255 * abs(weights.astype(int)).max() <= np.iinfo(np.int16).max

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "as_run.onnx")
    onnxruntime.InferenceSession(tmp_path / "m.onnx", options)
    kinds = [node.op_type for node in onnx.load(tmp_path / "as_run.onnx").graph.node]
    assert kinds.count("QLinearConv") == len(layers)


@pytest.mark.slow
def test_a_processor_without_vnni_gets_the_same_points(exported, trained, monkeypatch, tmp_path):
    """Both emulators offer AVX2 and no VNNI. Full 8-bit weights show that this one saturates."""
    emulators = (["qemu-x86_64", "-cpu", "Haswell"], ["valgrind", "--tool=none"])
    emulator = next((command for command in emulators if shutil.which(command[0])), None)
    if emulator is None or platform.machine() != "x86_64":
        pytest.skip("needs x86-64, and qemu-user or valgrind")
    ours, full = shutil.copy(exported[0] / "int8.onnx", tmp_path), tmp_path / "full.onnx"
    quantize = quantization.quantize_static
    monkeypatch.setattr(
        quantization, "quantize_static", lambda *a, **k: quantize(*a, **k | {"reduce_range": False})
    )
    config = quick("cpu/tiny_300w", trained)
    info = export(config, trained, full, int8=True).info
    images = np.array([crop.image for crop in crops.validation_crops(config, info, 4)])
    inputs = ((images[..., ::-1] - info.mean) / info.std).transpose(0, 3, 1, 2).astype(np.float32)
    np.save(tmp_path / "inputs.npy", inputs)
    command = [*emulator, sys.executable, "-c", _RUN, tmp_path / "inputs.npy", ours, full]
    subprocess.run(command, check=True, capture_output=True)

    # Unoptimized, the graph runs in floats, which saturate nowhere and only round differently.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    apart, feeds = [], {"input": inputs, "rows": np.arange(68)}
    for path in (ours, full):
        (exact,) = onnxruntime.InferenceSession(path, options).run(["points"], feeds)
        apart.append(np.linalg.norm(np.load(f"{path}.npy") - exact, axis=2).mean() * 96)
    assert apart[0] < 0.02 < 0.1 < apart[1]


def test_ranges_come_from_the_training_faces_of_every_set_served(tmp_path):
    """The arbiter trains on profiles, and its trunk serves the validation sets' markups too."""
    config = arbiter(tmp_path)
    config.train_dataloader.dataset.update(
        datasets=[dict(data_root="data/pfl")], pseudo_labels="absent"
    )
    config.val_dataloader.dataset.datasets += [dict(data_root="data/pfl"), dict(data_root="gone")]
    info = describe(config, MODELS.build(config.model))
    found = crops.training_crops(config, info, 1000)
    assert [crop.markup for crop in found] == [
        face.markup.name for root in ("pfl", "300w") for face in read_faces(f"data/{root}", "train")
    ]
    held_out = crops.validation_crops(config, info, 1000)
    assert {crop.markup for crop in held_out} == {"ibug68", "menpo39"}
    assert not {c.image.tobytes() for c in found} & {c.image.tobytes() for c in held_out}


def test_the_vggs_positions_stay_in_float_and_its_convolutions_do_not(tmp_path):
    config = da_net(tmp_path, "vgg")
    export(config, untrained(config), tmp_path / "m.onnx", int8=True)
    nodes = onnx.load(tmp_path / "m.onnx").graph.node
    rounded = {node.output[0] for node in nodes if node.op_type == "DequantizeLinear"}
    (softmax,) = (node for node in nodes if node.op_type == "Softmax")
    (vector,) = (node for node in nodes if node.op_type == "Sub")
    assert not rounded & {softmax.input[0], vector.input[0]}
    assert all(node.input[1] in rounded for node in nodes if node.op_type == "Conv")
