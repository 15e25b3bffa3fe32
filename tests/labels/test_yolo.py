"""YOLO-pose, as Ultralytics, Roboflow and CVAT lay it out, and as we write it."""

import cv2
import numpy as np
import pytest
import yaml

from mmdvln.labels import DataError, read_faces, write_faces
from tests.labels.labels import write
from tests.labels.test_saving import face

IMAGE = cv2.imencode(".png", np.zeros((100, 200), np.uint8))[1].tobytes()
ROW = "0 0.3 0.45 0.3 0.6 0.2 0.3 2 0.4 0.3 1 0 0 0\n"
XY = [[40, 30], [80, 30], [np.nan, np.nan]]
ABOUT = "kpt_shape: [3, 3]\nnames: [face]\n"


def dataset(folder="{kind}/{split}", row=ROW, splits=("train", "val")):
    return {
        f"{folder.format(kind=kind, split=split)}/{split}_a{suffix}": content
        for split in splits
        for kind, suffix, content in (("images", ".png", IMAGE), ("labels", ".txt", row))
    }


SETS = {
    "ultralytics": {
        **dataset(),
        "my.yaml": f"path: x\ntrain: images/train\nval: images/val\n{ABOUT}",
    },
    "roboflow": {
        **dataset("{split}/{kind}", splits=("train", "valid")),
        "data.yaml": f"train: ../train/images\nval: ../valid/images\ntest: ../test/images\n{ABOUT}",
        "README.roboflow.txt": "Exported",
    },
    "cvat": {
        **dataset(),
        "data.yaml": f"path: .\ntrain: train.txt\nval: [val.txt]\n{ABOUT}",
        "train.txt": "data/images/train/train_a.png\n",
        "val.txt": "./images/val/val_a.png\r\n./images/val/empty.png\r\n",
    },
    "moved": {**dataset(), "data.yaml": f"train: /c/images/train\nval: C:\\images\\val\n{ABOUT}"},
    "no yaml": {**dataset(row=f"\ufeff\r\n{ROW}"), "labels/classes.txt": "face\n"},
    "beside": dataset("{split}"),
    "hands": {
        **dataset(row="0 .5 .5 .1 .1" + " .5 .5 2" * 3 + f"\n1{ROW[1:]}"),
        "data.yaml": "kpt_shape: [3, 3]\nnames: {0: hand, 1: face}\n",
    },
}


@pytest.mark.parametrize("name", SETS)
def test_every_layout_gives_the_same_faces(tmp_path, name):
    faces = read_faces(write(tmp_path, SETS[name]), "all")
    assert [one.split for one in faces] == ["train", "val"]
    for one in faces:
        np.testing.assert_allclose(one.points, XY)
        np.testing.assert_allclose(one.box, (30, 15, 90, 75))
        assert one.visible.tolist() == [True, False, False] and one.image.is_file()


def test_points_without_flags_and_their_mirror_pairs(tmp_path):
    files = dataset(row="0 0.3 0.45 0.3 0.6 0.2 0.3 0.4 0.3 -1 -1\n", splits=["val"])
    with pytest.raises(DataError, match="Add a data.yaml with kpt_shape"):
        read_faces(write(tmp_path, files), "all")
    write(tmp_path, {"data.yaml": "val: images/val\nkpt_shape: [3, 2]\nflip_idx: [1, 0, 2]"})
    for path in ("", "data.yaml", "labels/val"):
        (one,) = read_faces(tmp_path / path, "all")
        np.testing.assert_allclose(one.points, XY)
        assert (one.visible.tolist(), one.markup.flip) == ([True, True, False], (1, 0, 2))


@pytest.mark.parametrize(
    ("about", "row", "cause"),
    [
        ("kpt_shape: [3, 3", ROW, "data.yaml: while parsing"),
        ("kpt_shape: 3", ROW, "data.yaml: it needs a kpt_shape"),
        (f"{ABOUT}flip_idx: [1, 2, 0]", ROW, "data.yaml: .*its own inverse"),
        (f"{ABOUT}mmdvln: {{format_version: 2}}", ROW, "newer mmdvln"),
        ("kpt_shape: [3, 3]\nnames: [a, b]", f"{ROW}1{ROW[1:]}", "which are the faces"),
        (ABOUT, ROW.replace(" 0 0 0", ""), "a.txt, line 1: it has 6 values"),
        (ABOUT, ROW.replace("0.2 0.3", "40 30"), "a.txt, line 1: .*not pixels"),
        (ABOUT, f"{ROW}face 1 2", "a.txt: line 2 should be"),
    ],
    ids=range(8),
)
def test_a_bad_set_is_named(tmp_path, about, row, cause):
    with pytest.raises(DataError, match=cause):
        read_faces(write(tmp_path, {**dataset(row=row), "data.yaml": about}), "all")


def test_what_we_write_is_what_ultralytics_takes(tmp_path):
    cut = face(tmp_path, points=[(-9, 2), (3, 4), (6, 2)], visible=np.array([True, True, False]))
    out = tmp_path / "out"
    assert "outside the image" in " ".join(write_faces([cut], out, "yolo"))
    about = yaml.safe_load((out / "data.yaml").read_text())
    assert (about["train"], about["val"]) == ("images/train",) * 2
    assert (about["kpt_shape"], about["flip_idx"]) == ([3, 3], [2, 1, 0])
    assert (out / "images/train/a.png").read_bytes() == cut.image.read_bytes()
    row = [0, 0.25, 0.375, 0.5, 0.25, 0, 0, 0, 0.25, 0.5, 2, 0.5, 0.25, 1]
    assert np.loadtxt(out / "labels/train/a.txt").tolist() == row
    with pytest.raises(FileExistsError, match="would hold two sets"):
        write_faces([face(tmp_path, "b.png")], out, "yolo", overwrite=True)
