"""RetinaFace, AFLW2000-3D, 300W-LP and FaceSynthetics, as their makers describe them."""

import io
import sys

import numpy as np
import pytest
from scipy.io import savemat

from mmdvln.labels import DataError, detect_layout, read_faces
from tests.labels.labels import names, points, rows, write

XY = points(68)


def mat(**variables):
    file = io.BytesIO()
    savemat(file, variables, do_compression=True)
    return file.getvalue()


@pytest.mark.parametrize(
    ("heading", "box", "folder"),
    [("", "30 10 60 75", "train/images"), (" 200 100", "30 10 90 85", "WIDER_train/images")],
    ids=["retinaface", "scrfd"],
)
def test_retinaface(tmp_path, heading, box, folder):
    five = "40 30 0.0 80 30 1.0 60 50 2.0 -1 -1 -1 75 70 0.0 0.9"
    text = f"# 0--Fair/a b.jpg{heading}\r\n1 2 3 4{' -1.0' * 15} 0.2\r\n\r\n{box} {five}\r\n"
    files = {"train/label.txt": text, "val/label.txt": "# 0--Fair/c.jpg\n1 2 3 4\n"}
    write(tmp_path, {**files, f"{folder}/0--Fair/a b.jpg": ""})
    for path in ("", "train", "train/label.txt"):
        (face,) = read_faces(tmp_path / path, "all")
        np.testing.assert_array_equal(face.points[2:], [[60, 50], [np.nan] * 2, [75, 70]])
        assert face.visible.tolist() == [True, False, False, False, True]
        assert (face.box, face.markup.name) == ((30, 10, 90, 85), "mtfl5")
    with pytest.raises(DataError, match="label.txt, line 5: should be a box"):
        read_faces(write(tmp_path, {"train/label.txt": text + "1 2 3 4 5 6"}), "all")


def test_aflw2000(tmp_path, monkeypatch):
    content = mat(pt3d_68=np.r_[XY.T + 1, np.zeros((1, 68))], pt2d=np.ones((2, 21)))
    files = {"image00002.mat": content, "image00002.jpg": "", "Code/Model.mat": mat(w=[1])}
    write(tmp_path / "AFLW2000", files)
    (face,) = read_faces(tmp_path, "test")
    assert (face.points.tolist(), face.group) == (XY.tolist(), "aflw/image00002")
    assert (detect_layout(tmp_path), face.markup.name) == ("aflw2000", "aflw3d68")
    for broken, cause in ((content[:200], "not a whole MATLAB"), (mat(a=[1]), "it has no pt3d_68")):
        with pytest.raises(DataError, match=f"image00002.mat: {cause}"):
            read_faces(write(tmp_path / "AFLW2000", {"image00002.mat": broken}), "test")
    monkeypatch.setitem(sys.modules, "scipy", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[data\]"'):
        read_faces(tmp_path, "test")


def test_300w_lp_takes_the_turned_points_and_keeps_a_photo_together(tmp_path):
    stems = ["AFW_134212_1_0", "AFW_134212_1_7"]
    for stem in stems:
        for folder in ("AFW", "AFW_Flip"):
            write(tmp_path / folder, {f"{stem}.mat": mat(pt2d=XY.T + 1), f"{stem}.jpg": ""})
    with pytest.raises(DataError, match="1_7.mat: its pt2d are those of AFW_134212_1_0.mat"):
        read_faces(tmp_path, "all")
    for shift, stem in enumerate(stems):
        content = mat(pts_2d=XY + 1 + shift, pts_3d=XY * 2)
        write(tmp_path, {f"landmarks/AFW/{stem}_pts.mat": content})
    for path in ("", "AFW"):
        faces = read_faces(tmp_path / path, "all")
        assert names(faces) == [f"{stem}.jpg" for stem in stems]
        np.testing.assert_array_equal([face.points for face in faces], [XY, XY + 1])
        assert {(face.group, face.markup.name) for face in faces} == {("flickr/134212", "lp68")}


def test_facesynthetics(tmp_path):
    files = {"000000_ldmks.txt": rows(points(70)), "000000.png": "", "000000_seg.png": ""}
    (face,) = read_faces(write(tmp_path, files), "all")
    assert (face.image.name, face.points.tolist()) == ("000000.png", points(70).tolist())
    assert face.markup.flip[36] == 45 and face.markup.flip[68:] == (69, 68)
    with pytest.raises(DataError, match="68 points, where synthetics70 has 70"):
        read_faces(write(tmp_path, {"000000_ldmks.txt": rows(XY)}), "all")
