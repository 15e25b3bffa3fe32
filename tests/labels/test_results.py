import csv
import io
import json
from pathlib import Path

import pytest

from mmdvln.labels import read_pts
from mmdvln.markups import Markup
from tests.labels.results import Result, write_results

MARKUP = Markup("pair", 2, lines=((0, 1),))
FACE = {
    "id": None,
    "markup": "pair",
    "box": [1.5, 2.0, 11.5, 22.0],
    "detector_score": 0.9,
    "facing": "front",
    "pose": {"yaw": 1.0, "pitch": 2.0, "roll": -3.0},
    "points": [[1.5, 2.0], [11.5, 22.0]],
    "scores": [0.25, 0.75],
}
PHOTO = Result("in/顔, é.jpg", Path("sub/顔.jpg"), 40, 30, [FACE, FACE | {"pose": None}])
EMPTY = Result("empty.jpg", Path("empty.jpg"), 8, 9, [])
FRAME = Result("clip.mp4", Path("clip.mp4"), 40, 30, [FACE | {"id": 4}], 12, 0.4)


def save(form, path, results=(PHOTO, EMPTY, FRAME), **options):
    return write_results(form, path, MARKUP, results, **options)


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def test_jsonl(tmp_path):
    lines = save("jsonl", tmp_path / "new" / "a.jsonl").read_text().splitlines()
    photo, empty, frame = map(json.loads, lines)
    assert (photo["format_version"], photo["file"], photo["faces"][0]) == (1, PHOTO.file, FACE)
    assert (empty["faces"], frame["frame"], frame["time"]) == ([], 12, 0.4)


def test_csv(tmp_path):
    first, second, empty, frame = rows(save("csv", tmp_path / "a.csv"))
    assert (first["file"], first["roll"], first["right"]) == (PHOTO.file, "-3.0", "11.5")
    assert (first["x_1"], first["y_1"], first["score_1"]) == ("11.5", "22.0", "0.75")
    assert (second["face"], second["yaw"], second["x_0"]) == ("1", "", "1.5")
    assert (empty["file"], empty["face"], empty["score_1"]) == ("empty.jpg", "", "")
    assert (frame["frame"], frame["face"]) == ("12", "4")


@pytest.mark.parametrize("name", ["=1+1.jpg", "+a.jpg", "-a.jpg", "@a.jpg", "\ta.jpg", " =a.jpg"])
def test_csv_names_stay_text_and_stay_paths(tmp_path, name):
    (row,) = rows(save("csv", tmp_path / "a.csv", [EMPTY._replace(file=name)]))
    assert row["file"][0] == "." and Path(row["file"]) == Path(name)


def test_csv_keeps_a_name_with_line_breaks_in_one_cell(tmp_path):
    names = ["a\r=1.jpg", "b\n=1.jpg"]
    saved = rows(save("csv", tmp_path / "a.csv", [EMPTY._replace(file=name) for name in names]))
    assert [row["file"] for row in saved] == names


def test_stdout_is_utf8_whatever_the_locale(monkeypatch):
    pipe = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    monkeypatch.setattr("sys.stdout", pipe)
    save("csv", None)
    assert PHOTO.file in pipe.buffer.getvalue().decode()


def test_coco(tmp_path):
    data = json.loads(save("coco", tmp_path / "a.json").read_text())
    assert [image["id"] for image in data["images"]] == [1, 2, 3]
    assert [(a["id"], a["image_id"]) for a in data["annotations"]] == [(1, 1), (2, 1), (3, 3)]
    last = data["annotations"][-1]
    assert last["keypoints"] == [1.5, 2, 2, 11.5, 22, 2]
    assert (last["bbox"], last["score"], last["track_id"]) == ([1.5, 2, 10, 20], 0.5, 4)
    assert data["categories"][0]["skeleton"] == [[1, 2]]


def test_pts_never_replaces_a_label_unasked(tmp_path):
    save("pts", tmp_path)
    names = sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.pts"))
    assert names == ["clip.000012.face4.pts", "sub/顔.face1.pts", "sub/顔.pts"]
    label = tmp_path / "sub/顔.pts"
    label.write_text("mine")
    with pytest.raises(FileExistsError, match="--overwrite"):
        save("pts", tmp_path)
    assert label.read_text() == "mine"
    save("pts", tmp_path, overwrite=True)
    assert read_pts(label).points.tolist() == FACE["points"]


@pytest.mark.parametrize("form", ["jsonl", "coco"])
def test_an_interruption_keeps_the_old_file_and_the_new_results(tmp_path, form):
    def interrupted():
        yield FRAME
        raise KeyboardInterrupt

    path = tmp_path / "a.json"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        save(form, path, interrupted(), overwrite=True)
    assert path.read_text() == "old"
    assert "clip.mp4" in str(json.loads((tmp_path / "a.partial.json").read_text()))
    save(form, path, overwrite=True)
    assert list(tmp_path.glob("a.*")) in ([path], [path, tmp_path / "a.markup.json"])


def test_a_folder_is_not_replaced(tmp_path):
    with pytest.raises(FileExistsError, match="not a regular file"):
        save("csv", tmp_path, overwrite=True)
