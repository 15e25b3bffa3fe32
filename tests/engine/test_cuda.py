import pytest
import torch

from mmdvln.engine.launch import train
from tests.running import quick, weights

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def run(folder, **options):
    sgd = dict(_delete_=True, type="SGD", lr=0.05)
    config = quick("cpu/tiny_300w", folder, optim_wrapper__optimizer=sgd, **options)
    config.train_cfg.max_iters = 12
    config.param_scheduler = None
    return weights(train(config))["head.regressors.ibug68.weight"]


def test_a_cuda_graph_and_mixed_precision_take_the_plain_steps(drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(drawn)
    plain = run(tmp_path / "plain", train_cfg__cuda_graph=False)
    start = run(tmp_path / "start", optim_wrapper__optimizer__lr=0.0)
    moved = (plain - start).norm()
    assert (run(tmp_path / "graph") - plain).norm() < 0.02 * moved
    assert (run(tmp_path / "bf16", model__train_cfg__bf16=True) - plain).norm() < 0.2 * moved
    fp16 = run(tmp_path / "fp16", optim_wrapper__type="AmpOptimWrapper")
    assert (fp16 - plain).norm() < 0.2 * moved
