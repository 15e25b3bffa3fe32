"""No run of ``predict`` loses another's results, and a stopped one can go on."""

import json
import shutil
from pathlib import Path

import cv2
import pytest

from mmdvln.cli import main
from mmdvln.cli.journal import Journal
from mmdvln.cli.predict_job import Job
from mmdvln.cli.results import Result
from mmdvln.labels import read_faces
from mmdvln.labels.registry import writable
from mmdvln.media import VideoWriter, read_image, write_image
from tests.labels.test_saving import OUT
from tests.runtime import dots

ONE = dots.scene((60, 50, 50), width=128, height=96)
TWO = dots.scene((30, 50, 40), (92, 50, 50), width=128, height=96)


@pytest.fixture
def predict(dot_model, discs, tmp_path, monkeypatch, capsys):
    """Runs the command, with Ctrl-C at the photo ``stop``. Keeps what it ``read`` and ``said``."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cv2, "setNumThreads", lambda count: None)
    for name, image in dict(a=TWO, b=0 * ONE, d=ONE).items():
        write_image(f"in/{name}.png", image)

    def run(arguments, stop=None):
        def read(path):
            if path.stem == stop:
                raise KeyboardInterrupt
            run.read.append(path.stem)
            return read_image(path)

        run.read = []
        monkeypatch.setattr("mmdvln.cli.predict_image.read_image", read)
        status = main(["predict", "--model", str(dot_model), *arguments.split()])
        run.said = capsys.readouterr().err
        return status

    return run


def contents(folder="out"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def write_clip(path="in/c.avi", frames=4):
    with VideoWriter(path, 25) as film:
        for _ in range(frames):
            film.write(ONE)


def fail_at_frame(patch, number, error):
    def in_frame(job, frame, find=Job._in_frame):
        if frame.number == number:
            raise error
        return find(job, frame)

    patch.setattr(Job, "_in_frame", in_frame)


@pytest.mark.parametrize("form", writable())
def test_a_resumed_run_ends_as_an_unbroken_one(predict, form):
    command = f"in --format {form} -o out/{OUT[form]} --draw out/drawn --crops out/crops"
    assert predict(command) == 0
    wanted, summary = contents(), predict.said.splitlines()[-1]
    shutil.rmtree("out")
    assert predict(command, stop="b") == 130 and "--resume" in predict.said
    assert predict(f"{command} --resume", stop="d") == 130 and predict.read == ["b"]
    assert predict(f"{command} --resume") == 0 and predict.read == ["d"]
    assert contents() == wanted and predict.said.splitlines()[-1] == summary


@pytest.mark.parametrize("form", ["coco", "pts"])
def test_a_video_is_begun_again_after_a_kill_that_tore_the_journal(predict, form, monkeypatch):
    write_clip()
    command = f"in --format {form} -o out/{OUT[form]} --draw out/drawn --crops out/crops"
    assert predict(command) == 0
    wanted = contents()
    shutil.rmtree("out")
    with monkeypatch.context() as patch:
        fail_at_frame(patch, 2, KeyboardInterrupt)
        assert predict(command) == 130
    (journal,) = Path("out").rglob("*.journal")
    journal.write_bytes(journal.read_bytes()[:-9])
    Path("out/drawn/.d.png.partial").write_text("torn")
    assert predict(f"{command} --resume") == 0 and predict.read == ["d"]
    assert contents() == wanted


def test_what_has_changed_since_the_stop_is_done_again(predict):
    command = "in -o out/o.jsonl --draw out/drawn --overwrite"
    assert predict(command, stop="d") == 130
    write_image("in/a.png", ONE)
    write_image("in/0.png", ONE)
    Path("out/drawn/b.png").unlink()
    assert predict(f"{command} --resume") == 0 and predict.read == ["0", "a", "b", "d"]
    lines = Path("out/o.jsonl").read_text().splitlines()
    assert [len(json.loads(line)["faces"]) for line in lines] == [1, 1, 0, 1]


def test_resuming_keeps_a_label_that_was_corrected_since(predict):
    assert predict("in --format pts -o out", stop="d") == 130
    shutil.copy("out/a.face1.pts", "out/a.pts")
    assert predict("in --format pts -o out --resume") == 1 and "a.pts: already" in predict.said
    assert Path("out/a.pts").read_bytes() == Path("out/a.face1.pts").read_bytes()
    assert len(read_faces("out", "all")) == 3


def test_resuming_finishes_a_move_that_was_killed(predict):
    assert predict("in --format pts -o out", stop="d") == 130
    Path("out/.moving").mkdir()
    Path("out/model-labelled.txt").rename("out/.moving/model-labelled.txt")
    assert predict("in --format pts -o out --resume") == 0
    assert [face.model_labelled for face in read_faces("out", "all")] == [True] * 3


@pytest.mark.parametrize("output", ["-o out/o.csv", "-o out --format pts"])
def test_a_stopped_runs_results_are_replaced_only_by_others_on_request(predict, output):
    if "pts" in output:  # A stopped run's files wait apart only if they would replace others.
        assert predict(f"in {output}") == 0
    assert predict(f"in {output} --overwrite", stop="d") == 130
    Path("broken.png").write_text("no image")
    before = contents()
    for arguments, status, cause in [
        ("im --overwrite", 1, "no such file"),
        ("broken.png --overwrite", 1, "not an image"),
        ("im", 2, "or --resume to go on"),
        ("in/d.png", 2, "holds the results of a stopped run"),
        ("im --resume", 2, "not among these inputs"),
        ("in/b.png --resume", 2, "a.png, which is not among these inputs"),
        ("in --resume --overwrite --threshold 0.5", 2, "another --threshold (0.6)"),
    ]:
        assert predict(f"{arguments} {output}") == status and cause in predict.said
        assert contents() == before
    assert predict(f"in/d.png {output} --overwrite") == 0
    assert not [path for path in contents() if "partial" in str(path) or "journal" in path.name]


@pytest.mark.parametrize("output", ["-o out/o.jsonl", "-o out --format pts"])
def test_a_part_of_a_video_does_not_replace_the_whole(predict, output, monkeypatch):
    write_clip("顔.avi")
    command = f"顔.avi {output} --draw out/o.avi --crops out --overwrite"
    assert predict(command) == 0
    before = contents()
    fail_at_frame(monkeypatch, 2, ValueError("truncated"))
    assert predict(command) == 1
    assert before.items() <= contents().items()
    if "jsonl" in output:
        assert "kept out/o.jsonl" in predict.said
        assert len(Path("out/o.partial.jsonl").read_text().splitlines()) == 2


def test_a_failed_input_keeps_the_old_file_only_if_that_could_have_its_results(predict):
    assert predict("in -o out/o.csv") == 0
    before = Path("out/o.csv").read_bytes()
    assert predict("in/d.png im/a.png -o out/o.csv --overwrite") == 1
    Path("in/a.png").write_text("torn")
    assert predict("in -o out/o.csv --overwrite") == 1
    assert Path("out/o.csv").read_bytes() == before
    Path("in/a.png").rename("in/never_read.png")
    assert predict("in -o out/o.csv --overwrite") == 1
    assert [face.image.name for face in read_faces("out/o.csv", "all")] == ["d.png"]


def test_overwriting_takes_away_the_crops_of_faces_that_are_gone(predict):
    write_clip()
    write_image("in/a.000001.png", ONE)
    assert predict("in --crops out") == 0
    write_image("in/a.png", ONE)
    write_image("in/d.png", 0 * ONE)
    assert predict("in/a.png in/c.avi in/d.png --crops out --max-frames 1 --overwrite") == 0
    names = sorted(path.name for path in contents())
    assert names == ["a.000001.face0.png", "a.face0.png", "c.avi.000000.face0.jpg"]
    assert predict("in/a.000001.png out/a.000001.face0.png --crops out --overwrite") == 2


@pytest.mark.parametrize("form", ["csv", "jsonl", "coco", "dlib", "cvat", "labelme", "pts"])
def test_results_among_drawn_copies_read_back_against_the_photos(predict, form, monkeypatch):
    monkeypatch.chdir("in")
    out = Path("out", "" if form in ("labelme", "pts") else OUT[form])
    assert predict(f"a.png d.png --draw out --format {form} -o {out}") == 0
    monkeypatch.chdir("..")
    assert {face.image.resolve().parent.name for face in read_faces("in" / out, "all")} == {"in"}


def test_results_apart_from_drawn_copies_name_the_photos_as_given(predict):
    assert predict("in/a.png --draw out -o o.jsonl") == 0
    assert json.loads(Path("o.jsonl").read_text())["file"] == str(Path("in/a.png"))


def test_a_stored_journal_opens(tmp_path):
    copy = shutil.copy(Path(__file__).parents[1] / "stored/v1/stopped.journal", tmp_path)
    journal = Journal(Path(copy), {"format": "jsonl", "markup": "mtfl5"})
    journal.load()
    assert journal.has(Path("/photos/a.png"), "0123456789abcdef")
    assert not journal.has(Path("/photos/b.mp4"), "fedcba9876543210")
    (picture,) = journal.replay(Path("/photos/a.png"))
    assert Result(**picture) == Result([32, 24], [], True)
