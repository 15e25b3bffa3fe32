"""The shipped `open`, on real photographs."""

import json

import cv2
import numpy as np
import pytest
from matplotlib.cbook import get_sample_data

from benchmarks import clips
from benchmarks.confidence import measure
from benchmarks.samples import load
from mmdvln import Landmarker, Tracker
from mmdvln.cli import main
from mmdvln.geometry import transform
from mmdvln.media import read_image, write_image
from mmdvln.runtime.model import WEIGHTS


@pytest.fixture(scope="module")
def find():
    return Landmarker("open")


@pytest.fixture(scope="module")
def portrait():
    return read_image(get_sample_data("grace_hopper.jpg", asfileobj=False))


def test_it_is_small_and_names_its_sources(find):
    assert (WEIGHTS / "open.onnx").stat().st_size < 4e6
    assert all(word in find.info.licence for word in ("FairFace", "Open Images", "model-labelled"))
    assert find.markups[0] == "ibug68"


def test_the_photos_border_says_nothing(find, portrait):
    (whole,) = find(portrait, markup="mesh478")
    x0, y0, x1, y1 = whole.box.round().astype(int)
    for margins in ((5, 5, 5, 5), (60, 5, 5, 60), (5, 60, 60, 5)):
        left, top, right, bottom = np.array([x0, y0, x1, y1]) + np.multiply(margins, (-1, -1, 1, 1))
        box = whole.box - (left, top, left, top)
        (cut,) = find(portrait[top:bottom, left:right], [box], "mesh478", refine=True)
        assert np.hypot(*(cut.points + (left, top) - whole.points).T).mean() < 0.012 * (x1 - x0)


def test_a_tracked_mesh_follows_the_head(find, portrait):
    track, (still,) = Tracker(find, "mesh478"), find(portrait, markup="mesh478")
    for frame in range(20):
        matrix = cv2.getRotationMatrix2D((264, 220), frame, 1) + [[0, 0, 3 * frame], [0, 0, 0]]
        (face,) = track(cv2.warpAffine(portrait, matrix, (560, 560)))
        assert face.id == 0 and abs(face.points - transform(still.points, matrix)).mean() < 2.5
        assert abs(face.depth - still.depth).mean() < 4


def test_eyes_behind_dark_lenses_are_neither_open_nor_closed(find, portrait):
    (bare,), image = find(portrait), portrait.copy()
    for name in ("left_eye", "right_eye"):
        centre = bare.part(name).mean(axis=0).round().astype(int).tolist()
        cv2.ellipse(image, centre, (34, 26), 0, 0, 360, (25, 20, 20), -1)
    (face,) = find(image)
    assert bare.eyes_closed is False and bare.gaze
    assert face.eye_opening is face.eyes_closed is face.gaze is None
    assert face.scores[36:48].max() < 0.5 < face.scores[48:].min()


def test_its_scores_hold_against_peoples_labels(find, real_data):
    points = measure(find, load(real_data / "300w", "train", 80), "ibug68")
    assert abs(points.score.mean() - (points.error <= find.info.score_distance).mean()) < 0.08


@pytest.mark.parametrize("pair", [1, 4, 7, 16])
def test_a_face_keeps_its_id_at_the_frames_edge_and_behind_another(find, real_data, pair):
    behind, front = map(clips.stage, load(real_data / "300w", "val", 20)[pair : pair + 2])
    track = Tracker(find)
    assert {face.id for frame, _ in clips.crossing(behind, front) for face in track(frame)} == {
        0,
        1,
    }


def test_what_is_fine_tuned_from_it_owes_nothing_to_the_research_weights(
    own_faces, portrait, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write_image("photo.jpg", portrait)
    for command in (
        f"init {own_faces} --model open --name mine",
        "train mine.py --cfg-options train_cfg.max_iters=100 train_dataloader.batch_size=16",
        "export mine.py --out mine.onnx",
        "predict photo.jpg --model mine.onnx -o faces.jsonl",
    ):
        assert main(command.split()) == 0
    config = (tmp_path / "work_dirs/mine/mine.py").read_text()
    assert "mmdvln://open" in config and "mmdvln://fast" not in config
    assert "Research" not in Landmarker("mine.onnx").info.licence
    (face,) = json.loads((tmp_path / "faces.jsonl").read_text())["faces"]
    assert face["markup"] == "mine" and face["facing"] == "front"
