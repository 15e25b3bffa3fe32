import numpy as np
import onnx
import onnxruntime
import pytest

from mmdvln.runtime.model import Model
from tests.runtime import dots


@pytest.mark.parametrize(
    ("colour", "mean", "std", "expected"),
    [
        ("rgb", (10, 20, 30), (2, 4, 5), [95, 20, 4]),
        ("bgr", (10, 20, 30), (2, 4, 5), [20, 20, 34]),
        ("grey", (24,), (2,), [50]),
    ],
)
def test_preprocessing(tmp_path, monkeypatch, colour, mean, std, expected):
    model = Model(dots.write_model(tmp_path / "m.onnx"))
    about = dots.info(colour=colour, mean=mean, std=std)
    graph = onnx.load(str(model.path))
    onnx.helper.set_model_props(graph, {"mmdvln": about.to_json()})
    onnx.save(graph, str(model.path))
    model = Model(model.path)
    monkeypatch.setattr(model._session, "run", lambda _, feed: feed["input"])
    batch = model.run([np.full((64, 64, 3), (50, 100, 200), np.uint8)] * 2, np.arange(3))
    assert batch.shape == (2, len(expected), 64, 64)
    assert (batch == np.reshape(expected, (-1, 1, 1))).all()


def test_missing_file_lists_the_shipped_models():
    with pytest.raises(FileNotFoundError, match="fastest: .*fast, accurate, open, or"):
        Model("fastest")


@pytest.mark.parametrize("keep", [0, 100, 5000])
def test_truncated_file(dot_model, tmp_path, keep):
    (tmp_path / "cut.onnx").write_bytes(dot_model.read_bytes()[:keep])
    with pytest.raises(ValueError, match="cut.onnx: .*truncated"):
        Model(tmp_path / "cut.onnx")


@pytest.mark.parametrize(
    ("properties", "cause"),
    [({}, "not an mmdvln model"), ({"mmdvln": dots.info().to_json()}, "graph has no mirror")],
)
def test_foreign_file(tmp_path, properties, cause):
    path = dots.write_model(tmp_path / "other.onnx", dots.info(decision=None))
    graph = onnx.load(str(path))
    onnx.helper.set_model_props(graph, properties)
    onnx.save(graph, str(path))
    with pytest.raises(ValueError, match=f"other.onnx: .*{cause}"):
        Model(path)


def test_provider(dot_model):
    model = Model(dot_model, provider=("CPUExecutionProvider", {}))
    assert model._session.get_providers() == ["CPUExecutionProvider"]
    with pytest.raises(ValueError, match="'Abacus'; choose from .*CPUExecutionProvider"):
        Model(dot_model, provider="Abacus")


@pytest.mark.skipif(
    "AzureExecutionProvider" not in onnxruntime.get_available_providers(),
    reason="it needs a provider that is present and runs no standard operator",
)
def test_a_provider_that_runs_nothing_is_an_error(dot_model):
    with pytest.raises(ValueError, match="AzureExecutionProvider runs none of it.*use the CPU.$"):
        Model(dot_model, provider="AzureExecutionProvider")
    with pytest.raises(
        ValueError, match="mmdvln export mmdvln::dvln/shipped/fast.py mmdvln://fast"
    ):
        Model("fast", provider="AzureExecutionProvider")


def test_a_model_cannot_have_another_file_read(dot_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = onnx.load(dot_model)
    model.doc_string = "The word location alone is harmless."
    onnx.save(model, "plain.onnx")
    assert Model("plain.onnx").info == Model(dot_model).info
    onnx.save(model, "split.onnx", save_as_external_data=True, location="other", size_threshold=64)
    with pytest.raises(ValueError, match="split.onnx.*other files"):
        Model("split.onnx")
