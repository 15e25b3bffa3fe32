"""The configs and commands that the manual prints, as a reader would run them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mmdvln import Landmarker
from mmdvln.engine.launch import evaluate, load_config, train
from mmdvln.evaluation import read_errors
from mmdvln.formats import read_faces
from tests.running import CONFIGS, QUICK

ROOT = CONFIGS.parents[1]


def printed_config(heading, drawn, folder):
    page = (ROOT / "docs/training.md").read_text(encoding="utf-8")
    (folder / "mine.py").write_text(
        re.search(rf"# {heading}\n.*?```python\n(.*?)```", page, re.S)[1]
    )
    (folder / "configs").symlink_to(ROOT / "configs")
    (folder / "data").mkdir()
    for name, source in (("300w", "300w"), ("lapa", "sfl"), ("mine", "sfl")):
        (folder / "data" / name).symlink_to(drawn / "data" / source)
    return load_config(folder / "mine.py", QUICK, folder / "work")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_fine_tuning_starts_from_the_shipped_weights(drawn, tmp_path):
    config = printed_config("The shipped models", drawn, tmp_path)
    assert list(train(config).model.head.regressors) == ["ibug68", "lapa106"]
    figures = evaluate(config)
    assert figures["300w/box_diagonal"] < figures["300w/mean_shape_box_diagonal"]


def test_commercial_weights_owe_nothing_to_the_shipped_ones(drawn, tmp_path):
    config = printed_config("Weights for commercial use", drawn, tmp_path)
    assert list(train(config).model.head.regressors) == ["lapa106"]
    assert not re.search("://|Research only", config.pretty_text)


def test_the_page_on_own_data_runs_as_written(own_faces, real_data):
    shutil.copytree(own_faces, "faces")
    shutil.copy(min((real_data / "photos").glob("*.jpg")), "photo.jpg")
    page = (ROOT / "docs/own-data.md").read_text(encoding="utf-8")
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.S))
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(["bash", "-exc", script], check=True, env={**os.environ, "PATH": path})

    errors = read_errors("errors.json")["faces"].errors
    assert errors["box_diagonal"].mean() < 0.6 * errors["mean_shape_box_diagonal"].mean()
    trained = Landmarker("mine.onnx")("photo.jpg")[0]
    adapted = Landmarker("adapted.onnx")("photo.jpg", markup="mine")[0]
    assert abs(trained.points - adapted.points).mean() < 0.04 * (adapted.box[2] - adapted.box[0])
    assert trained.facing == adapted.facing
    assert {(f.markup.name, f.model_labelled) for f in read_faces("faces68")} == {("ibug68", True)}
