import numpy as np
import pytest
from mmpose.registry import DATASETS

from mmdvln.datasets import collate_faces
from mmdvln.engine.launch import train
from mmdvln.engine.teaching import teach
from mmdvln.formats import DataError
from mmdvln.markups import get_markup
from tests.running import quick

TWO_SETS = dict(
    model__head__markups=["ibug68", "lapa106"],
    train_dataloader__dataset__datasets=[dict(data_root="data/300w"), dict(data_root="data/sfl")],
)


def test_a_teachers_labels_follow_the_face_into_a_students_batch(drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(drawn)
    config = quick("cpu/tiny_300w", tmp_path, train_cfg__max_iters=200, **TWO_SETS)
    train(config)
    student = dict(config.train_dataloader.dataset, taught=str(tmp_path / "labels"))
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
    own, doubted = batch(tolerance=0)
    assert own.weights.all() and not doubted.weights.any()
