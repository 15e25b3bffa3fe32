"""Where trained weights are kept: work folders, safetensors files, and the shipped ones by name."""

from __future__ import annotations

import os
import pickle
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from mmengine.runner import CheckpointLoader
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from mmdvln.files.reading import check_version
from mmdvln.files.writing import write_whole
from mmdvln.models.provenance import PROVENANCE_KEY, provenance_of, shipped_provenance
from mmdvln.models.unpickling import load_data

FORMAT_VERSION = 1
"""Of checkpoints and of safetensors files, which hold the same keys."""

VERSION_KEY = "mmdvln_format"
SIDE_KEY = "mmdvln_side"
SHIPPED = "mmdvln://"
_SAFE, _UNSAFE = "TORCH_FORCE_WEIGHTS_ONLY_LOAD", "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"
_WEIGHTS = Path(__file__).with_name("weights")


def find_checkpoint(source: str | Path) -> str:
    """A work folder's latest checkpoint. Anything else names a checkpoint already."""
    path = Path(source)
    if "://" in str(source) or path.is_file():
        return str(source)
    if not (path / "last_checkpoint").is_file():
        raise FileNotFoundError(f"{source} is no checkpoint and holds none: train that model first")
    latest = Path((path / "last_checkpoint").read_text(encoding="utf-8").strip())
    beside = path / latest.name  # the folder may have been moved
    return str(beside if beside.is_file() else latest)


@contextmanager
def running_no_code() -> Iterator[None]:
    """Whatever the host loads with ``torch.load`` meanwhile is loaded as data.

    MMPose's users often set TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD, so torch's opposite switch is set.
    Before 2.6 that switch is not safe, and our loader stands in.
    """
    before, load = {name: os.environ.pop(name, None) for name in (_UNSAFE, _SAFE)}, torch.load
    if torch.__version__ >= "2.6":
        os.environ[_SAFE] = "1"
    else:
        torch.load = load_data  # type: ignore[assignment]
    try:
        yield
    finally:
        torch.load = load
        os.environ.pop(_SAFE, None)
        os.environ.update({name: value for name, value in before.items() if value is not None})


@contextmanager
def only_data(source: str) -> Iterator[dict[str, Any]]:
    """Check and give a checkpoint. While the host loads it too, no code runs and errors name it."""
    try:
        with running_no_code():
            yield _read_checked(source)
    except ValueError as error:
        if os.fspath(source) in str(error):
            raise
        raise ValueError(f"{source}: {error}") from error


def _read_checked(source: str) -> dict[str, Any]:
    try:
        content = CheckpointLoader.load_checkpoint(source, "cpu")
    except pickle.UnpicklingError as error:
        raise ValueError(
            "it is no checkpoint, or it holds Python objects, which could run code and are "
            "never loaded. If you trust it, save its state_dict alone."
        ) from error
    except Exception as error:  # A damaged archive or pickle can raise nearly anything.
        if isinstance(error, OSError | ValueError) and os.fspath(source) in str(error):
            raise
        raise ValueError(f"it is truncated, or no checkpoint ({error!r:.100})") from error
    state = content.get("state_dict", content) if isinstance(content, dict) else None
    if not isinstance(state, dict) or not isinstance(content.get("meta", {}), dict):
        raise ValueError("it holds no weights by name")
    check_version(content.get("meta", {}).get(VERSION_KEY, 0), FORMAT_VERSION)
    return content


def read_checkpoint(source: str) -> dict[str, Any]:
    """A checkpoint, a safetensors file or anything else that MMEngine loads."""
    with only_data(source) as content:
        return content


def read_weights(source: str) -> dict[str, Tensor]:
    """The weights in whatever ``read_checkpoint`` reads."""
    checkpoint = read_checkpoint(source)
    return checkpoint.get("state_dict", checkpoint)


def save_half(checkpoint: Mapping[str, Any], path: str | Path, side: str | None = None) -> None:
    """Write weights as half-precision safetensors, with their terms and the side that they know.

    Args:
        checkpoint: As ``read_checkpoint`` gives it. A bare state dict has no terms to carry.
    """
    state = checkpoint.get("state_dict", checkpoint)
    side = side or checkpoint.get("meta", {}).get(SIDE_KEY)
    tensors = {
        key: (value.half() if value.is_floating_point() else value).contiguous()
        for key, value in state.items()
    }
    if overflowed := [key for key, value in tensors.items() if not value.isfinite().all()]:
        raise ValueError(f"{overflowed[0]} does not fit half precision")
    metadata = {VERSION_KEY: str(FORMAT_VERSION), **({SIDE_KEY: side} if side else {})}
    metadata[PROVENANCE_KEY] = provenance_of(checkpoint).to_json()
    write_whole(path, save(tensors, metadata))


@CheckpointLoader.register_scheme(r"(?!.*://).*\.safetensors$", force=True)
def _load_safetensors(filename: str, map_location: Any = None) -> dict[str, Any]:
    try:
        with safe_open(filename, "pt") as file:
            meta = file.metadata() or {}
            check_version(meta.get(VERSION_KEY, 0), FORMAT_VERSION, filename)
            state = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
            return {"state_dict": state, "meta": meta}
    except SafetensorError as error:
        raise ValueError(f"{filename} is truncated, or not safetensors: {error}") from error


@CheckpointLoader.register_scheme(SHIPPED, force=True)
def _load_shipped(filename: str, map_location: Any = None) -> dict[str, Any]:
    names = sorted(path.stem for path in _WEIGHTS.glob("*.safetensors"))
    name = filename.removeprefix(SHIPPED)
    if name not in names:
        raise ValueError(f"There is no {filename}; the shipped weights are {', '.join(names)}")
    checkpoint = _load_safetensors(str(_WEIGHTS / f"{name}.safetensors"))
    checkpoint["meta"].setdefault(SIDE_KEY, "left")
    checkpoint["meta"].setdefault(PROVENANCE_KEY, shipped_provenance(name).to_json())
    return checkpoint
