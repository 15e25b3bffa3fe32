"""What is written reads back the same, in every format."""

import csv
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from mmdvln.labels import LabelledFace, read_faces, write_faces
from mmdvln.labels.registry import writable
from mmdvln.markups import Markup, get_markup
from mmdvln.media import read_image, write_image
from mmdvln.scoring.matching import read_predictions

OUT = dict(pts="out", csv="out.csv", coco="out.json", dlib="out.xml", cvat="out.xml")
OUT |= dict(jsonl="out.jsonl", labelme="out", label_studio="out.json", yolo="out")
LABEL_FORMATS = writable()
NAMES = ["a.png", "=1+1 &'<b>.png", "顔/é, ;x.PNG", "@b_1.png", "c\\d/e\\f.png"]
TOLERANCE = dict(pts=2e-3, label_studio=1e-9, yolo=1e-6)
RELEASED = 'mmdvln_format="1"'
MARKUP = Markup("mine", 3, flip=(2, 1, 0), lines=((0, 1, 2),))


def face(root, name="a.png", points=((1.5, 2), (3, 4.25), (9, 7)), **fields):
    if not (root / name).exists():
        write_image(root / name, np.zeros((8, 12, 3), np.uint8))
    xy = np.array(points, np.float32)
    fields = dict(visible=np.isfinite(xy[:, 0]), markup=MARKUP, group=name) | fields
    return LabelledFace(root / name, xy, **fields)


def drawn_faces(place):
    point = st.tuples(place, place)
    points = st.tuples(point, point | st.just((np.nan, np.nan)), point)
    return st.lists(
        st.fixed_dictionaries(
            dict(
                name=st.sampled_from(NAMES),
                # A face within 2 px of the corner is refused, as fractions of the image.
                points=points.filter(lambda three: np.nanmax(np.abs(three)) > 2),
                covered=st.tuples(*[st.booleans()] * 3),
                box=st.none() | st.tuples(*[place] * 4),
                subset=st.sampled_from(["", "=hard", "'é"]),
                yaw=st.none() | st.floats(-90, 90),
            )
        ),
        min_size=1,
        max_size=5,
    )


@pytest.mark.parametrize("form", LABEL_FORMATS)
@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(data=st.data())
def test_a_round_trip_loses_nothing(form, tmp_path_factory, data):
    root, model_labelled = tmp_path_factory.mktemp("trip"), data.draw(st.booleans())
    faces = []
    anywhere = st.floats(-500, 9000, width=32) | st.floats(-30, 30, width=32)
    place = st.floats(2.5, 8, width=32) if form == "yolo" else anywhere  # YOLO's are in the image.
    for one in sorted(data.draw(drawn_faces(place)), key=lambda f: f["name"]):
        visible = ~np.array(one.pop("covered")) & np.isfinite(one["points"])[:, 0]
        split = "test" if one["name"] == "a.png" else "train"
        fields = dict(visible=visible, split=split, model_labelled=model_labelled)
        faces.append(face(root / "in", **one, **fields))
    write_faces(faces, root / OUT[form], form)
    back = read_faces(root / OUT[form], "all")

    by_name = (sorted(some, key=lambda one: one.image.name) for some in (faces, back))
    for before, after in zip(*by_name, strict=True):
        np.testing.assert_allclose(after.points, before.points, 0, TOLERANCE.get(form, 0))
        assert after.visible.tolist() == before.visible.tolist()
        assert (after.markup, after.split) == (MARKUP, before.split)
        assert (after.image.name, after.model_labelled) == (before.image.name, model_labelled)
        if form not in ("pts", "yolo"):
            assert after.image.samefile(before.image) == (form != "labelme")  # which copies
            assert (after.subset, after.yaw, after.group) == (
                before.subset,
                before.yaw,
                before.group,
            )
            if before.box:
                np.testing.assert_allclose(after.box, before.box, 0, 2e-3)


