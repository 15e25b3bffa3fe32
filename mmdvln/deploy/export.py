"""From a config and a checkpoint to one checked model file."""

from __future__ import annotations

import copy
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mmdeploy.apis import build_task_processor
from mmengine.config import Config
from mmpose.models import TopdownPoseEstimator
from mmpose.registry import MODELS

from mmdvln.configs import FOLDER
from mmdvln.deploy import graph
from mmdvln.deploy.calibration import Calibration, calibrate
from mmdvln.deploy.crops import (
    as_inputs,
    missing_sets,
    random_images,
    training_crops,
    validation_crops,
)
from mmdvln.deploy.describe import describe
from mmdvln.deploy.framing import measure_framing
from mmdvln.deploy.int8 import mean_errors, quantize
from mmdvln.deploy.parity import BATCHES, ParityError, check_parity
from mmdvln.deploy.plain import why_plain, write_plain
from mmdvln.dvln import FlipArbiter
from mmdvln.engine.launch import check_data
from mmdvln.engine.work_folder import was_trained_by
from mmdvln.files.writing import claim, protect, replacing
from mmdvln.models import DANet
from mmdvln.models.da_net import check_fit
from mmdvln.models.provenance import (
    PROVENANCE_KEY,
    UNSTATED,
    Provenance,
    is_research_only,
    provenance_of,
    stated_licence,
)
from mmdvln.models.stored import find_checkpoint, only_data, save_half
from mmdvln.models.trained_side import check_side
from mmdvln.runtime.metadata import ModelInfo
from mmdvln.runtime.model import WEIGHTS
from mmdvln.settings.tree import head_kind, kind

_VALIDATION_FACES = 1000  # from each set
_TRAINING_FACES = 64
_INT8_BATCH = 8


@dataclass
class Report:
    """What an export measured.

    Attributes:
        info: The file's metadata.
        missing: The validation sets that were not there.
        calibrations: The fit of each markup that had validation faces.
        real_faces: Whether the comparison with PyTorch ran on faces, and not on random images.
        distance: The largest distance of a float32 point from PyTorch's, in pixels.
        errors: For int8, each markup's mean validation error in float32 and in int8.
        ties: The share of a codec's points that rounding moved, which ``distance`` leaves out.
    """

    info: ModelInfo
    missing: list[str]
    calibrations: dict[str, Calibration]
    real_faces: bool
    distance: float
    errors: dict[str, tuple[float, float]] = field(default_factory=dict)
    ties: float = 0.0


def export(
    config: Config,
    checkpoint: str | Path,
    out: str | Path,
    *,
    int8: bool = False,
    one_pass: bool = False,
    name: str | None = None,
    licence: str | None = None,
    weights_out: str | Path | None = None,
) -> Report:
    """Calibrate the scores, export, and check the result. A failure leaves older files whole.

    Args:
        checkpoint: A file, a work folder, or ``mmdvln://`` and the name of shipped weights.
        int8: Quantize the trunk, with ranges from the config's training faces.
        one_pass: For a ``FlipArbiter``, leave the mirroring to the caller.
        licence: In place of the run's own terms. Inherited and research-only ones stay.
        weights_out: Also save the calibrated weights, as half-precision safetensors.
    """
    out = Path(out)
    if weights_out is not None and Path(weights_out).suffix != ".safetensors":
        raise ValueError(f"{weights_out}: the weights' name must end in .safetensors")
    checkpoint = _check_paths(config, checkpoint, out, weights_out)
    if cause := why_plain(config):
        raise ValueError(f"{config.filename}: {cause}; use export_plain")
    if int8:
        check_data(config, "train_dataloader")
    with replacing(out) as result, tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        model, deploy_config = load_model(config, checkpoint)
        if one_pass:
            model.test_cfg["flip_test"] = False
        provenance = _provenance(config, checkpoint, licence)
        info = describe(config, model, one_pass, name, provenance)
        known = {markup.name for markup in info.markups}
        crops = validation_crops(config, info, _VALIDATION_FACES)
        images = [crop.image for crop in crops] or random_images(info.input_size, sum(BATCHES))
        labelled = [crop for crop in crops if crop.markup in known]
        if info.affine:
            info = measure_framing(info, labelled)
        fits = calibrate(model, info, labelled)

        traced = graph.trace(model, info, deploy_config, folder)
        graph.save(traced, info, result)
        try:
            distance, ties = check_parity(model, result, images)
        except ParityError as error:
            raise ParityError(f"{out} was not written: {error}") from None
        missing = missing_sets(config, "val_dataloader")
        report = Report(info, missing, fits, bool(crops), distance, ties=ties)

        if int8:
            before = mean_errors(result, labelled)
            rows = np.zeros(1, np.int64)
            feeds = ({"input": batch, "rows": rows} for batch in _batches(config, model, info))
            graph.save(quantize(traced, feeds, folder), info, result)
            after = mean_errors(result, labelled)
            report.errors = {markup: (before[markup], after[markup]) for markup in before}
        if weights_out is not None:
            side = next(iter(info.standardized.values()), None)
            meta = {PROVENANCE_KEY: provenance.to_json()}
            save_half({"state_dict": model.state_dict(), "meta": meta}, weights_out, side)
    return report


