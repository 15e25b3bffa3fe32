"""The configs and commands that the manual prints, as a reader would run them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.cbook import get_sample_data

from mmdvln import Landmarker
from mmdvln.cli import main
from mmdvln.engine.launch import evaluate, load_config, train
from mmdvln.labels import read_faces, registry
from mmdvln.media import VideoWriter, read_image, write_image
from mmdvln.scoring.errors_file import read_errors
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


def test_the_recipes_in_python_run_as_written(capsys):
    shutil.copy(get_sample_data("grace_hopper.jpg", asfileobj=False), "photo.jpg")
    with VideoWriter("clip.mp4", 25) as film:
        film.write(read_image("photo.jpg"))
    for code in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/recipes.md").read_text("utf-8"), re.S
    ):
        exec(code, {})
    assert read_image("face0.png").shape == (112, 112, 3)
    assert capsys.readouterr().out.endswith("[(0, 'front')]\n")


@pytest.mark.parametrize("page", ["migrating", "media"])
def test_a_pages_python_runs_as_one_script(page, capsys):
    shutil.copy(get_sample_data("grace_hopper.jpg", asfileobj=False), "photo.jpg")
    with VideoWriter("clip.mp4", 25) as film:
        film.write(read_image("photo.jpg"))
    text, names = (ROOT / f"docs/{page}.md").read_text("utf-8"), {}
    exec("".join(re.findall(r"```python\n(.*?)```", text, re.S)), names)
    if page == "media":
        assert capsys.readouterr().out == "0 0.0 (600, 512, 3)\n" and Path("copy.mp4").is_file()
    else:
        np.testing.assert_allclose(names["their_left_eye"].mean(axis=0), (223, 192), atol=8)


def test_a_new_format_is_one_file(monkeypatch):
    monkeypatch.setattr(registry, "_FORMATS", registry.formats())
    page = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], {})
    write_image("a.jpg", np.zeros((50, 50, 3), np.uint8))
    Path("faces.bars").write_text("a.jpg|10 20|30 40")
    assert main(["convert", "faces.bars", "-o", "faces.csv"]) == 0
    assert read_faces("faces.csv", "all")[0].points.tolist() == [[10, 20], [30, 40]]
