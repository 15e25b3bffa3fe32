"""The loader for torch before 2.6. It works under any torch, and .ci/old-mmpose runs it there."""

import os
import pickle
import tarfile
from collections import Counter

import numpy as np
import pytest
import torch
from mmengine.logging import HistoryBuffer

from mmdvln.models.stored import read_checkpoint, read_weights, running_no_code, save_half
from mmdvln.models.unpickling import load_data


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("zipped", [True, False])
def test_what_mmengine_saves_comes_back(tmp_path, zipped):
    state = torch.nn.BatchNorm1d(2).state_dict()
    content = dict(state_dict=state, log=HistoryBuffer([1.0, 3.0], [1, 1]), steps=Counter([170]))
    content["meta"] = dict(sigmas=np.float32([0.5, 2]), best=np.float64(0.25), none=np.empty(0))
    torch.save(content, tmp_path / "a.pth", _use_new_zipfile_serialization=zipped)
    loaded = load_data(tmp_path / "a.pth", "cpu")
    torch.testing.assert_close(loaded["state_dict"], state)
    assert loaded["state_dict"]._metadata == state._metadata
    np.testing.assert_equal(loaded["meta"], content["meta"])
    assert loaded["log"].mean() == 2 and loaded["steps"] == {170: 1}


@pytest.mark.parametrize("zipped", [True, False])
def test_an_object_is_refused_and_runs_nothing(tmp_path, zipped):
    content = dict(state_dict={}, note=MakesFolder(tmp_path / "ran"))
    torch.save(content, tmp_path / "a.pth", _use_new_zipfile_serialization=zipped)
    with pytest.raises(pickle.UnpicklingError, match="mkdir is not plain data"):
        load_data(tmp_path / "a.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["tar", "torchscript"])
def test_the_archives_that_old_torch_would_run_are_refused(tmp_path, kind):
    path = tmp_path / "a.pth"
    if kind == "tar":
        (tmp_path / "storages").write_bytes(pickle.dumps(MakesFolder(tmp_path / "ran"), 2))
        with tarfile.open(path, "w") as archive:
            archive.add(tmp_path / "storages", "storages")
    else:
        torch.jit.trace(torch.nn.ReLU(), torch.zeros(1)).save(str(path))
    with pytest.raises((pickle.UnpicklingError, IndexError)):
        load_data(path)
    with pytest.raises(ValueError, match="a.pth: .*no checkpoint"):
        read_checkpoint(str(path))
    assert not (tmp_path / "ran").exists()


def test_a_file_cannot_set_attributes_of_what_is_allowed(tmp_path):
    state = pickle.dumps((None, {"planted": 1}), 2)[2:-1]
    counter = pickle.GLOBAL + b"collections\nCounter\n"
    (tmp_path / "a.pth").write_bytes(counter + state + pickle.BUILD + pickle.STOP)
    with pytest.raises(pickle.UnpicklingError, match="state of a type cannot be set"):
        load_data(tmp_path / "a.pth")
    assert not hasattr(Counter, "planted")


def test_torch_is_left_as_it_was(monkeypatch):
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    before = torch.load, dict(os.environ)
    with pytest.raises(KeyError), running_no_code(), running_no_code():
        raise KeyError
    assert (torch.load, dict(os.environ)) == before


def test_safetensors_files_hold_half_precision(tmp_path):
    save_half({"a": torch.tensor([1.0, 1 / 3])}, tmp_path / "a.safetensors")
    assert read_weights(str(tmp_path / "a.safetensors"))["a"].tolist() == [1, 0.333251953125]
