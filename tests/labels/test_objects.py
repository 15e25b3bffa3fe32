"""Which of a file's objects are faces, which points are one face's, and their order in a set."""

import json

import numpy as np
import pytest

from mmdvln.labels import DataError, read_faces
from mmdvln.markups import Markup
from tests.labels.labels import write

FACE = {"eye_a": (40, 30), "eye_b": (80, 30), "nose": (60, 55)}
XY = [list(xy) for xy in FACE.values()]
MOVED = [[x + 100, y] for x, y in XY]
NOWHERE = [np.nan, np.nan]
TOOLS = ["labelme", "label_studio", "cvat"]


def marks(names, xy=XY):
    return list(zip(names, xy, strict=True))


def document(tool, drawn):
    """``drawn`` is labels, each with a point or with a rectangle's corners."""
    if tool == "labelme":
        kinds = {2: "point", 4: "rectangle"}
        shapes = [
            dict(label=name, points=np.reshape(at, (-1, 2)).tolist(), shape_type=kinds[len(at)])
            for name, at in drawn
        ]
        return json.dumps(dict(shapes=shapes, imagePath="a.jpg"))
    if tool == "cvat":
        box, point = "<box label='{}' xtl='{}' ytl='{}' xbr='{}' ybr='{}'/>", points_tag
        return cvat(*(box.format(n, *at) if at[2:] else point(n, [at]) for n, at in drawn))
    regions = []
    for index, (name, (x, y, *far)) in enumerate(drawn):
        kind = "rectanglelabels" if far else "keypointlabels"
        value = {"x": x, "y": y, kind: [name]}
        value |= dict(width=far[0] - x, height=far[1] - y) if far else {}
        size = dict(original_width=100, original_height=100)
        regions.append(dict(id=f"r{index}", type=kind, value=value, **size))
    return json.dumps([dict(data=dict(img="a.jpg"), annotations=[dict(result=regions)])])


def cvat(*shapes):
    return f"<annotations><image name='a.jpg'>{''.join(shapes)}</image></annotations>"


def points_tag(name, xy):
    return f"<points label='{name}' points='{';'.join(f'{x},{y}' for x, y in xy)}'/>"


def skeleton(name, xy):
    parts = "".join(points_tag(number, [one]) for number, one in enumerate(xy, 1))
    return f"<skeleton label='{name}'>{parts}</skeleton>"


def coco(*kinds):
    """An object of each kind, which is a name, its points' names and their places."""
    categories = [dict(id=i, name=k[0], keypoints=list(k[1])) for i, k in enumerate(kinds)]
    annotations = [
        dict(image_id=1, category_id=index, keypoints=[v for one in xy for v in (*one, 2)])
        for index, (*_, xy) in enumerate(kinds)
    ]
    images = [dict(id=1, file_name="a.jpg")]
    return json.dumps(dict(images=images, categories=categories, annotations=annotations))


def table(drawn):
    header = ",".join(f"{name}_{axis}" for name, _ in drawn for axis in "xy")
    return f"file,{header}\na.jpg,{','.join(str(v) for _, xy in drawn for v in xy)}\n"


def dlib(*boxes):
    def box(attributes, label, drawn):
        parts = "".join(f"<part name='{name}' x='{x}' y='{y}'/>" for name, (x, y) in drawn)
        return f"<box {attributes}><label>{label}</label>{parts}</box>"

    inner = "".join(box(*one) for one in boxes)
    return f"<dataset><images><image file='a.jpg'>{inner}</image></images></dataset>"


def label_file(form, drawn):
    """A suffix, and the text of one face."""
    if form == "coco":
        return ".json", coco(("face", *zip(*drawn, strict=True)))
    if form in ("csv", "dlib"):
        return (".csv", table(drawn)) if form == "csv" else (".xml", dlib(("", "", drawn)))
    return ".xml" if form == "cvat" else ".json", document(form, drawn)


def read(folder, text, **options):
    name = "a.xml" if text.startswith("<") else "a.json"
    faces = read_faces(write(folder, {"a.jpg": "", name: text}), "all", **options)
    return [face.points.tolist() for face in faces]


LEFT, RIGHT = ("face", (10, 10, 95, 90)), ("face", (105, 10, 195, 90))
HAND = ("hand", RIGHT[1])
SAME, NUMBERS = ["face"] * 3, "012"
DRAWINGS = {
    "rectangles close": [*marks(SAME), LEFT, *marks(SAME, MOVED), RIGHT],
    "rectangles open": [LEFT, *marks(FACE), RIGHT, *marks(FACE, MOVED)],
    "rectangles last": [*marks(SAME), *marks(SAME, MOVED), RIGHT, LEFT],
    "by turns": [LEFT, RIGHT, *sorted(marks(NUMBERS) + marks(NUMBERS, MOVED))],
    "overlapping": [*marks(FACE), ("face", (0, 0, 170, 90)), *marks(FACE, MOVED), RIGHT],
    "other rectangles": [
        *(LEFT, RIGHT, ("person", (0, 0, 200, 100)), ("left_eye", (35, 25, 45, 35))),
        *(*marks(FACE), *marks(FACE, MOVED), ("mole", (300, 300))),
    ],
}


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("drawing", DRAWINGS)
def test_rectangles_tell_faces_apart(tmp_path, tool, drawing):
    assert read(tmp_path, document(tool, DRAWINGS[drawing])) == [XY, MOVED]


