"""An export that cannot be right says why, and loses nothing."""

import copy
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

from mmdvln.cli import main
from mmdvln.deploy import graph
from mmdvln.deploy.export import export
from mmdvln.deploy.parity import ParityError
from mmdvln.models.heads.readouts import _SHAPE_SCALE
from tests.deploy.models import arbiter, da_net, untrained
from tests.running import CONFIGS, quick

ONE_PIXEL = 1 / 96 / _SHAPE_SCALE  # of a linear regressor's bias


@pytest.fixture
def older(tmp_path):
    """A folder with an earlier export's two files, which must come through untouched."""
    folder = tmp_path / "out"
    folder.mkdir()
    files = {"m.onnx": b"older model", "m.safetensors": b"older weights"}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    yield folder
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == files


def spoil_tracing(monkeypatch, key, index, amount):
    """Have the graph made from a model with one weight changed."""
    trace = graph.trace

    def spoiled(model, *args):
        model = copy.deepcopy(model)
        model.state_dict()[key][index] += amount
        return trace(model, *args)

    monkeypatch.setattr(graph, "trace", spoiled)


@pytest.mark.parametrize(
    ("key", "index", "amount", "cause"),
    [
        ("head.regressors.lapa106.bias", (105, 1), 0.012 * ONE_PIXEL, "0.012 px for lapa106"),
        ("head.regressors.ibug68.bias", (0, 0), torch.nan, "nan px for ibug68"),
        ("head.regressors.menpo39.bias", (3, 2), 1.0, "in a score for menpo39"),
        ("decision.fc.bias", 1, 0.5, "in the chance of mirroring"),
    ],
)
def test_an_export_that_differs_fails(key, index, amount, cause, monkeypatch, tmp_path, older):
    config = arbiter(tmp_path)
    spoil_tracing(monkeypatch, key, index, amount)
    with pytest.raises(ParityError, match=f"m.onnx was not written.*{cause}"):
        export(config, untrained(config), older / "m.onnx", weights_out=older / "m.safetensors")


def test_a_difference_under_the_limit_passes_and_is_reported(monkeypatch, tmp_path):
    config = da_net(tmp_path)
    spoil_tracing(monkeypatch, "head.regressors.lapa106.bias", (105, 1), 0.008 * ONE_PIXEL)
    report = export(config, untrained(config), tmp_path / "m.onnx")
    assert report.distance == pytest.approx(0.008, abs=5e-4)


def _truncate(path):
    path.write_bytes(path.read_bytes()[:2000])


def _diverge(path):
    state = load_file(path)
    state["head.regressors.ibug68.bias"][0] = torch.inf
    save_file(state, path)


def _drop(prefix):
    return lambda path: save_file(
        {key: value for key, value in load_file(path).items() if not key.startswith(prefix)}, path
    )


@pytest.mark.parametrize(
    ("damage", "options", "cause"),
    [
        (Path.unlink, [], "untrained.safetensors is no checkpoint"),
        (_truncate, [], "untrained.safetensors is truncated"),
        (_diverge, [], "untrained.safetensors: head.regressors.ibug68.bias is not finite"),
        (_drop("neck"), [], "does not fit the config's model"),
        (_drop("head"), [], "no regressor for ibug68"),
        (None, ["--one-pass"], "tiny_300w.py: --one-pass is for a FlipArbiter"),
        (None, ["--weights-out", "w.pth"], "w.pth: the weights' name must end in .safetensors"),
        (None, ["--cfg-options", "test_dataloader.dataset.pipeline.1.size=64"], "crops 64 px"),
        (None, ["--cfg-options", "model.type=TopdownPoseEstimator"], "no DANet or FlipArbiter"),
        (
            None,
            ["--int8", "--cfg-options", "train_dataloader.dataset.datasets.0.data_root=gone"],
            "gone: 300-W",
        ),
    ],
)
def test_bad_input_is_named(damage, options, cause, tmp_path, older, capsys):
    config = quick("cpu/tiny_300w", tmp_path)
    checkpoint = untrained(config)
    if damage:
        damage(Path(checkpoint))
    assert (
        main(["export", config.filename, checkpoint, "--out", str(older / "m.onnx"), *options]) == 2
    )
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("content", [b"", b"not a checkpoint"])
def test_a_file_that_is_no_checkpoint_is_named(content, tmp_path, older, capsys):
    (tmp_path / "bad.pth").write_bytes(content)
    config = str(CONFIGS / "da_300w.py")
    assert main(["export", config, str(tmp_path / "bad.pth"), "--out", str(older / "m.onnx")]) == 2
    assert "bad.pth cannot be loaded into" in capsys.readouterr().err


def test_outputs_may_replace_neither_an_input_nor_each_other(tmp_path, older):
    config, weights = da_net(tmp_path), older / "m.safetensors"
    with pytest.raises(ValueError, match="would replace its own input"):
        export(config, weights, weights)
    with pytest.raises(ValueError, match="would replace its own input"):
        export(config, weights, older / "m.onnx", weights_out=weights)
    with pytest.raises(ValueError, match="a file each"):
        export(config, untrained(config), weights, weights_out=weights)
    with pytest.raises(OSError, match="cannot be written"):
        export(config, weights, older)
