"""Write into each checkpoint whose run it is, its weights' terms and the faces they have seen."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dataset import BaseDataset
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmdvln.datasets import FaceDataset
from mmdvln.engine.work_folder import PROJECT_KEY, describe_project
from mmdvln.files.reading import read_text
from mmdvln.models.provenance import (
    PROVENANCE_KEY,
    UNSTATED,
    Provenance,
    arbiters_da_nets,
    pretrained_sources,
    provenance_of,
    stated_licence,
)
from mmdvln.models.stored import SHIPPED, find_checkpoint, only_data
from mmdvln.runtime.fingerprints import of_face, of_photo
from mmdvln.settings.tree import dataset_of, parts_of

TEACHER_FILE = "terms.json"
"""Beside a teacher's labels, its provenance."""


class ProvenanceHook(Hook):
    """``PlainCheckpointHook`` is one, and ``FaceRunner`` adds one to a config that has none."""

    _loaded: Provenance | None = None

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        self._loaded = provenance_of(checkpoint)

    def before_train(self, runner: Runner) -> None:
        config, loaded = runner.cfg, self._loaded
        provenance, parents = Provenance(stated_licence(config)), list(_teachers(config))
        if not (loaded and runner._resume):
            parents += [*filter(None, [loaded]), *_starting_points(config)]
        elif loaded.licence in (UNSTATED, provenance.licence):
            provenance = replace(loaded, licence=provenance.licence)
        else:
            parents.append(loaded)
        for parent in parents:
            provenance = provenance.derived_from(parent)
        if runner.rank == 0:  # No other process saves.
            provenance = provenance.having_seen(set(_fingerprints(runner.train_dataloader.dataset)))
        self._record = {PROVENANCE_KEY: provenance.to_json(), **_project(config)}

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        checkpoint["meta"].update(self._record)


def read_provenance(source: str) -> Provenance:
    """That of a checkpoint, or of a work folder's latest."""
    with only_data(find_checkpoint(source)) as checkpoint:
        return provenance_of(checkpoint)


def read_teacher(folder: str | Path) -> Provenance:
    """The provenance of whatever wrote a folder of pseudo-labels."""
    path = Path(folder, TEACHER_FILE)
    try:
        return Provenance.from_json(read_text(path)) if path.exists() else Provenance()
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _fingerprints(dataset: Any) -> Iterator[bytes]:
    if isinstance(dataset, FaceDataset):
        for entry in dataset.data_list:
            with suppress(OSError):  # The loader reports an unreadable photo, if it is ever drawn.
                yield from of_face(dataset.faces[entry["id"]])
    elif hasattr(dataset, "datasets") or hasattr(dataset, "dataset"):
        for part in getattr(dataset, "datasets", None) or [dataset.dataset]:
            yield from _fingerprints(part)
    elif isinstance(dataset, BaseDataset):
        for path in {dataset.get_data_info(i).get("img_path", "") for i in range(len(dataset))}:
            with suppress(OSError):
                yield of_photo(path)


def _project(config: Config) -> dict[str, Any]:
    return {PROJECT_KEY: describe_project(config)} if config.filename else {}


def _starting_points(config: Config) -> Iterator[Provenance]:
    yield from map(read_provenance, arbiters_da_nets(config))
    for source in pretrained_sources(config):
        # A published backbone has no record, and its terms are for the config's card to give.
        at_hand = source.startswith(SHIPPED) or Path(source).is_file()
        if at_hand and (found := read_provenance(source)) != Provenance():
            yield found


def _teachers(config: Config) -> Iterator[Provenance]:
    dataset = dataset_of(config, "train_dataloader")
    folders = ({**dataset, **part}.get("pseudo_labels") for part in parts_of(dataset))
    return map(read_teacher, dict.fromkeys(filter(None, folders)))