@pytest.mark.parametrize("tool", TOOLS)
def test_a_point_in_two_rectangles_is_refused(tmp_path, tool):
    drawn = [("face", (0, 0, 170, 90)), RIGHT, *marks(SAME), *marks(SAME, MOVED)]
    with pytest.raises(DataError, match="two overlapping rectangles"):
        read(tmp_path, document(tool, drawn))


OTHERS = {
    "category": coco(("hand", "123", MOVED), ("Face", "123", XY)),
    "skeleton": cvat(skeleton("hand", MOVED[:2]), skeleton("FaceMarks", XY)),
    "stray by a skeleton": cvat(points_tag("mole", [(1, 2)]), skeleton("f", XY)),
    "stray by a list": cvat(points_tag("lm", [(1, 2)]), points_tag("lm", XY)),
    "list": cvat(points_tag("hand", MOVED), points_tag("face", XY), points_tag("x", [(1, 2)])),
    "list by a hand's skeleton": cvat(skeleton("hand", MOVED), points_tag("face", XY)),
    "ignored": dlib(("ignore='1'", "", marks("789", MOVED)), ("ignore='0'", "", marks(NUMBERS))),
    "labelled box": dlib(("", "hand", marks(NUMBERS, MOVED)), ("", "face", marks(NUMBERS))),
    "rectangle": document("labelme", [LEFT, HAND, *marks(NUMBERS), *marks(NUMBERS, MOVED)]),
    "points' label": document("label_studio", [*marks(["hand"] * 3, MOVED), *marks(SAME)]),
}


@pytest.mark.parametrize("other", OTHERS)
def test_other_objects_are_no_faces(tmp_path, other):
    assert read(tmp_path, OTHERS[other]) == [XY]


def test_categories_with_the_same_named_points_are_all_read(tmp_path):
    assert read(tmp_path, coco(("adult", FACE, XY), ("child", FACE, MOVED))) == [XY, MOVED]


@pytest.mark.parametrize(
    "text",
    [coco(("a", "123", XY), ("b", "123", MOVED)), cvat(skeleton("a", XY), skeleton("b", MOVED))],
    ids=["coco", "cvat"],
)
def test_kinds_that_could_each_be_the_face_are_refused(tmp_path, text):
    with pytest.raises(DataError, match="'a', 'b', and which are the faces is not clear"):
        read(tmp_path, text)


def test_a_point_that_one_face_of_many_has_is_no_landmark(tmp_path):
    drawings = {"a": marks(FACE), "b": [*marks(FACE), ("mole", (50, 50))], "c": marks(FACE)}
    write(tmp_path, {f"{name}.json": document("labelme", d) for name, d in drawings.items()})
    with pytest.raises(DataError, match="b.json: no other face has its point 'mole'"):
        read_faces(write(tmp_path, {"a.jpg": ""}), "all")


@pytest.mark.parametrize("form", ["label_studio", "cvat", "coco", "csv", "dlib"])
@pytest.mark.parametrize(("names", "lacking"), [(FACE, None), (FACE, 0), (NUMBERS, 1)])
def test_a_sets_files_have_one_order_together_and_alone(tmp_path, form, names, lacking):
    some = [mark for index, mark in enumerate(marks(names)) if index != lacking]
    (suffix, train), (_, test) = label_file(form, marks(names)), label_file(form, some[::-1])
    write(tmp_path, {"a.jpg": "", f"train{suffix}": train, f"test{suffix}": test})
    wanted = [NOWHERE if index == lacking else xy for index, xy in enumerate(XY)]
    together = [face.points for face in read_faces(tmp_path, "all")]
    alone = [
        read_faces(tmp_path / f"{part}{suffix}", "all")[0].points for part in ("test", "train")
    ]
    np.testing.assert_array_equal([together, alone], [[wanted, XY]] * 2)


def test_tables_of_two_markups_are_not_made_one(tmp_path):
    files = {"train.csv": table(marks(NUMBERS)), "test.csv": table(marks(NUMBERS)[:2])}
    with pytest.raises(DataError, match="3 points, where custom2 has 2"):
        read_faces(write(tmp_path, {"a.jpg": "", **files}), "all")


@pytest.mark.parametrize(
    ("names", "count", "wanted"),
    [
        (["0", "1", "3"], None, [*XY[:2], NOWHERE, XY[2]]),
        (["p1", "p3", "p04"], None, [XY[0], NOWHERE, *XY[1:]]),
        (["0", "1", "3"], 3, XY),
        (["1", "33", "263"], None, XY),
    ],
)
def test_a_missing_number_leaves_a_gap(tmp_path, names, count, wanted):
    markup = count and Markup("mine", count)
    text = document("labelme", marks(names)[::-1])
    np.testing.assert_array_equal(read(tmp_path, text, markup=markup), [wanted])


def test_points_go_by_name_unless_their_markup_is_for_the_order_of_drawing(tmp_path):
    names = ["right_eye", "left_eye", "nose", "mouth_right", "mouth_left"]
    xy = [*XY, [45, 75], [75, 76]]
    text, by_name = document("labelme", marks(names, xy)), [xy[i] for i in (1, 4, 3, 2, 0)]
    assert read(tmp_path, text) == [by_name]
    assert read(tmp_path, text, markup=Markup("new", 5, (4, 2, 1, 3, 0))) == [by_name]
    assert read(tmp_path, text, markup="mtfl5") == [xy]
