"""Any errors and any results read back from their files."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mmdvln.markups import get_markup
from mmdvln.scoring.errors_file import DatasetErrors, read_errors, write_errors
from mmdvln.scoring.matching import read_predictions
from tests.labels.results import Result, write_results
from tests.strategies import seeded, shapes


@seeded
@given(st.lists(st.tuples(st.text(), st.floats(0, 9) | st.sampled_from([np.nan, np.inf]))))
def test_errors_survive_their_file(tmp_path_factory, faces):
    path, names = tmp_path_factory.getbasetemp() / "errors.json", [name for name, _ in faces]
    errors = np.array([error for _, error in faces])
    write_errors(path, {"set": DatasetErrors("m", names, names, {"e": errors})}, {})
    back = read_errors(path)["set"]
    assert back.images == back.subsets == names
    np.testing.assert_allclose(back.errors["e"], errors, 0, 1e-8)


@seeded
@given(st.sampled_from(["jsonl", "csv", "coco"]), st.text("aé顔 ,;\"'", max_size=6), shapes(5))
def test_results_survive_their_file(tmp_path_factory, form, name, points):
    path = tmp_path_factory.getbasetemp() / f"results.{form.replace('coco', 'json')}"
    face = dict.fromkeys(["id", "detector_score", "facing", "pose"])
    face |= dict(markup="mtfl5", box=[0, 0, 9, 9], points=points.tolist(), scores=[1] * 5)
    result = Result(f"x{name}.jpg", path, 9, 9, [face, face])
    write_results(form, path, get_markup("mtfl5"), [result], overwrite=True)
    found = read_predictions(path, 5)
    assert [one.image.name for one in found] == [f"x{name}.jpg"] * 2
    np.testing.assert_allclose(found[1].points, points, 1e-6)
