import copy
import json
import pickle

import numpy as np
import pytest

from mmdvln.geometry import mirror_points
from mmdvln.markups import Markup, get_markup, markup_names, suggest_markups

FACING_RIGHT = np.array([[30, 30], [70, 30], [60, 50], [35, 70], [65, 70]], float)


@pytest.mark.parametrize("name", markup_names())
def test_survives_json_and_pickle(name, tmp_path):
    markup, path = get_markup(name), tmp_path / "markup.json"
    path.write_text(json.dumps(markup.to_dict()))
    for again in (
        get_markup(path),
        get_markup(markup.to_dict()),
        pickle.loads(pickle.dumps(markup)),
    ):
        assert again == markup
        assert hash(again) == hash(markup)
    assert copy.deepcopy(markup) is markup


@pytest.mark.parametrize("name", markup_names())
def test_side_ignores_roll_and_size_and_a_mirror_negates_it(name):
    markup, rng = get_markup(name), np.random.default_rng(0)
    for angle in rng.uniform(-np.pi, np.pi, 10):
        points = rng.random((markup.num_points, 2))
        roll = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        side = markup.side(points)
        assert markup.side(3 * points @ roll + 7) == pytest.approx(side)
        assert markup.side(mirror_points(points, 10, markup.flip)) == pytest.approx(-side)


def test_side_is_the_noses_offset_over_the_height():
    assert get_markup("mtfl5").side(FACING_RIGHT) == 0.25


def test_side_is_zero_when_it_cannot_be_told():
    no_nose = FACING_RIGHT.copy()
    no_nose[2] = np.nan
    assert get_markup("mtfl5").side(no_nose) == 0
    assert get_markup("mtfl5").side(np.ones((5, 2))) == 0
    assert Markup("bare", 5).side(FACING_RIGHT) == 0
    with pytest.raises(ValueError, match=r"\(68, 2\)"):
        get_markup("ibug68").side(FACING_RIGHT)


def test_dataset_info_holds_the_swaps_and_links():
    info = get_markup("mtfl5").dataset_info()
    swaps = [point["swap"] for point in info["keypoint_info"].values()]
    assert swaps == ["kpt-1", "kpt-0", "", "kpt-4", "kpt-3"]
    assert [link["link"] for link in info["skeleton_info"].values()] == [["kpt-3", "kpt-4"]]


def test_a_point_count_only_suggests():
    assert suggest_markups(68) == ["ibug68", "merl68"]
    assert suggest_markups(7) == []
    with pytest.raises(ValueError, match="Unknown markup 68.*ibug68, wflw98"):
        get_markup(68)


def test_names_ignore_case():
    assert get_markup("WFLW98") is get_markup("wflw98")


def test_a_file_from_another_editor_gives_the_same_markup(tmp_path):
    path = tmp_path / "THREE.JSON"
    path.write_bytes(
        b'\xef\xbb\xbf{"name": "three",\r\n"num_points": 3.0, "flip": [1.0, 0, 2]}\r\n'
    )
    assert get_markup(str(path)).to_dict() == Markup("three", 3, (1, 0, 2)).to_dict()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"name": "a b"}, "letters, digits"),
        ({"num_points": 0}, "num_points"),
        ({"num_points": 2.5}, "num_points"),
        ({"num_points": True}, "num_points"),
        ({"flip": [1, 0]}, "flip must have 3"),
        ({"flip": [1, 2, 0]}, "its own inverse"),
        ({"flip": [1, 0, 2], "profile": True}, "keeps its indices"),
        ({"profile": "yes"}, "true or false"),
        ({"parts": {"nose": [3]}}, "indices are 0 to 2"),
        ({"parts": [[0]]}, "parts must map"),
        ({"lines": [0, 1]}, "lines must be a list"),
        ({"pupils": [[0]]}, "pupils must be 2"),
        ({"side_points": {"top": [0]}}, "has the keys"),
        ({"flip": [1, 0, 2], "side_points": [[0], [2], [2], [2]]}, "own mirror image"),
        ({"flips": [1, 0, 2]}, r"Unknown markup fields \['flips'\]"),
        ({"format_version": 2}, "newer mmdvln"),
    ],
)
def test_a_bad_field_is_named_with_its_file(tmp_path, fields, cause):
    path = tmp_path / "mine.json"
    path.write_text(json.dumps({"name": "three", "num_points": 3, **fields}))
    with pytest.raises(ValueError, match=f"mine.json: .*{cause}"):
        get_markup(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [(None, "No such file"), ("{", "line 1"), ("[]", "mapping"), ("{}", "name and num_points")],
)
def test_a_bad_file_is_named(tmp_path, text, cause):
    if text is not None:
        (tmp_path / "mine.json").write_text(text)
    with pytest.raises(ValueError, match=f"mine.json: .*{cause}"):
        get_markup(tmp_path / "mine.json")
