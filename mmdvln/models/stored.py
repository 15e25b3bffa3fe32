"""Where trained weights are kept: work folders, safetensors files, and the shipped ones by name."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmengine.runner import CheckpointLoader
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

FORMAT_VERSION = 1
"""Of checkpoints and of safetensors files, which hold the same keys."""

VERSION_KEY = "mmdvln_format"
SHIPPED = "mmdvln://"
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


def check_version(version: int | str, source: str = "The checkpoint") -> None:
    if int(version) > FORMAT_VERSION:
        raise ValueError(
            f"{source} has format version {version}, and this mmdvln reads up to "
            f"{FORMAT_VERSION}; upgrade mmdvln"
        )


def save_half(state: Mapping[str, Tensor], path: str | Path) -> None:
    """Write a model's weights as half-precision safetensors."""
    tensors = {
        key: (value.half() if value.is_floating_point() else value).contiguous()
        for key, value in state.items()
    }
    if overflowed := [key for key, value in tensors.items() if not value.isfinite().all()]:
        raise ValueError(f"{overflowed[0]} does not fit half precision")
    partial = Path(f"{path}.partial")
    save_file(tensors, partial, {VERSION_KEY: str(FORMAT_VERSION)})
    partial.replace(path)


@CheckpointLoader.register_scheme(r"(?!.*://).*\.safetensors$", force=True)
def _load_safetensors(filename: str, map_location: Any = None) -> dict[str, Any]:
    try:
        with safe_open(filename, "pt") as file:
            check_version((file.metadata() or {}).get(VERSION_KEY, 0), filename)
            return {"state_dict": {key: file.get_tensor(key) for key in file.keys()}}  # noqa: SIM118
    except SafetensorError as error:
        raise ValueError(f"{filename} is truncated, or not safetensors: {error}") from error


@CheckpointLoader.register_scheme(SHIPPED, force=True)
def _load_shipped(filename: str, map_location: Any = None) -> dict[str, Any]:
    names = sorted(path.stem for path in _WEIGHTS.glob("*.safetensors"))
    name = filename.removeprefix(SHIPPED)
    if name not in names:
        raise ValueError(f"There is no {filename}; the shipped weights are {', '.join(names)}")
    return _load_safetensors(str(_WEIGHTS / f"{name}.safetensors"))
