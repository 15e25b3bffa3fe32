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
    (result,) = MODELS[name]["Results"]
    keys, profile = zoo_index.METRICS[result["Dataset"]], result["Dataset"] == "MERL-RAV"
    folder, options = "merl_rav" if profile else "300w", []
    if profile:  # The larger copy of MERL-RAV is not among the tests' data.
        options = ["--cfg-options", *map("=".join, zoo_index.EXACT_LABELS.items())]
    assert main(["test", config, weights, "--out", "figures.json", *options]) == 0
    figures = json.loads((tmp_path / "figures.json").read_text())
    wanted = {keys[n]: v for n, v in result["Metrics"].items() if keys[n].startswith(folder)}
    assert wanted and {key: 100 * figures[key] for key in wanted} == pytest.approx(
        wanted, abs=0.011
    )

    faces = read_faces(f"data/{folder}", "val")
    # MERL-RAV's folder "right" has the faces that look to the image's left.
    face = next(face for face in faces if not profile or face.subset == "right")
    model = init_model(config, weights, "cpu")
    (found,) = inference_topdown(model, str(face.image), tight_box(face.points)[None])
    points = found.pred_instances.keypoints
    assert face_errors(points, face.points[None], face.markup, "box_diagonal")[0] < 0.03
