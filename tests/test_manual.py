"""The configs that the manual prints, as a reader would save them."""

import re

import pytest

from mmdvln.engine.launch import evaluate, load_config, train
from tests.running import CONFIGS, QUICK

ROOT = CONFIGS.parents[1]


def printed_config(heading, drawn, folder):
    page = (ROOT / "docs/training.md").read_text(encoding="utf-8")
    (folder / "mine.py").write_text(
        re.search(rf"# {heading}\n.*?```python\n(.*?)```", page, re.S)[1]
    )
    (folder / "configs").symlink_to(ROOT / "configs")
    (folder / "data").mkdir()
    for name, source in (("300w", "300w"), ("lapa", "sfl"), ("mine", "sfl")):
        (folder / "data" / name).symlink_to(drawn / "data" / source)
    return load_config(folder / "mine.py", QUICK, folder / "work")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_fine_tuning_starts_from_the_shipped_weights(drawn, tmp_path):
    config = printed_config("The shipped models", drawn, tmp_path)
    assert list(train(config).model.head.regressors) == ["ibug68", "lapa106"]
    figures = evaluate(config)
    assert figures["300w/box_diagonal"] < figures["300w/mean_shape_box_diagonal"]


def test_commercial_weights_owe_nothing_to_the_shipped_ones(drawn, tmp_path):
    config = printed_config("Weights for commercial use", drawn, tmp_path)
    assert list(train(config).model.head.regressors) == ["lapa106"]
    assert not re.search("://|Research only", config.pretty_text)