@pytest.mark.parametrize("name", ["merl_rav", "cfp", "wflw"])
def test_a_real_set_goes_through_every_format(real_data, tmp_path, name):
    faces = first = read_faces(real_data / name, "all")[::25]
    for index, form in enumerate(["csv", "coco", "dlib", "cvat", "pts"]):
        write_faces(faces, tmp_path / f"{index}{OUT[form]}", form)
        faces = read_faces(tmp_path / f"{index}{OUT[form]}", "all")
    ordered = (sorted(some, key=lambda f: f.image.read_bytes()) for some in (first, faces))
    for before, after in zip(*ordered, strict=True):
        np.testing.assert_allclose(after.points, before.points, 0, 1e-3)
        assert (after.markup, after.split) == (before.markup, before.split)
        assert after.visible.tolist() == before.visible.tolist()


@pytest.mark.parametrize("form", LABEL_FORMATS)
def test_labels_are_replaced_only_on_request(tmp_path, form):
    out, old = tmp_path / OUT[form], face(tmp_path / "in")
    write_faces([old], out, form)
    new = face(tmp_path / "in", points=np.arange(10).reshape(5, 2), markup=get_markup("mtfl5"))
    with pytest.raises(FileExistsError, match="--overwrite"):
        write_faces([new], out, form)
    assert read_faces(out, "all")[0].points.tolist() == old.points.tolist()
    write_faces([new], out, form, overwrite=True)
    assert read_faces(out, "all")[0].markup == new.markup


def test_no_cell_is_a_formula(tmp_path):
    write_faces([face(tmp_path, "=cmd.png", subset="+1", group="@x")], tmp_path / "a.csv", "csv")
    _, row = csv.reader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert {"./=cmd.png", "'+1", "'@x"} < set(row)


def test_pts_says_what_it_cannot_hold(tmp_path):
    outside = face(tmp_path, points=[(-9, 2), (3, 4), (5, 6)], visible=np.zeros(3, bool), yaw=3.0)
    lost = " ".join(write_faces([outside], tmp_path / "out", "pts"))
    assert lost == "A .pts file has no place for a face's yaw."
    twin = replace(face(tmp_path, "a.jpg"), group="other")
    with pytest.raises(ValueError, match="would share a .pts file"):
        write_faces([outside, twin], tmp_path / "two", "pts")


@pytest.mark.parametrize("form", ["cvat", "coco", "label_studio"])
def test_names_for_other_tools_never_lead_out_of_their_folder(tmp_path, form):
    faces = [face(tmp_path / "set/photos", name) for name in ("a.png", "more/b.png")]
    write_faces(faces, tmp_path / "set/labels" / OUT[form], form)
    text = (tmp_path / "set/labels" / OUT[form]).read_text()
    assert "../" not in text and re.search('[="]more/b.png"', text)
    moved = (tmp_path / "set").rename(tmp_path / "moved")
    for images in (None, moved / "photos"):
        back = read_faces(moved / "labels" / OUT[form], "all", images=images)
        found = [one.image.resolve() for one in back]
        assert found == [moved / "photos/a.png", moved / "photos/more/b.png"]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_dlibs_numbers_are_in_the_stored_pixels(tmp_path, orientation):
    stored, exif = Image.new("L", (12, 8)), Image.Exif()
    stored.putpixel((3, 2), 255)
    exif[0x0112] = orientation
    stored.save(tmp_path / "a.png", exif=exif)
    upright = np.argwhere(read_image(tmp_path / "a.png")[..., 0])[0, ::-1].tolist()
    box = (*upright, *upright)
    out = tmp_path / "a.xml"
    write_faces([face(tmp_path, points=[upright, (4, 4), (5, 6)], box=box)], out, "dlib")
    ours = out.read_text()
    assert 'x="3" y="2"' in ours and 'left="3" top="2"' in ours
    for version, point in (('mmdvln_format="2"', upright), ("", upright), (RELEASED, [3, 2])):
        out.write_text(ours.replace('mmdvln_format="2"', version))
        for (back,) in (read_faces(out, "all"), read_predictions(out, 3)):
            assert (back.points[0].tolist(), back.box) == (point, (*point, *point))
