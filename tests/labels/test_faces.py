"""What read_faces does in any layout, shown on a plain folder."""

import json

import pytest

from mmdvln.labels import DataError, read_faces
from tests.labels.labels import names, pair, points, pts_text, write

XY = points(68)


def test_a_point_count_never_picks_a_markup(tmp_path):
    write(tmp_path, pair("a", XY))
    markup = read_faces(tmp_path, "all")[0].markup
    assert (markup.name, markup.flip) == ("custom68", None)


def test_the_argument_wins_over_the_folders_markup_file(tmp_path):
    write(tmp_path, {**pair("a", XY), "markup.json": json.dumps({"name": "my", "num_points": 68})})
    assert read_faces(tmp_path, "all")[0].markup.name == "my"
    assert read_faces(tmp_path, "all", markup="merl68")[0].markup.name == "merl68"
    write(tmp_path, {"markup.json": "{}"})
    with pytest.raises(DataError, match="markup.json: .*lacks name"):
        read_faces(tmp_path, "all")


def test_a_markup_of_another_size_is_an_error(tmp_path):
    with pytest.raises(DataError, match="a.pts: 68 points, where wflw98 has 98"):
        read_faces(write(tmp_path, pair("a", XY)), "all", markup="wflw98")


def test_several_faces_share_a_photo(tmp_path):
    write(tmp_path, {"party.jpg": "", "party_1.pts": pts_text(XY), "party_2.pts": pts_text(XY)})
    faces = read_faces(tmp_path, "all")
    assert [(face.image.name, face.group) for face in faces] == [("party.jpg", "party")] * 2


def test_images_in_a_folder_of_their_own(tmp_path):
    write(tmp_path, {"labels/x/a.pts": pts_text(XY), "photos/x/a.png": ""})
    (face,) = read_faces(tmp_path / "labels", "all", images=tmp_path / "photos")
    assert face.image == tmp_path / "photos/x/a.png"


def test_image_names_match_across_case_and_unicode_forms(tmp_path):
    write(tmp_path, {"ren\u00e9.pts": pts_text(XY), "RENE\u0301.JPG": ""})
    assert read_faces(tmp_path, "all")[0].image.is_file()


def test_every_broken_face_is_listed_at_once(tmp_path, caplog):
    files = {
        **pair("good", XY),
        **pair("twins", XY),
        **pair("short", XY[:60]),
        **pair("unlabelled", XY * 0 - 2),
        "twins.png": "",
        "alone.pts": pts_text(XY),
        "cut.pts": pts_text(XY)[:200],
        "cut.jpg": "",
    }
    with pytest.raises(DataError, match="5 broken") as caught:
        read_faces(write(tmp_path, files), "all", markup="ibug68")
    for cause in (
        "twins.pts: twins.jpg and twins.png",
        "short.pts: 60 points",
        "unlabelled.pts: no point has a position",
        "alone.pts: its image is missing",
        "cut.pts: the closing }",
    ):
        assert cause in str(caught.value)
    assert names(read_faces(tmp_path, "all", markup="ibug68", skip_broken=True)) == ["good.jpg"]
    assert "cut.pts" in caplog.text


def test_links_are_followed_but_not_in_circles(tmp_path):
    write(tmp_path, {**pair("elsewhere/a", XY), **pair("set/b", XY)})
    (tmp_path / "set/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "set/again").symlink_to(tmp_path / "set")
    assert names(read_faces(tmp_path / "set", "all")) == ["b.jpg", "a.jpg"]


def test_missing_data_says_what_is_wrong(tmp_path):
    write(tmp_path, {"300w.zip": "", "photos/a.jpg": "", **pair("set/a", XY)})
    for folder, options, cause in (
        ("gone", {}, "does not exist"),
        ("300w.zip", {}, "is not a folder"),
        ("photos", {}, "no labelled faces in a known layout"),
        ("photos", {"layout": "wflw"}, "labels are missing or empty"),
        ("set", {"split": "test"}, "no faces for the test split. Found: 1 for train"),
        ("set", {"split": "val", "val_fraction": 0}, "change val_fraction"),
    ):
        with pytest.raises(DataError, match=f"{folder} .*{cause}"):
            read_faces(tmp_path / folder, **options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"split": "dev"}, "train, val, test, all"),
        ({"layout": "300-W"}, "300w, merl_rav"),
        ({"val_fraction": 5}, "val_fraction"),
        ({"layout": "wflw", "ann_file": "a.json"}, "coco layout"),
    ],
)
def test_bad_arguments(tmp_path, options, cause):
    with pytest.raises(ValueError, match=cause):
        read_faces(tmp_path, **options)