def export_plain(config: Config, checkpoint: str | Path, out: str | Path) -> list[str]:
    """Export the raw outputs of a model that ``Landmarker`` cannot run, checked against PyTorch.

    Returns:
        The names and shapes of the file's input and outputs.
    """
    out = Path(out)
    checkpoint = _check_paths(config, checkpoint, out, None)
    with replacing(out) as result, tempfile.TemporaryDirectory() as scratch:
        model, deploy_config = load_model(config, checkpoint)
        try:
            tensors = write_plain(model, config, deploy_config, Path(scratch, "result.onnx"))
        except ParityError as error:
            raise ParityError(f"{out} was not written: {error}") from None
        result.write_bytes(Path(scratch, "result.onnx").read_bytes())
    return tensors


def load_model(config: Config, checkpoint: str) -> tuple[Any, Config]:
    """The model as MMDeploy's task processor builds it, and the deploy config to trace it with."""
    config = copy.deepcopy(config)
    head = config.get("model", {}).get("head", {})
    own_head = head_kind(head) == "MultiMarkupRegressionHead"
    if own_head and kind(config.model) == "TopdownPoseEstimator" and head.get("in_channels"):
        config.model.type = "DANet"  # The same weights, with a forward pass that takes rows.
    estimator = MODELS.get(config.get("model", {}).get("type", "None"))
    needed = DANet if own_head else TopdownPoseEstimator
    if not (isinstance(estimator, type) and issubclass(estimator, needed)):
        raise ValueError(
            f"{config.filename}: its model is no DANet or FlipArbiter, "
            "nor a TopdownPoseEstimator whose head has its in_channels"
        )
    deploy_config = Config.fromfile(FOLDER / "deploy" / "onnxruntime.py")
    flip_test = (config.model.get("test_cfg") or {}).get("flip_test", False)
    processor = build_task_processor(config, deploy_config, "cpu")
    try:
        with only_data(checkpoint) as content:
            model = processor.build_pytorch_model(checkpoint)
        if own_head:
            model.head.rows(*model.head.table.markups)  # raises if the checkpoint lacks one
        if not isinstance(model, DANet):  # which has refused weights that do not fit
            check_fit(model.state_dict(), content.get("state_dict", content), "data_preprocessor.")
        if isinstance(model, FlipArbiter):
            check_side(content, model.side, "it")
    except (ValueError, RuntimeError) as error:
        cause = str(error).partition("\n")[0].removeprefix(f"{checkpoint}: ")
        raise ValueError(
            f"{checkpoint} cannot be loaded into {config.filename}: {cause}"
        ) from error
    if damaged := [key for key, value in model.state_dict().items() if not value.isfinite().all()]:
        raise ValueError(f"{checkpoint}: {damaged[0]} is not finite; the training diverged")
    model.dataset_meta = content.get("meta", {}).get("dataset_meta")  # as init_model does
    model.test_cfg["flip_test"] = flip_test  # MMDeploy turns it off
    return model, deploy_config


def _provenance(config: Config, checkpoint: str, licence: str | None) -> Provenance:
    """The checkpoint's. If it states no licence, only its own config can give it a free one."""
    with only_data(checkpoint) as content:
        found, meta = provenance_of(content), content.get("meta", {})
    if licence:
        return found.relicensed(licence)
    stated, own = stated_licence(config), was_trained_by(config, meta)
    if found.licence == UNSTATED and (own or is_research_only(stated)):
        return replace(found, licence=stated)
    return found


def _check_paths(
    config: Config, checkpoint: str | Path, out: Path, weights_out: str | Path | None
) -> str:
    """Find the checkpoint, and refuse to write over it or the config."""
    checkpoint = find_checkpoint(checkpoint)
    try:
        protect([out, weights_out], [checkpoint, config.filename, *WEIGHTS.iterdir()])
    except ValueError as error:
        raise ValueError(
            "The export would replace its own input or output, and the model and its weights "
            f"need a file each. {error}"
        ) from None
    for path in map(Path, filter(None, (out, weights_out))):
        try:
            claim(path, overwrite=True)
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            cause = error.strerror or "it is not a regular file"
            raise OSError(f"{path} cannot be written: {cause}") from error
    return checkpoint


def _batches(config: Config, model: Any, info: ModelInfo) -> Iterator[np.ndarray]:
    """Training faces from every set, shuffled, with every other one mirrored."""
    crops = training_crops(config, info, _TRAINING_FACES)
    if not crops:
        raise ValueError(f"{config.filename}: int8 needs training faces, and it names none")
    order = np.random.default_rng(0).permutation(len(crops))
    images = [cv2.flip(crops[i].image, 1) if i % 2 else crops[i].image for i in order]
    batch = 1 if graph.fixed_batch(model) else _INT8_BATCH
    for start in range(0, len(images), batch):
        yield as_inputs(model, info, images[start : start + batch]).numpy()
