"""Whose checkpoints a work folder holds. Two configs of one name get the same one by default."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config

from mmdvln.configs import FOLDER
from mmdvln.models.provenance import UNSTATED, arbiters_da_nets, stated_licence
from mmdvln.models.stored import find_checkpoint, read_checkpoint
from mmdvln.settings.tree import dataset_of, parse_saved_config, parts_of

PROJECT_KEY = "mmdvln_project"


def describe_project(config: Config) -> dict[str, str]:
    """What tells a config's file from another of its name, even after a move."""
    path = Path(config.filename).resolve()
    installed = FOLDER.resolve()
    return {
        "config": str(path),
        "installed": path.relative_to(installed).as_posix() if installed in path.parents else "",
        "from_work_dir": os.path.relpath(path, Path(config.work_dir).resolve()),
        "sha256": hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else "",
    }


def checkpoints_in(config: Config) -> list[Path]:
    """The files that a run of this config could replace or rotate away, the oldest first."""
    hook = (config.get("default_hooks") or {}).get("checkpoint") or {}
    folder = Path(os.path.abspath(config.work_dir))
    if hook.get("out_dir") and os.path.abspath(hook["out_dir"]) != str(folder):
        folder = Path(hook["out_dir"], folder.name)
    named = re.sub(r"\{.*?\}", "[0-9]*", hook.get("filename_tmpl") or "iter_{}.pth")
    patterns = (named, "iter_[0-9]*.pth", "epoch_[0-9]*.pth", "best_*.pth")
    found = {path for pattern in patterns for path in folder.glob(pattern)}
    return sorted(found, key=os.path.getmtime)


def check_unused(config: Config, overwrite: bool = False) -> list[Path]:
    """Refuse a folder with an earlier run's checkpoints, unless this run goes on from one of them.

    Returns:
        The files that ``overwrite`` gives up.
    """
    earlier, start = checkpoints_in(config), config.get("load_from")
    if not earlier:
        return []
    if config.get("resume") and Path(start).resolve().parent == earlier[0].parent.resolve():
        return []
    if not overwrite:
        raise FileExistsError(
            f"{config.work_dir} holds an earlier run's checkpoints, such as {earlier[-1].name}. "
            "Give this run its own --work-dir, go on with that one with --resume, or delete its "
            "checkpoints, as `mmdvln train --overwrite` does."
        )
    for source in filter(None, [start, *arbiters_da_nets(config)]):
        if Path(find_checkpoint(source)).resolve() in map(Path.resolve, earlier):
            raise ValueError(
                f"{source}: this run starts from it, and --overwrite would delete it; "
                "give another --work-dir"
            )
    return [Path(config.work_dir, "last_checkpoint"), *earlier]


def checkpoint_to_resume(config: Config) -> str | None:
    """The work folder's latest checkpoint, if it has one. Another project's is refused."""
    earlier = checkpoints_in(config)
    periodic = [path for path in earlier if not path.name.startswith("best_")]
    latest = str(periodic[-1]) if periodic else None  # A kill may have come before the pointer.
    if Path(config.work_dir, "last_checkpoint").is_file():
        latest = find_checkpoint(config.work_dir)
    if witness := latest or (earlier and str(earlier[-1])):
        meta = read_checkpoint(witness).get("meta", {})
        if cause := _other_file(config, meta) or _other_training(config, meta):
            raise ValueError(
                f"{witness} is another project's: {cause}. Give this one its own --work-dir, "
                f"or if they are the same, pass --resume {witness}"
            )
    return latest


def own_checkpoint(config: Config) -> str:
    """The work folder's latest checkpoint, unless another config of the same name wrote it."""
    latest = find_checkpoint(config.work_dir)
    meta = read_checkpoint(latest).get("meta", {})
    cause = _other_file(config, meta) if _project(meta) else _other_sets(config, meta)
    # Under another name, the config was pointed at this folder on purpose.
    name = re.sub(r"_\d{8}_\d{6}$", "", str(meta.get("experiment_name")))
    if name == Path(config.filename or "").stem and cause:
        raise ValueError(
            f"{latest} is another project's: {cause}. Give this one's --work-dir, or name the "
            "checkpoint after the config to use it anyway"
        )
    return latest


def was_trained_by(config: Config, meta: Mapping[str, Any]) -> bool:
    """Whether a checkpoint's own record says that it is from this config's file."""
    return bool(config.filename and _project(meta)) and not _other_file(config, meta)


def _project(meta: Mapping[str, Any]) -> Mapping[str, Any]:
    found = meta.get(PROJECT_KEY)
    return found if isinstance(found, Mapping) else {}


def _other_file(config: Config, meta: Mapping[str, Any]) -> str | None:
    if not (config.filename and (theirs := _project(meta))):
        return None
    ours, their_file = describe_project(config), str(theirs.get("config"))
    same = {key for key, value in ours.items() if value and value == theirs.get(key)}
    moved = "sha256" in same and not os.path.exists(their_file)
    saved_copy = ours["from_work_dir"] == Path(their_file).name  # MMEngine leaves one there.
    return None if same - {"sha256"} or moved or saved_copy else f"it was trained by {their_file}"


def _other_training(config: Config, meta: Mapping[str, Any]) -> str | None:
    """A file can be rewritten for other faces, or to start from another model."""
    licence = stated_licence(parse_saved_config(meta.get("cfg")))
    if licence not in (UNSTATED, stated_licence(config)):
        return f"its config's licence was {licence!r}"
    return _other_sets(config, meta)


def _other_sets(config: Config, meta: Mapping[str, Any]) -> str | None:
    theirs, ours = _training_sets(parse_saved_config(meta.get("cfg"))), _training_sets(config)
    if config.filename and (their_file := _project(meta).get("config")):
        before, now = str(Path(str(their_file)).parent), str(Path(config.filename).resolve().parent)
        ours |= {root.replace(now, before, 1) for root in ours}  # The project may have moved.
    if theirs and ours and theirs.isdisjoint(ours):
        return f"it was trained on {', '.join(sorted(theirs))}"
    return None


def _training_sets(config: Any) -> set[str]:
    parts = parts_of(dataset_of(config, "train_dataloader"))
    return {str(part["data_root"]) for part in parts if part and part.get("data_root")}
