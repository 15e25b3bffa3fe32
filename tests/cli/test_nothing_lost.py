"""However a command ends, no input is replaced, and each output is whole or as it was."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from matplotlib.cbook import get_sample_data

from mmdvln import Landmarker
from mmdvln.cli import main
from mmdvln.labels import DataError, read_faces, write_pts
from mmdvln.labels.formats import pts
from mmdvln.labels.registry import writable
from mmdvln.media import VideoWriter, read_image, write_image
from mmdvln.runtime.model import WEIGHTS
from mmdvln.scoring.errors_file import read_errors
from tests.labels.test_saving import OUT

PORTRAIT = cv2.resize(read_image(get_sample_data("grace_hopper.jpg", asfileobj=False)), (200, 234))


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cv2, "setNumThreads", lambda count: None)
    write_image("in/one.png", PORTRAIT)
    write_image("in/sub/two.png", np.hstack([PORTRAIT, PORTRAIT[:, ::-1]]))


def run(command):
    return main(command.split())


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def start(command, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "mmdvln", *command.split()],
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


@pytest.fixture(scope="module")
def find():
    return Landmarker("fast")


@pytest.mark.parametrize("form", writable())
@settings(
    derandomize=True,
    deadline=None,
    max_examples=4,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(
    st.sampled_from(writable()),
    st.sampled_from(["ibug68", "merl68", "mtfl5"]),
    st.text("aé顔 ,;'&=%", max_size=4),
)
def test_what_one_command_writes_every_other_reads_whole(
    tmp_path_factory, find, form, then, markup, name
):
    folder = tmp_path_factory.mktemp("trip")
    shutil.copytree("in", folder / "photos")
    (folder / "photos/one.png").rename(folder / f"photos/{name}1.png")
    wanted = {p.name: [f.points for f in find(p, markup=markup)] for p in folder.rglob("*.png")}
    first, second = folder / "first" / OUT[form], folder / "second" / OUT[then]
    options = f"--model fast --markup {markup} --format {form}"
    assert run(f"predict {folder}/photos -q {options} -o {first}") == 0
    assert run(f"convert {first} --format {then} -o {second}") == 0
    for path in (first, second):
        faces = read_faces(path, "all")
        assert {(face.markup.name, face.model_labelled) for face in faces} == {(markup, True)}
        for image, points in wanted.items():
            found = [face.points for face in faces if face.image.name == image]
            np.testing.assert_allclose(found, points, 0, 2e-3)
    assert run(f"evaluate {second} --predictions {first} -o {folder}/errors.json") == 0
    (errors,) = read_errors(folder / "errors.json").values()
    assert len(errors.images) == 3 and errors.errors["box_diagonal"].max() < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_stopped_run_leaves_valid_results_and_a_second_run_is_refused(number, capsys):
    for index in range(2000):
        os.link("in/one.png", f"in/{index}.png")
    Path("o.json").write_text("old")
    process = start(
        "predict in -q -o o.json --overwrite",
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    while not (
        Path("o.partial.json").exists() and b"10.png" in Path("o.partial.json").read_bytes()
    ):
        assert process.poll() is None
        time.sleep(0.01)
    assert run("predict in/sub -o o.json --overwrite") == 2
    assert "o.json: another run" in capsys.readouterr().err
    process.send_signal(number)
    assert "o.partial.json" in process.communicate()[1] and process.returncode == 128 + number
    data = json.loads(Path("o.partial.json").read_text())
    assert 2 < len(data["annotations"]) == len(data["images"]) < 2000
    assert sorted(os.listdir()) == [".o.json.journal", "in", "o.json", "o.partial.json"]
    assert Path("o.json").read_text() == "old"


@pytest.mark.parametrize("when", ["writing", "moving"])
def test_ctrl_c_leaves_a_converted_set_in_one_markup(when, monkeypatch, ctrl_c_is_heeded):
    assert run("predict in -q --format pts -o in") == 0
    before, calls = contents(), []
    owner, name = (pts, "format_pts") if when == "writing" else (shutil, "move")
    step = getattr(owner, name)

    def interrupted(*args):
        calls.append(args)
        if len(calls) == 2:
            signal.raise_signal(signal.SIGINT)
        return step(*args)

    monkeypatch.setattr(owner, name, interrupted)
    assert run("convert in -o in --markup wflw98 --model fast --overwrite") == 130
    markups = [face.markup.name for face in read_faces("in", "all")]
    assert markups == ["ibug68" if when == "writing" else "wflw98"] * 3
    assert (contents() == before) == (when == "writing")


def test_a_set_that_was_killed_between_two_runs_is_refused():
    assert run("predict in -q --format pts -o in") == 0
    Path("in/.moving").mkdir()
    with pytest.raises(DataError, match="parts of two runs"):
        read_faces("in", "all")


def test_overwriting_takes_an_earlier_runs_extra_faces_away():
    assert run("predict in -q --format pts -o out") == 0
    write_image("in/one.png", 0 * PORTRAIT)
    assert run("predict in -q --format pts -o out --overwrite --max-faces 1") == 0
    assert [path.name for path in Path("out").rglob("*.pts")] == ["two.pts"]
    assert len(read_faces("out", "all")) == 1


def test_converting_in_place_takes_the_old_files_away():
    for number, face in enumerate(Landmarker()("in/sub/two.png"), 1):
        write_pts(f"in/sub/two_{number}.pts", face.points)
    assert run("convert in -o in --from-markup ibug68 --markup mtfl5 --model fast --overwrite") == 0
    assert [face.markup.name for face in read_faces("in", "all")] == ["mtfl5"] * 2


def test_predictions_beside_peoples_labels_mark_only_themselves(capsys):
    write_pts("in/one.pts", Landmarker()("in/one.png")[0].points)
    assert run("predict in -q --format pts -o in") == 1
    assert [face.model_labelled for face in read_faces("in", "all")] == [False, True, True]
    before = contents()
    assert run("predict in/sub/two.png --format pts -o in --markup mtfl5") == 2
    assert "two markups" in capsys.readouterr().err and contents() == before


@pytest.mark.parametrize(
    "command",
    [
        "predict in --model m.onnx --format csv -o m.onnx",
        "predict in --format csv -o in/one.png",
        "predict in --format csv -o link/one.png",
        "markups ibug68 --image in/one.png --draw in/one.png",
        "convert l.csv --format coco -o in/one.png",
        "convert l.csv --model m.onnx --format coco -o m.onnx",
        "adapt l.csv --name x --model m.onnx -o m.onnx",
        "inspect l.csv --model m.onnx -o m.onnx",
        "inspect l.csv --csv l.csv",
        "evaluate l.csv --plot in/one.png",
        "evaluate l.csv --predictions p -o p/one.pts",
    ],
)
def test_no_output_replaces_what_the_command_reads(command, capsys):
    shutil.copy(WEIGHTS / "fast.onnx", "m.onnx")
    Path("link").symlink_to("in")
    assert run("predict in -q -o l.csv") == run("convert l.csv -o p") == 0
    before = contents()
    assert run(f"{command} --overwrite") == 2
    assert "is an input" in capsys.readouterr().err and contents() == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("predict in -o o.csv", "o.csv"),
        ("predict in -o o.json", "o.json"),
        ("predict in --format pts -o o", "o/one.pts"),
        ("predict clip.avi --draw o.avi", "o.avi"),
        ("predict clip.avi --draw o.mp4", "o.mp4"),
        ("convert l.csv -o o.csv", "o.csv"),
    ],
)
def test_a_full_disk_names_the_file_and_keeps_the_old_one(command, name):
    assert run("predict in -q -o l.csv") == 0
    with VideoWriter("clip.avi", 25) as film:
        film.write(PORTRAIT)
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("old")
    options = dict(stdout=subprocess.DEVNULL, env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"})
    process = start(
        f"{command} --overwrite",
        **options,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
    )
    message = process.communicate()[1]
    assert process.returncode in (1, 2) and f"File too large: '{name}'" in message
    assert "Traceback" not in message and Path(name).read_text() == "old"


def test_predict_walks_as_the_readers_do_and_goes_on_past_what_it_cannot_hold(monkeypatch, capsys):
    write_image("elsewhere/linked.png", PORTRAIT)
    write_image("in/huge.png", PORTRAIT[:77])
    for name, target in dict(away="../elsewhere", back=".", up="..", loop="loop").items():
        Path("in", name).symlink_to(target)
    Path("in/loop.jpg").symlink_to("loop.jpg")
    os.mkfifo("in/pipe.jpg")

    def convert(image, reopen):
        if image.height == 77:
            raise MemoryError
        return np.asarray(image)[..., ::-1].copy()

    monkeypatch.setattr("mmdvln.media.images._from_pillow", convert)
    assert run("predict in -q --draw drawn") == 1
    out, err = capsys.readouterr()
    files = [json.loads(line)["file"] for line in out.splitlines()]
    assert files == ["in/one.png", "in/away/linked.png", "in/sub/two.png"]
    assert "huge.png: the image is too large" in err and "loop.jpg" in err


def test_overwriting_takes_a_longer_runs_frames_away():
    with VideoWriter("clip.avi", 25) as film:
        for _ in range(4):
            film.write(PORTRAIT)
    assert run("predict clip.avi -q --format pts -o out") == 0
    assert run("predict clip.avi -q --format pts -o out --max-frames 2") == 1
    assert run("predict clip.avi -q --format pts -o out --max-frames 2 --overwrite") == 0
    assert sorted(p.name for p in Path("out").glob("*.pts")) == [
        "clip.000000.pts",
        "clip.000001.pts",
    ]
