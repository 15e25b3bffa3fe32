"""The zoo's tables, logs and checkpoints agree with each other and with the configs."""

import json

import pytest

import mmdvln.plugin  # noqa: F401  # isort: skip  # before MMPose's models
from mmpose.apis import inference_topdown, init_model

from benchmarks import zoo, zoo_index
from benchmarks.zoo_index import ROOT
from mmdvln.cli import main
from mmdvln.engine.launch import load_config
from mmdvln.geometry import tight_box
from mmdvln.labels import read_faces
from mmdvln.models.provenance import is_research_only, provenance_of
from mmdvln.models.stored import read_checkpoint
from mmdvln.scoring.measures import face_errors

MODELS = {model["Name"]: model for model in zoo_index.models()}
PUBLISHED = [name for name, model in MODELS.items() if "Weights" in model]


def test_the_readme_shows_the_index():
    page = zoo_index.README.read_text(encoding="utf-8")
    assert zoo_index.with_tables(page) == page
    assert MODELS and all(f"[{name}]({name}.py)" in page for name in MODELS)


def test_the_checkpoints_are_listed_small_and_carry_their_terms():
    files = sorted((ROOT / "zoo").glob("*.safetensors"))
    assert files == sorted(ROOT / MODELS[name]["Weights"] for name in PUBLISHED)
    assert 0 < sum(file.stat().st_size for file in files) <= 40e6
    for file in files:
        assert is_research_only(provenance_of(read_checkpoint(str(file))).terms)


@pytest.mark.parametrize("name", MODELS)
def test_a_log_is_of_its_configs_schedule(name):
    config, log = load_config(ROOT / MODELS[name]["Config"]), ROOT / MODELS[name]["Training Log"]
    lines = [line for line in map(json.loads, log.read_text().splitlines()) if "loss" in line]
    steps, rate = config.train_cfg.max_iters, config.optim_wrapper.optimizer.lr
    middle = lines[len(lines) // 2]
    assert lines[-1]["step"] == steps == MODELS[name]["Metadata"]["Iterations"]
    logged = middle.get("base_lr", middle["lr"])
    assert logged == pytest.approx(rate * (1 - middle["step"] / steps), rel=0.02)
    assert zoo.training_minutes(log) == MODELS[name]["Metadata"]["Training Time (min)"]


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_checkpoint_gives_its_figures(name, real_data, tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(real_data)
    monkeypatch.chdir(tmp_path)
    config, weights = (str(ROOT / MODELS[name][key]) for key in ("Config", "Weights"))
    assert main(["test", config, weights, "--out", "figures.json"]) == 0
    (found,) = zoo_index.results(json.loads((tmp_path / "figures.json").read_text()))
    assert found["Metrics"] == pytest.approx(MODELS[name]["Results"][0]["Metrics"], abs=0.011)

    face = read_faces("data/300w", "val")[0]
    model = init_model(config, weights, "cpu")
    (result,) = inference_topdown(model, str(face.image), tight_box(face.points)[None])
    points = result.pred_instances.keypoints
    assert face_errors(points, face.points[None], face.markup, "inter_pupil")[0] < 0.07
