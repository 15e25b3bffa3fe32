"""From a model to an ONNX graph whose ``rows`` input picks the points."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
import torch
from mmdeploy.apis.core.pipeline_manager import no_mp
from mmdeploy.apis.onnx import export
from mmdeploy.utils import get_backend, get_onnx_config
from mmengine.config import Config
from torch import Tensor, nn

from mmdvln.deploy.decoding import CodecReader, raw_outputs
from mmdvln.dvln import FlipArbiter
from mmdvln.geometry import width_height
from mmdvln.models.heads.point_reader import PointReader
from mmdvln.runtime.cropping import Cropper
from mmdvln.runtime.metadata import METADATA_KEY, ModelInfo


class RowsModel(nn.Module):
    """What the file computes. MMDeploy's own wrapper passes a model nothing but the crops."""

    def __init__(self, model: Any, info: ModelInfo, reader: PointReader | None = None) -> None:
        super().__init__()
        self.model, self.info = model, info
        if reader is None and info.codec:
            reader = CodecReader(model.head, info.markups, info.input_size)
        self.reader: Any = model.head if reader is None else reader
        self.eval()

    def forward(self, inputs: Tensor, rows: Tensor) -> tuple[Tensor, ...]:
        """The outputs that ``ModelInfo.outputs`` names."""
        points, *others = self.read(inputs, rows)
        if self.info.affine == "udp":  # MMPose's fractions are then of one pixel fewer.
            cropper = Cropper(self.info)
            points = points * torch.tensor((cropper.span / cropper.size).tolist())
        return points, *others

    def read(self, inputs: Tensor, rows: Tensor) -> tuple[Tensor, ...]:
        """The same, with the points as MMPose maps them back to the image."""
        model, reader = self.model, self.reader
        if self.info.decision == "caller":  # who mirrors, where it is told to
            feats = model.extract_feat(inputs)
            points, scores, *extras = reader(feats, rows)
            return points, scores, model.mirror_chance(inputs, feats), *extras
        if isinstance(model, FlipArbiter) or not self.info.codec:
            return model.read_points(inputs, reader, rows)
        feats = model.extract_feat(inputs)
        if not model.test_cfg.get("flip_test"):
            return reader(feats, rows)
        return reader.flip_tested(feats, model.extract_feat(inputs.flip(3)), rows, model.test_cfg)


class _WithRawOutputs(nn.Module):
    """Puts first what the default markup's head gives, for those who decode it themselves."""

    def __init__(self, rows_model: RowsModel) -> None:
        super().__init__()
        self.rows_model = rows_model
        self.eval()

    def forward(self, inputs: Tensor, rows: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.by_name(inputs, rows).values())

    def by_name(self, inputs: Tensor, rows: Tensor) -> dict[str, Tensor]:
        info, passes = self.rows_model.info, []
        head = self.rows_model.reader.heads[info.markups.index(info.markup())]
        with head.register_forward_hook(lambda _, __, given: passes.append(raw_outputs(given))):
            found = dict(zip(info.outputs, self.rows_model(inputs, rows), strict=True))
        raw = passes[0]
        if info.decision == "graph":
            for name, mirrored in passes[1].items():
                chosen = (found["mirror"] > 0.5).reshape(-1, *[1] * (mirrored.dim() - 1))
                raw[name] = torch.where(chosen, mirrored, raw[name])
        return raw | found


def trace(model: Any, info: ModelInfo, deploy_config: Config, folder: Path) -> onnx.ModelProto:
    """Export through MMDeploy, and fold whatever depends on neither input."""
    batch = 1 if fixed_batch(model) else 2
    crops = torch.zeros(batch, info.channels, *width_height(info.input_size)[::-1])
    inputs = {"input": crops, "rows": torch.tensor(info.rows())}
    module: Any = RowsModel(model, info)
    outputs = info.outputs
    if info.codec:
        module = _WithRawOutputs(module)
        with torch.no_grad():
            outputs = list(module.by_name(*inputs.values()))
    axes = {name: {0: "faces"} if batch > 1 else {} for name in ("input", *outputs)}
    axes["rows"] = {0: "count"}
    for name in {"points", "scores", "depth"} & set(outputs):
        axes[name][1] = "count"
    traced = folder / "traced.onnx"
    run_mmdeploy(module, inputs, outputs, axes, deploy_config, traced)
    settings = onnxruntime.SessionOptions()
    # The basic level writes standard operators only, the same on every processor.
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    settings.optimized_model_filepath = str(folder / "folded.onnx")
    onnxruntime.InferenceSession(traced, settings, ["CPUExecutionProvider"])
    return onnx.load(settings.optimized_model_filepath)


def fixed_batch(model: nn.Module) -> bool:
    """Whether the file takes one face at a time. Swin's windows trace the batch as a constant."""
    return any(type(module).__name__ == "SwinTransformer" for module in model.modules())


def run_mmdeploy(
    model: nn.Module,
    inputs: dict[str, Tensor],
    outputs: list[str],
    axes: dict[str, dict[int, str]],
    deploy_config: Config,
    path: Path,
) -> None:
    """Trace a module under MMDeploy's rewriters, into an ``.onnx`` file."""
    # The tracer warns of each size that becomes a constant. The parity check settles whether any
    # should not have.
    with no_mp(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        export(
            model,
            tuple(inputs.values()),
            str(path.with_suffix("")),
            backend=get_backend(deploy_config),
            context_info={"deploy_cfg": deploy_config},
            input_names=list(inputs),
            output_names=outputs,
            opset_version=get_onnx_config(deploy_config).opset_version,
            dynamic_axes=axes,
            keep_initializers_as_inputs=False,
        )


def save(graph: onnx.ModelProto, info: ModelInfo, path: Path) -> None:
    """Write a graph with its metadata."""
    final = onnx.ModelProto()
    final.CopyFrom(graph)
    # Inferred shapes would be rebuilt on loading, and ONNX Runtime lists every domain it knows.
    del final.graph.value_info[:]
    standard = next(entry.version for entry in final.opset_import if not entry.domain)
    del final.opset_import[:]
    final.opset_import.add(domain="", version=standard)
    points = next(output for output in final.graph.output if output.name == "points")
    points.type.tensor_type.shape.dim[2].dim_value = 2
    onnx.helper.set_model_props(final, {METADATA_KEY: info.to_json()})
    onnx.checker.check_model(final)
    onnx.save(final, path)
