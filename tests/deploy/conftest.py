import contextlib

import pytest

from mmdvln.engine.launch import train
from tests.running import quick


@pytest.fixture(autouse=True)
def _among_drawn_faces(drawn, monkeypatch):
    monkeypatch.chdir(drawn)


@pytest.fixture(scope="session")
def trained(drawn, tmp_path_factory):
    """The work folder of cpu/tiny_300w, trained until its points follow the drawn faces."""
    folder = tmp_path_factory.mktemp("trained")
    config = quick("cpu/tiny_300w", folder, train_cfg__max_iters=150)
    config.val_cfg = config.val_dataloader = config.val_evaluator = None
    with contextlib.chdir(drawn):
        train(config)
    return folder
