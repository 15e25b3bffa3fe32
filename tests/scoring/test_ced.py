import json

import numpy as np
import pytest

from mmdvln.media import read_image
from mmdvln.scoring.ced import plot_ced
from mmdvln.scoring.errors_file import DatasetErrors, read_errors, write_errors


def run(*errors):
    measures = {
        "box_diagonal": np.array(errors),
        "inter_pupil": np.full(2, np.nan),
        "mean_shape_box_diagonal": np.full(2, 0.04),
    }
    return {"cfp": DatasetErrors("cfp30", ["a.jpg", "b.jpg"], ["near", "far"], measures)}


def test_overlays_runs_and_the_mean_shape(tmp_path):
    figure = plot_ced({"one": run(0.01, 0.03), "_two": run(0.02, np.inf)}, tmp_path / "ced.png")
    (axes,) = figure.axes
    assert [np.interp(0.025, *line.get_data()) for line in axes.lines] == [0.5, 0.5, 0]
    assert [line.get_ydata()[-1] for line in axes.lines] == [1, 0.5, 1]
    labels = [text.get_text() for text in axes.get_legend().texts]
    assert labels[0] == "one: mean 2.00%, AUC 0.600"
    assert [label.partition(":")[0] for label in labels] == ["one", "_two", "mean shape"]
    assert read_image(tmp_path / "ced.png").std() > 10


def test_a_panel_for_each_subset_that_is_asked_for(tmp_path):
    figure = plot_ced({"one": run(0.01, 0.03)}, tmp_path / "ced.SVG", ["cfp/far", "cfp"], limit=0.2)
    assert [(axes.get_title(), axes.get_xlim()[1]) for axes in figure.axes] == [
        ("cfp/far", 0.2),
        ("cfp", 0.2),
    ]
    assert "<svg" in (tmp_path / "ced.SVG").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"measure": "inter_pupil"}, "They have: box_diagonal, mean_shape"),
        ({"datasets": ["300w"]}, "Choose from cfp, cfp/far, cfp/near"),
        ({"limit": 0}, "limit"),
    ],
)
def test_bad_choices_list_the_valid_ones(tmp_path, options, cause):
    with pytest.raises(ValueError, match=cause):
        plot_ced({"one": run(0.01, 0.03)}, tmp_path / "ced.png", **options)


def test_the_file_is_strict_json_that_keeps_nan_and_infinity(tmp_path):
    path = tmp_path / "errors.json"
    write_errors(path, run(np.nan, np.inf), {"cfp/box_diagonal": np.inf})
    assert json.loads(path.read_text(), parse_constant=pytest.fail)["format_version"] == 1
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes() + b"\r\n")
    np.testing.assert_equal(read_errors(path)["cfp"].errors["box_diagonal"], [np.nan, np.inf])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("mmdvln-errors", "other", "not a file of errors"),
        ('"format_version": 1', '"format_version": 2', "newer mmdvln"),
        ('"subsets"', '"parts"', "'subsets' is missing"),
        ("[0.01, 0.03]", "[0.01]", "one of each error"),
        ("0.01", '"n/a"', "n/a"),
        ("}}}", "", "line 2"),
    ],
)
def test_a_bad_file_is_named(tmp_path, old, new, cause):
    path = tmp_path / "errors.json"
    write_errors(path, run(0.01, 0.03), {})
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ValueError, match=f"errors.json: .*{cause}"):
        read_errors(path)
