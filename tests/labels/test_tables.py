"""Every column of someone's table is accounted for, and what could be two things is refused."""

import logging

import numpy as np
import pytest

from mmdvln.labels import DataError, read_faces, tables
from mmdvln.labels.cells import read_rows
from tests.labels.labels import write

FIVE = [[76.25, 101.5], [160, 89], [108, 128.5], [94.5, 168], [157, 161.75]]
CELLS = ",".join(map(str, np.ravel(FIVE)))
NAMED = ",".join(f"{n}_x,{n}_y" for n in ("eye_r", "eye_l", "nose", "mouth_r", "mouth_l"))
NUMBERED = ",".join(f"x_{i},y_{i}" for i in range(5))
DOWN = ["p12", "p11", "p10", "p9", "p8"]
BOX = (20, 30, 200, 210)


def read(tmp_path, text, **options):
    write(tmp_path, {"a.jpg": "", "b.jpg": "", "t.csv": text})
    return read_faces(tmp_path / "t.csv", "all", **options)


def by_point(image, names=range(5), points=FIVE):
    return "".join(f"{image},{n},{x},{y}\n" for n, (x, y) in zip(names, points, strict=True))


@pytest.mark.parametrize(
    ("text", "box"),
    [
        (f"file,x1,y1,x2,y2,{NAMED}\na.jpg,20,30,200,210,{CELLS}", BOX),
        (f"file,{NUMBERED},x1,y1,x2,y2\na.jpg,{CELLS},20,30,200,210", BOX),
        (f"file,x_1,y_1,width,height,{NAMED}\na.jpg,20,30,180,180,{CELLS}", BOX),
        (f"file,x,y,w,h,{NUMBERED}\na.jpg,20,30,180,180,{CELLS}", BOX),
        (f"file,xmin,ymin,xmax,ymax,{NAMED}\na.jpg,20,30,200,210,{CELLS}", BOX),
        (f"file,x,y,x.1,y.1,x.2,y.2,x.3,y.3,x.4,y.4\na.jpg,{CELLS}", None),
        (f"file,{NUMBERED}\na.jpg,{CELLS}\nTotal,{CELLS}", None),
        (f"file{',X,Y' * 5}\na.jpg,{CELLS}", None),
        (f",file,y,gaze_x,gaze_y,{NUMBERED}\n0,a.jpg,1,0.1,0.2,{CELLS}", None),
        (f"file,label,x,y\n{by_point('a.jpg')}", None),
        (f"file,name,x,y\n{by_point('a.jpg', 'edcba')}", None),
        (
            f"file,landmark,x,y\n{by_point('a.jpg', DOWN, FIVE[::-1])}",
            None,
        ),
    ],
    ids=range(12),
)
def test_five_points_and_nothing_else(tmp_path, text, box):
    (face,) = read(tmp_path, text)
    assert (face.points.tolist(), face.box) == (FIVE, box)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"file,{NUMBERED},pupil_x,pupil_y\na.jpg,{CELLS},1,2", "'pupil_x' is headed unlike"),
        (f"file,x,y,{NUMBERED}\na.jpg,1,2,{CELLS}", "'x' is headed unlike"),
        (f"file,{NUMBERED},x_5\na.jpg,{CELLS},3", "'x_5' has no x or y"),
        (f"a,b,{NUMBERED}\na.jpg,b.jpg,{CELLS}", "a, b each name images"),
        ("file,x,y\na.jpg,1,5\na.jpg,3,4", "several rows for an image"),
        (f"file,label,x,y\n{by_point('a.jpg', ['face'] * 5)}", "several rows for an image"),
        (f"a.jpg,40,50,200,210,{CELLS}", "column 2, .* seem to be a box"),
        (f"a.jpg,{CELLS},40,50,160,160", "column 12, .* seem to be a box"),
        (f"file,split,{NUMBERED}\na.jpg,holdout,{CELLS}", "line 2: its split is 'holdout'"),
        ("file,x0,y0,v0,x1,y1,v1\na.jpg,1,2,7,3,4,1", "visibility is 7"),
        ("file,x0,y0,x1,y1\na.jpg,0.3,0.4,0.6,0.35", "fractions of the image, not pixels"),
    ],
    ids=range(11),
)
def test_what_could_be_two_things_is_refused(tmp_path, text, cause):
    with pytest.raises(DataError, match=f"t.csv.*{cause}"):
        read(tmp_path, text)


def test_it_says_what_it_took_for_what(tmp_path, caplog):
    with caplog.at_level(logging.INFO, "mmdvln"):
        read(tmp_path, f"image,age,x1,y1,x2,y2,{NAMED}\na.jpg,31,20,30,200,210,{CELLS}")
    assert "took image for the image; eye_r_x, " in caplog.text
    assert "x1, y1, x2, y2 for the box. Not used: age" in caplog.text


@pytest.mark.parametrize("header", [f"name,{NUMBERED}\n", ""])
def test_zero_zero_has_no_position_and_one_zero_has(tmp_path, header):
    (face,) = read(tmp_path, f"{header}a.jpg,0,0,0.0,7,108,128.5,94.5,168,157,161.75")
    np.testing.assert_array_equal(face.points, [[np.nan] * 2, [0, 7], *FIVE[2:]])


def test_a_row_that_is_absent_is_a_point_without_a_position(tmp_path):
    rows = by_point("a.jpg", [0, 1, 3, 4], FIVE[:2] + FIVE[3:]) + by_point("b.jpg")
    first, second = read(tmp_path, f"file,point,x,y\n{rows}")
    np.testing.assert_array_equal(first.points, [*FIVE[:2], [np.nan] * 2, *FIVE[3:]])
    assert second.points.tolist() == FIVE


def test_an_index_that_runs_on_gives_only_the_order(tmp_path):
    rows = by_point("a.jpg") + by_point("b.jpg", range(5, 10))
    assert [f.points.tolist() for f in read(tmp_path, f"file,index,x,y\n{rows}")] == [FIVE] * 2


def test_a_split_under_another_heading_is_not_trained_on(tmp_path):
    faces = read(tmp_path, f"file,set,{NUMBERED}\na.jpg,Train,{CELLS}\nb.jpg,Test,{CELLS}")
    assert [face.split for face in faces] == ["train", "test"]


def test_a_large_table_is_parsed_once_for_all_splits_and_again_if_it_changes(tmp_path, monkeypatch):
    files = {f"{i}.jpg": "" for i in range(200)}
    text = f"file,{NUMBERED},note\n" + "".join(f"{name},{CELLS},{'n' * 6000}\n" for name in files)
    passes = []
    monkeypatch.setattr(tables, "read_rows", lambda *args: passes.append(1) or read_rows(*args))
    path = write(tmp_path, {**files, "t.csv": text}) / "t.csv"
    train = read_faces(path, "train")
    train[0].points[:] = 0
    first = len(passes)
    assert len(train) + len(read_faces(path, "val")) == 200
    assert len(passes) - first == 4  # Only its start is looked at again, with each delimiter.
    assert {face.points[0, 0] for face in read_faces(path, "all")} == {76.25}
    path.write_text(text.replace("76.25", "77.25"))
    assert read_faces(path, "all")[0].points[0, 0] == 77.25
