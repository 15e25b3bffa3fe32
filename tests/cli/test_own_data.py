"""adapt, init, inspect, convert and evaluate, from the command line."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from mmdvln import Landmarker
from mmdvln.cli import main
from mmdvln.engine.launch import evaluate, load_config, train
from mmdvln.files.writing import holding
from mmdvln.labels import read_faces, write_pts
from mmdvln.markups import get_markup
from mmdvln.scoring.errors_file import read_errors
from tests.running import QUICK

COMMANDS = [
    "adapt faces --name mine --out out.onnx",
    "init faces --out out.py",
    "inspect faces --model fast --out out.html",
    "convert faces --out out.csv --markup ibug68 --model fast",
    "evaluate faces --predictions faces --out out.json --plot ced.png",
]


@pytest.fixture(autouse=True)
def faces(drawn, tmp_path, monkeypatch):
    """Drawn faces in a plain folder: 20 to learn from, and 6 under test/."""
    monkeypatch.chdir(tmp_path)
    for index, face in enumerate(read_faces(drawn / "data/300w", "all")[:26]):
        image = Path("faces", "test" if index >= 20 else "", f"face{index}.jpg")
        write_pts(image.with_suffix(".pts"), face.points)
        shutil.copy(face.image, image)
    return read_faces("faces", "test")


@pytest.mark.slow
def test_none_of_them_loads_torch():
    script = (
        "import sys\n"
        "sys.modules.update(dict.fromkeys(['torch', 'mmengine', 'mmcv', 'mmpose', 'mmdeploy']))\n"
        "from mmdvln.cli import main\n"
        f"sys.exit(max(main(command.split()) for command in {COMMANDS}))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert {path.suffix for path in Path().glob("out.*")} == {
        ".onnx",
        ".py",
        ".html",
        ".csv",
        ".json",
    }


@pytest.mark.parametrize("command", COMMANDS)
def test_one_message_lists_every_bad_file_before_any_work(command, capsys):
    write_pts("faces/face1.pts", np.arange(10).reshape(5, 2))
    Path("faces/face2.jpg").unlink()
    Path("faces/face3.jpg").write_text("no image")
    write_pts("faces/test/face20.pts", np.ones((68, 2)))
    assert main(command.split()) == 2
    message = capsys.readouterr().err
    for words in (
        "face1.pts: 5 points",
        "face2.pts: its image is",
        "face3.jpg: not an",
        "one place",
    ):
        assert words in message
    assert [path.name for path in Path().iterdir()] == ["faces"]


@pytest.mark.parametrize("command", COMMANDS)
def test_an_output_that_exists_is_kept(command, capsys):
    out = Path(next(word for word in command.split() if word.startswith("out.")))
    out.write_text("mine")
    assert main(command.split()) == 2
    assert "--overwrite" in capsys.readouterr().err and out.read_text() == "mine"


@pytest.mark.parametrize("command", [*COMMANDS, "markups ibug68 --draw out.png", "fetch -o out.x"])
def test_an_output_that_another_run_is_making_is_refused(command, capsys):
    out = Path(next(word for word in command.split() if word.startswith("out.")))
    with holding([out]):
        assert main(command.split()) == 2
    assert f"{out}: another run" in capsys.readouterr().err and not out.exists()


def test_by_default_nothing_is_made_from_research_weights(capsys):
    free = Landmarker("open").info.licence
    assert Landmarker().info.licence == free and "Apache-2.0" in free
    assert main(["adapt", "faces", "--name", "mine", "-o", "mine.onnx"]) == 0
    assert Landmarker("mine.onnx").info.licence == free and free in capsys.readouterr().out
    for command in ("predict faces -o x.csv", "convert faces -o x.csv", "bundle -o x.onnx"):
        assert main([*command.split(), "--markup", "wflw98"]) == 2
        assert "'fast' or 'accurate' (Research only" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "start"), [("", "open"), ("--model fast", "fast"), ("--model accurate", "fast")]
)
def test_init_starts_from_research_weights_only_on_request(options, start):
    assert main(["init", "faces", "-o", "mine.py", *options.split()]) == 0
    assert load_config("mine.py").load_from == f"mmdvln://{start}"


def test_init_leaves_no_part_of_a_project(monkeypatch):
    shutil.copytree("faces", "again")
    charts = [np.zeros((8, 8, 3), np.uint8), KeyboardInterrupt]
    monkeypatch.setattr("mmdvln.workflows.adapt.project.draw_flip", Mock(side_effect=charts))
    assert main(["init", "faces", "again", "-o", "new/project"]) == 130
    assert not Path("new").exists()


def test_overwrite_does_not_reach_the_labels(capsys):
    assert main(["convert", "faces", "-o", "labels.json"]) == 0
    before = Path("labels.json").read_bytes()
    assert main(["evaluate", "labels.json", "-o", "labels.json", "--overwrite"]) == 2
    assert "is an input" in capsys.readouterr().err and Path("labels.json").read_bytes() == before


@pytest.mark.parametrize("out", ["theirs", "theirs.csv", "theirs.json", "theirs.jsonl"])
def test_predictions_in_any_form_get_their_exact_error(faces, out, capsys):
    shutil.copytree("faces/test", "moved")
    for face in faces:
        diagonal = np.linalg.norm(np.ptp(face.points, axis=0))
        write_pts(f"moved/{face.image.stem}.pts", face.points + (0.02 * diagonal, 0))
    write_pts("moved/face20.face1.pts", faces[0].points + 500)  # somebody else in that photo
    Path("moved/face25.pts").unlink()
    if out.endswith(".jsonl"):
        found = read_faces("moved", "all")
        lines = [dict(file=str(f.image), faces=[dict(points=f.points.tolist())]) for f in found]
        Path(out).write_text("\r\n\r\n".join(map(json.dumps, lines)), encoding="utf-8-sig")
    else:
        assert main(["convert", "moved", "-o", out]) == 0
    assert main(["evaluate", "faces", "--predictions", out, "-o", "errors.json"]) == 0
    errors = read_errors("errors.json")["faces"].errors["box_diagonal"]
    np.testing.assert_allclose(errors, [0.02] * 5 + [np.inf], 1e-3)
    metrics = json.loads(Path("errors.json").read_text())["metrics"]
    wanted = {"box_diagonal": 0.02, "failure_rate": 1 / 6, "missed": 1 / 6, "auc": 0.5}
    assert {key: metrics[f"faces/{key}"] for key in wanted} == pytest.approx(wanted, rel=1e-3)
    assert "1 face(s) have no answer" in capsys.readouterr().out


def test_a_point_count_does_not_choose_between_two_markups(capsys):
    assert main(["evaluate", "faces"]) == 2
    assert "--markup: ibug68, merl68" in capsys.readouterr().err


@pytest.mark.slow
def test_inits_config_trains_and_scores_as_evaluate_does(drawn):
    write = shutil.copytree("faces", "é {{yes}}")
    for face in read_faces(write, "all"):
        write_pts(face.source, face.points[36:48])
    assert main(["convert", str(drawn / "data/pfl"), "-o", "side.csv"]) == 0
    assert main(["init", write, "faces", "side.csv", "-o", "project/all.py"]) == 0
    assert get_markup("project/faces.markup.json").flip == get_markup("ibug68").flip

    config = load_config("project/all.py", QUICK)
    assert list(train(config).model.head.regressors) == ["é_yes_", "faces", "menpo39"]
    figures = evaluate(config)
    assert main(["export", "project/all.py", "--out", "all.onnx"]) == 0
    assert "é_yes_" in Landmarker("all.onnx").info.box_fits
    for name, markup in ((write, "é_yes_"), ("faces", "faces")):
        arguments = ["--model", "all.onnx", "--markup", markup, "-o", "e.json", "--overwrite"]
        assert main(["evaluate", name, *arguments]) == 0
        error = read_errors("e.json")[name].errors["box_diagonal"].mean()
        assert error == pytest.approx(figures[f"{name}/box_diagonal"], rel=1e-3)


@pytest.mark.parametrize("command", COMMANDS)
def test_broken_faces_are_skipped_on_request_and_counted(command, capsys):
    write_pts("faces/face1.pts", np.arange(10).reshape(5, 2))
    Path("faces/face3.jpg").write_text("no image")
    command = command.replace("--predictions faces", "--predictions faces/test")
    assert main([*command.split(), "--skip-broken"]) == 0
    assert "skipped 2 broken face(s), and kept 24" in capsys.readouterr().err


@pytest.mark.parametrize("command", COMMANDS)
def test_fractions_of_the_image_are_refused(command, capsys):
    for face in read_faces("faces", "all"):
        write_pts(face.source, face.points / 200)
    assert main(command.split()) == 2
    assert "fractions of the image, not pixels" in capsys.readouterr().err


@pytest.mark.parametrize("split", ["train", "val", "test"])
def test_evaluate_takes_trainings_splits(split):
    options = f"--split {split} --val-fraction 0.3 --seed 1 --predictions faces -o e.json"
    assert main(["evaluate", "faces", *options.split()]) == 0
    wanted = read_faces("faces", split, val_fraction=0.3, seed=1)
    assert read_errors("e.json")["faces"].images == [str(face.image) for face in wanted]


def test_predictions_in_another_markup_of_as_many_points_are_refused(capsys):
    assert main(["convert", "faces", "--from-markup", "merl68", "-o", "theirs.csv"]) == 0
    assert main(["evaluate", "faces", "--markup", "ibug68", "--predictions", "theirs.csv"]) == 2
    assert "is in merl68, and the labels are in ibug68" in capsys.readouterr().err


def test_training_skips_what_init_was_told_to_skip():
    Path("faces/face3.jpg").write_text("no image")
    assert main(["init", "faces", "--skip-broken", "-o", "own.py"]) == 0
    runner = train(load_config("own.py", QUICK))
    assert len(runner.train_dataloader.dataset) + len(runner.val_dataloader.dataset) == 19
