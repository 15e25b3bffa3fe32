from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest
from scipy.stats import spearmanr

from mmdvln import Landmarker
from mmdvln.labels import read_faces
from mmdvln.markups import Markup
from mmdvln.scoring.answers import answer
from mmdvln.workflows.adapt.adapting import adapt
from mmdvln.workflows.adapt.probe import Probe
from mmdvln.workflows.adapt.relabelling import relabel


def made_up(faces, rule):
    """The faces in a markup that ``rule`` makes of their points."""
    shapes = [np.float32(rule(face.points)) for face in faces]
    markup = Markup(f"custom{len(shapes[0])}", len(shapes[0]))
    visible = np.ones(markup.num_points, bool)
    return [
        replace(face, points=shape, visible=visible, markup=markup)
        for face, shape in zip(faces, shapes, strict=True)
    ]


def midpoints(points):
    return (points[:-1:2] + points[1::2]) / 2


def saved(result, folder):
    (folder / f"{result.markup.name}.onnx").write_bytes(result.content)
    return folder / f"{result.markup.name}.onnx"


def misses(model, faces, markup, detect=False):
    """Distances over the faces' own diagonals."""
    found = answer(Landmarker(model), [replace(face, markup=markup) for face in faces], detect)
    truth = np.array([face.points for face in faces])
    diagonals = np.linalg.norm(np.ptp(truth, axis=1), axis=1)
    return np.linalg.norm(np.array(found) - truth, axis=2) / diagonals[:, None]


@pytest.fixture(scope="module")
def w300(real_data):
    return read_faces(real_data / "300w", "val")


@pytest.fixture(scope="module")
def adapted(w300, tmp_path_factory):
    result = adapt(made_up(w300[::5], midpoints), "halves")
    return result, saved(result, tmp_path_factory.mktemp("adapted"))


def test_the_printed_error_is_what_new_faces_get(adapted, w300):
    result, model = adapted
    error = misses(model, made_up(w300[1::5], midpoints), result.markup).mean()
    assert error < 0.02 and error == pytest.approx(result.errors["box_diagonal"], rel=0.3)


def test_scores_are_chances_and_rank_the_errors(adapted, w300):
    result, model = adapted
    faces, find = made_up(w300[1::3], midpoints), Landmarker(model)
    boxes = [np.r_[face.points.min(axis=0), face.points.max(axis=0)] for face in faces]
    scores = np.array(
        [find(f.image, [b], "halves")[0].scores for f, b in zip(faces, boxes, strict=True)]
    )
    errors = misses(model, faces, result.markup)
    assert scores.mean() == pytest.approx(np.mean(errors <= find.info.score_distance), abs=0.08)
    assert spearmanr(scores.ravel(), -errors.ravel())[0] > 0.3


def test_old_markups_are_unchanged_even_after_adapting_twice(adapted, w300, tmp_path):
    twice = saved(adapt(made_up(w300[::8], lambda xy: xy[17:]), "inner", adapted[1]), tmp_path)
    onnx.checker.check_model(twice)
    after = Landmarker(twice)
    assert after.markups[-2:] == ["halves", "inner"] and after.info.default_markup == "ibug68"
    for before in (Landmarker(), Landmarker(adapted[1])):
        for name in before.markups:
            old, new = (find(w300[0].image, markup=name)[0] for find in (before, after))
            assert old.to_dict() == new.to_dict()


def test_any_rows_can_be_asked_for_in_any_order(adapted):
    session = onnxruntime.InferenceSession(adapted[1])
    count = Landmarker(adapted[1]).info.rows("halves").stop
    crops = np.random.default_rng(0).normal(size=(3, 3, 96, 96)).astype(np.float32)
    table = session.run(["points", "scores"], {"input": crops, "rows": np.arange(count)})
    for rows in ([count - 1], [count - 2, 5, count - 30, 70, 5]):
        found = session.run(["points", "scores"], {"input": crops, "rows": np.array(rows)})
        for part, whole in zip(found, table, strict=True):
            np.testing.assert_allclose(part, whole[:, rows], atol=1e-5)


@pytest.mark.parametrize("detect", [False, True])
def test_a_markup_of_the_eyes_alone_is_cropped_as_a_face(w300, tmp_path, detect):
    faces = [replace(face, group="one") for face in made_up(w300, lambda xy: xy[36:48])]
    result = adapt(faces[::6], "eyes", default=True)
    assert np.median(misses(saved(result, tmp_path), faces[1::9], result.markup, detect)) < 0.03
    assert Landmarker(tmp_path / "eyes.onnx")(faces[0].image)[0].markup == "eyes"


# `open` has seen no labelled profile, and is 4.2% off.
@pytest.mark.parametrize(
    ("model", "limit"), [("fast", 0.035), ("accurate", 0.035), ("open", 0.043)]
)
def test_a_profile_markup_works_facing_either_way(real_data, tmp_path, model, limit):
    faces = made_up(read_faces(real_data / "cfp", "val"), midpoints)
    result = adapt(faces[::3], "side", model)
    errors = misses(saved(result, tmp_path), faces[1::3], result.markup).mean(axis=1)
    right = np.array([face.points[10, 0] > face.points[0, 0] for face in faces[1::3]])
    assert result.markup.profile and max(errors[right].mean(), errors[~right].mean()) < limit


def test_it_names_weak_points_and_odd_faces(w300):
    rng = np.random.default_rng(0)
    faces = made_up(w300[::5], lambda xy: np.vstack([xy[17:], xy[30] + rng.normal(0, 12, 2)]))
    faces[3] = replace(faces[3], points=faces[3].points[::-1])
    result = adapt(faces, "noisy")
    assert 51 in result.weak and len(result.weak) < 8
    assert result.odd == [faces[3]]


@pytest.mark.parametrize(
    ("count", "name", "cause"),
    [
        (9, "a", "at least 10"),
        (20, "ibug68", "already"),
        (20, "wflw98", "built-in markup of 98"),
        (20, "a b", "name is 1 to 64"),
    ],
)
def test_what_cannot_be_adapted_is_refused(drawn, count, name, cause):
    with pytest.raises(ValueError, match=cause):
        adapt(read_faces(drawn / "data/sfl", "all")[:count], name)


def test_labels_help_to_relabel_helen(real_data, w300):
    truth = {face.image.resolve(): face.points for face in w300}
    faces = [f for f in read_faces(real_data / "helen194", "val") if f.image.resolve() in truth]
    errors = []
    for use_labels in (False, True):
        found = relabel(faces, "ibug68", Probe("fast"), use_labels)
        assert all(face.model_labelled for face in found)
        errors.append(np.mean([np.hypot(*(f.points - truth[f.image.resolve()]).T) for f in found]))
    assert errors[1] < 0.98 * errors[0]
