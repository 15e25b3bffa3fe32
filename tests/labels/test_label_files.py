"""CSV, dlib's XML and CVAT's, as other people's tools save them."""

import os
import tracemalloc

import numpy as np
import pytest

from mmdvln.labels import DataError, read_faces
from tests.labels.labels import names, write

XY = [[10.5, 20.25], [1030, 40]]
IMAGES = {"img/a b.jpg": "", "img/лицо.JPG": ""}
DLIB = """<?xml version='1.0' encoding='ISO-8859-1'?>
<?xml-stylesheet type='text/xsl' href='image_metadata_stylesheet.xsl'?>
<dataset><images><image file='{}'><box top='1' left='2' width='30' height='40'>{}</box>
<box top='0' left='0' width='5' height='5' ignore='1'/></image></images></dataset>"""
CVAT = "<annotations><version>1.1</version>{}<image name='a b.jpg'>{}</image></annotations>"


def read(tmp_path, name, text, **options):
    return read_faces(write(tmp_path, {**IMAGES, name: text}), "all", **options)


def parts(*points):
    return "".join(f"<part name='{name}' x='{x}' y='{y}'/>" for name, x, y in points)


@pytest.mark.parametrize(
    "text",
    [
        "file,x_0,y_0,x_1,y_1\nimg/a b.jpg,10.5,20.25,1030,40\n",
        "\ufeff\r\nFILE , X0,Y0,X1,Y1\r\n\r\nimg\\A B.jpg, 1.05e1, 20.25, 1.03E+03, 40\r\n,,,,",
        "Labels, June;;;;\n\nfile;x1;y1;x2;y2\nimg/a b.jpg;10,5;20,25;1.030,0;40\n",
        "sep=;\nfile;x1;y1;x2;y2\nimg/a b.jpg;10,5;20,25;1030;40\nTotal: 1\n",
        "x0\tx1\ty0\ty1\tage\timage\n10.5\t1030\t20.25\t40\t31\timg/a b.jpg\n",
        'file,x10,y10,x9,y9\n"img/a b.jpg","1,030.0",40,10.5,20.25\n',
        'file,x0,y0,x1,y1\nimg/a b.jpg,"10,5","20,25",1030,40\n',
        "id,name,bbox_x,bbox_y,noseX,noseY,chin_x,chin_y\n7,img/a b,1,2,10.5,20.25,1030,40\n",
        "image,x,y,w,part_0_x,part_0_y,part_1_x,part_1_y\nimg/a b.jpg,1,2,3,10.5,20.25,1030,40",
        "img/a b.jpg,10.5,20.25,1030,40,\n",
        ",0,1,2,3\nimg/a b.jpg,10.5,20.25,1030,40\n",
        "file,point,x,y\nimg/a b.jpg,1,1030,40\nimg/a b.jpg,0,10.5,20.25\n",
        "file,x0,y0,x1,y1\nC:\\Users\\me\\img\\a b.jpg,10.5,20.25,1030,40\nfile,x0,y0,x1,y1\n",
    ],
    ids=range(13),
)
def test_a_table_gives_the_same_face_however_it_is_saved(tmp_path, text):
    (face,) = read(tmp_path, "Labels.CSV", text)
    assert face.points.tolist() == XY
    assert face.image == tmp_path / "img/a b.jpg"


@pytest.mark.parametrize(
    ("cells", "points", "visible"),
    [
        ("1,2,1,3,4,0", [[1, 2], [3, 4]], [True, False]),
        ("1,2,2,3,4,1", [[1, 2], [3, 4]], [True, False]),
        ("1,2,2,3,4,0", [[1, 2], [np.nan] * 2], [True, False]),
        ("1,2,TRUE,,,", [[1, 2], [np.nan] * 2], [True, False]),
        ("-1,-1,,3,4,", [[np.nan] * 2, [3, 4]], [False, True]),
    ],
)
def test_a_table_says_which_points_are_covered_or_missing(tmp_path, cells, points, visible):
    (face,) = read(tmp_path, "a.csv", f"file,x0,y0,v0,x1,y1,v1\nimg/a b.jpg,{cells}\n")
    np.testing.assert_array_equal(face.points, points)
    assert face.visible.tolist() == visible


def test_one_message_lists_every_broken_row(tmp_path):
    rows = ["img/лицо.jpg,1,2,3,4", "gone.jpg,1,2,3,4", "img/a b.jpg,1,2,3", "img/a b.jpg,1,x,3,4"]
    rows += ["img/a b.jpg,1,2,3,4,5,6", "img/a b.jpg,1,,3,4", "img/a b.jpg,1,2,3,1e99"]
    with pytest.raises(DataError) as raised:
        read(tmp_path, "a.csv", "\n".join(["file,x0,y0,x1,y1", *rows]))
    causes = ["is missing", "has 4 cells", "'x' is not a", "has 7 cells", "only one", "beyond"]
    for line, number, cause in zip(
        str(raised.value).split("\n")[1:], range(3, 9), causes, strict=True
    ):
        assert f"a.csv, line {number}: " in line and cause in line


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", 'file,x0,y0,x1,y1\nimg/a b.jpg,"1,234",2,3,4', "1,234 may have a decimal comma"),
        ("a.csv", "file,a,b,c,d\nimg/a b.jpg,1,2,3,4", "no header names the points"),
        ("a.csv", "file,x0,y0,x_0,y_0\nimg/a b.jpg,1,2,3,4", "two columns"),
        ("a.csv", "file,x0,y0,format_version\nimg/a b.jpg,1,2,2", "newer mmdvln"),
        ("a.csv", "file,x0,y0,x1,y1\né.jpg,1,2,3,4".encode("cp1252"), "save it as UTF-8"),
        ("a.xml", "<dataset><images>", "cut short"),
        ("a.xml", "<svg/>", "neither"),
        ("a.xml", "<dataset mmdvln_format='3'/>", "newer mmdvln"),
        ("a.xml", "<!DOCTYPE d [<!ENTITY e SYSTEM 'a.txt'>]><dataset>&e;</dataset>", "entities"),
        ("a.xml", "<annotations><track/></annotations>", "CVAT for images"),
    ],
    ids=range(10),
)
def test_a_file_that_cannot_be_read_is_named(tmp_path, name, text, cause):
    with pytest.raises(DataError, match=f"{name}.*{cause}"):
        read_faces(write(tmp_path, {**IMAGES, name: text}) / name, "all")


