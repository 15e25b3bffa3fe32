from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from mmpose.registry import DATASETS

from mmdvln.datasets import FaceDataset, collate_faces
from mmdvln.datasets.pseudo_labels import MarkupTable, read_pseudo_labels, write_pseudo_labels
from mmdvln.engine.launch import train
from mmdvln.engine.teaching import teach
from mmdvln.labels import DataError
from mmdvln.markups import get_markup
from mmdvln.scoring.measures import face_errors
from tests.running import quick

TWO_SETS = dict(
    codec__input_size=(64, 64),
    model__head__markups=["ibug68", "lapa106"],
    train_dataloader__dataset__datasets=[dict(data_root="data/300w"), dict(data_root="data/sfl")],
)


@pytest.mark.slow
def test_a_teachers_labels_follow_the_face_into_a_students_batch(drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(drawn)
    config = quick("cpu/tiny_300w", tmp_path, train_cfg__max_iters=200, **TWO_SETS)
    train(config)
    student = dict(config.train_dataloader.dataset, pseudo_labels=str(tmp_path / "labels"))
    with pytest.raises(DataError, match="300w.npz is missing.*teach.py"):
        DATASETS.build(student)

    def batch(tolerance):
        teach(config, None, tmp_path / "labels", tolerance)
        dataset = DATASETS.build(student)
        targets = collate_faces([dataset[index] for index in range(32)])["data_samples"][0]
        return (targets.of(get_markup(name)) for name in ("ibug68", "lapa106"))

    own, taught = batch(tolerance=1)
    assert (own.scoring == 1).all() and (taught.scoring == 0).all() and taught.weights.all()
    # The drawn sets share their lips, so the labels can be compared, mirrored faces included.
    assert np.median((own.points[:, 48:] - taught.points[:, 84:104]).norm(dim=2).mean(1)) < 0.025
    own, doubted = batch(tolerance=1e-9)
    assert own.weights.all() and not doubted.weights.any()


@pytest.mark.slow
def test_a_grey_teacher_labels_its_own_crops(drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(drawn)
    grey = dict(mean=[114.0], std=[57.0], bgr_to_rgb=False)
    options = dict(model__data_preprocessor=grey, model__backbone__in_channels=1, padding=1.9)
    options.update(codec__input_size=(64, 64))
    config = quick("cpu/tiny_300w", tmp_path, train_cfg__max_iters=100, **options)
    train(config)
    teach(config, None, tmp_path, tolerance=1)
    dataset = FaceDataset("data/300w")
    found = read_pseudo_labels(tmp_path / "300w.npz", dataset.keys)[1]
    truth = [face.points for face in dataset.faces]
    assert face_errors(found, truth, dataset.markup, "box_diagonal").mean() < 0.04


def test_a_teacher_labels_in_the_precision_that_its_config_asks_for(drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(drawn)
    config = quick("cpu/tiny_300w", tmp_path, codec__input_size=(32, 32))
    train(config)
    keys, found = FaceDataset("data/300w").keys, []
    for bf16 in (False, True):
        config.model.train_cfg.bf16 = bf16
        teach(config, None, tmp_path, tolerance=1, views=2)
        found.append(read_pseudo_labels(tmp_path / "300w.npz", keys)[1])
    assert 0 < abs(found[0] - found[1]).mean() < 0.5


def test_two_teachers_label_a_students_set_and_take_its_pupils(drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(drawn)
    ibug68 = get_markup("ibug68")
    gazing = replace(ibug68, name="gazing", parts={"left_pupil": (8,)})
    sets = [dict(data_root="data/300w", relabel=gazing.to_dict(), name="theirs")]
    student = quick("cpu/tiny_300w", tmp_path, train_dataloader__dataset__datasets=sets)
    dataset = FaceDataset("data/300w")

    def labels(seed, folder, **options):
        markups = dict(model__head__markups=["ibug68", "wflw98"], randomness__seed=seed)
        markups.update(codec__input_size=(32, 32))
        config = quick("cpu/tiny_300w", tmp_path / str(seed), **markups)
        train(config, "auto")
        teach(config, None, tmp_path / folder, 1, student=student, views=2, **options)
        return read_pseudo_labels(tmp_path / folder / "theirs.npz", dataset.keys)[1]

    first, second = labels(0, "first"), labels(1, "second")
    assert abs(first - second).mean() > 0.01
    np.testing.assert_allclose(
        labels(1, "both", other=tmp_path / "first"), (first + second) / 2, atol=1e-3
    )
    np.testing.assert_array_equal(first[:, 68 + 97], [face.points[8] for face in dataset.faces])

    irises = replace(gazing, name="irises", parts={"left_iris": (7, 9), "left_pupil": (8,)})
    sets = [dict(sets[0], relabel=None), dict(sets[0], relabel=irises.to_dict(), name="irises")]
    student.train_dataloader.dataset.datasets = sets
    assert np.flatnonzero(np.isnan(labels(0, "third")).any((0, 2))).tolist() == [68 + 96, 68 + 97]


def test_a_teacher_of_fewer_markups_counts_where_it_is_near(drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(drawn)
    options = dict(model__head__markups=["wflw98", "ibug68"], codec__input_size=(32, 32))
    config, keys = quick("cpu/tiny_300w", tmp_path, **options), FaceDataset("data/300w").keys
    train(config)

    def labels(folder, **options):
        teach(config, None, tmp_path / folder, 1, views=2, **options)
        return read_pseudo_labels(tmp_path / folder / "300w.npz", keys)[1]

    alone = labels("alone")
    theirs, expected = alone[:, 98:] + 4, alone.copy()
    theirs[0], theirs[1] = theirs[0] + 1e4, np.nan
    expected[1, 98:], expected[2:, 98:] = np.nan, alone[2:, 98:] + 2
    write = partial(write_pseudo_labels, tmp_path / "other/300w.npz", keys, points=theirs)
    write(MarkupTable((get_markup("ibug68"),)))
    np.testing.assert_allclose(labels("both", other=tmp_path / "other"), expected, atol=1e-3)
    write(MarkupTable((get_markup("merl68"),)))
    with pytest.raises(ValueError, match=r"300w.npz has \['merl68'\]"):
        labels("neither", other=tmp_path / "other")
