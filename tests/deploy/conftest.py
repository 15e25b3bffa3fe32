import gc
from unittest import mock

import pytest
from mmdeploy.core.rewriters import function_rewriter

from mmdvln.engine.launch import train
from tests.running import quick

_replace_everywhere = function_rewriter._replace_all_obj
_holders = {}


def _replace_where_known(old, new, **options):
    """MMDeploy searches the whole heap for each function, twice an export. Here it does so once."""
    if id(old) not in _holders:
        _holders[id(old)] = old, gc.get_referrers(old)
    _, holders = _holders[id(new)] = new, _holders[id(old)][1]
    with mock.patch.object(gc, "get_referrers", lambda _: holders):
        _replace_everywhere(old, new, **options)


@pytest.fixture(scope="module", autouse=True)
def _among_drawn_faces(drawn):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(drawn)
        patch.setattr(function_rewriter, "_replace_all_obj", _replace_where_known)
        yield


@pytest.fixture(scope="session")
def trained(drawn, tmp_path_factory):
    """The work folder of cpu/tiny_300w, trained until its points follow the drawn faces."""
    folder = tmp_path_factory.mktemp("trained")
    config = quick("cpu/tiny_300w", folder, train_cfg__max_iters=150)
    config.val_cfg = config.val_dataloader = config.val_evaluator = None
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(drawn)
        train(config)
    return folder