def test_dlibs_parts_go_by_number_and_its_names_are_utf8(tmp_path):
    text = DLIB.format("img\\лицо.jpg", parts(("10", 5, 6), ("9", 3, 4), ("08", 1, 2)))
    (face,) = read(tmp_path, "a.XML", f"\ufeff\n{text}")
    assert face.points.tolist() == [[1, 2], [3, 4], [5, 6]]
    assert (face.image.name, face.box) == ("лицо.JPG", (2, 1, 31, 40))


def test_a_dlib_point_that_was_edited_drops_its_fraction(tmp_path):
    edited = (
        "<part name='0' x='1' y='2' exact='1.25 2'/><part name='1' x='9' y='4' exact='3.25 4'/>"
    )
    (face,) = read(tmp_path, "a.xml", DLIB.format("img/a b.jpg", edited))
    assert face.points.tolist() == [[1.25, 2], [9, 4]]


def test_a_short_dlib_face_is_a_wrong_count_and_a_gap_is_not(tmp_path):
    full = [(0, 1, 2), (1, 3, 4), (2, 5, 6)]
    boxes = "</box><box top='1' left='2' width='3' height='4'>".join(
        parts(*some) for some in (full, full[::2], full[:2])
    )
    problems = []
    faces = read(tmp_path, "a.xml", DLIB.format("img/a b.jpg", boxes), problems=problems)
    assert [face.visible.tolist() for face in faces] == [[True] * 3, [True, False, True]]
    assert len(problems) == 1 and "box 3: 2 points, where custom3 has 3" in problems[0]


@pytest.mark.parametrize(
    ("meta", "shapes"),
    [
        ("", "<points label='face' points='10.5,20.25;1030,40'/>"),
        (
            "",
            "<skeleton label='f'><points label='10' points='1030,40'/>"
            "<points label='9' points='10.5,20.25'/></skeleton>",
        ),
        (
            "<meta><job><labels><label><name>nose</name></label></labels></job></meta>",
            "<points label='chin' points='1030,40'/><points label='nose' points='10.5,20.25'/>",
        ),
    ],
    ids=["list", "skeleton", "named"],
)
def test_cvats_three_ways_to_hold_a_face(tmp_path, meta, shapes):
    write(tmp_path, {"images/a b.jpg": "", "annotations.xml": CVAT.format(meta, shapes)})
    (face,) = read_faces(tmp_path, "all")
    assert face.points.tolist() == XY


def test_a_folder_may_have_a_file_for_each_split(tmp_path):
    table = "file,x0,y0,x1,y1\nimg/{},1,2,3,4\n".format
    write(tmp_path, {**IMAGES, "train.csv": table("a b.jpg"), "faces_test.csv": table("лицо.JPG")})
    write(tmp_path, {"ages.csv": "file,age\nimg/a b.jpg,31\n"})
    assert names(read_faces(tmp_path, "train", val_fraction=0)) == ["a b.jpg"]
    assert names(read_faces(tmp_path, "test")) == ["лицо.JPG"]
    write(tmp_path, {"more.csv": table("a b.jpg")})
    with pytest.raises(DataError, match="Found: faces_test.csv, more.csv, train.csv"):
        read_faces(tmp_path)


def test_mixed_markups_are_listed(tmp_path):
    rows = "".join(f"img/a b.jpg,1,2,3,4,{name}\n" for name in ("a", "b", "a"))
    with pytest.raises(DataError, match="line 3: in b, where most faces are in a"):
        read(tmp_path, "a.csv", f"file,x0,y0,x1,y1,markup\n{rows}")


@pytest.mark.parametrize(
    ("name", "start"),
    [("a.csv", "file,x0,y0,x1,y1\n"), ("a.csv", ""), ("a.json", "{"), ("a.xml", "<dataset>")],
)
def test_a_file_over_the_limit_is_refused_unread(tmp_path, name, start):
    os.truncate(write(tmp_path, {name: start}) / name, (2 << 30) + 1)  # It takes no room.
    tracemalloc.start()
    try:
        with pytest.raises(DataError, match=f"{name}: the file is over the limit of 2048 MB"):
            read_faces(tmp_path / name, "all")
        with pytest.raises(DataError, match=name):
            read_faces(tmp_path, "all")
        assert tracemalloc.get_traced_memory()[1] < 50 << 20
    finally:
        tracemalloc.stop()


def test_an_endless_line_is_refused(tmp_path):
    write(tmp_path, {"a.csv": "file,x0,y0,x1,y1\n" + "a.jpg,1,2,3,4\n" * 40})
    os.truncate(tmp_path / "a.csv", 20 << 20)
    with pytest.raises(DataError, match="a.csv: a line is over the limit"):
        read_faces(tmp_path / "a.csv", "all")
