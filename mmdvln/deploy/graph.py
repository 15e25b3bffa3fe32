"""From a model to an ONNX graph whose ``rows`` input picks the points."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from mmdeploy.apis.core.pipeline_manager import no_mp
from mmdeploy.apis.onnx import export
from mmdeploy.utils import get_backend, get_onnx_config
from mmengine.config import Config
from torch import Tensor, nn

from mmdvln.models import DANet
from mmdvln.runtime.metadata import METADATA_KEY, ModelInfo


class RowsModel(nn.Module):
    """What the file computes. MMDeploy's own wrapper passes a model nothing but the crops."""

    def __init__(self, model: DANet, info: ModelInfo) -> None:
        super().__init__()
        self.model = model
        self.one_pass = info.decision == "caller"
        self.eval()

    def forward(self, inputs: Tensor, rows: Tensor) -> tuple[Tensor, ...]:
        model: Any = self.model
        if not self.one_pass:
            return model.read_points(inputs, model.head, rows)
        feats = model.extract_feat(inputs)  # The caller mirrors, where it is told to.
        points, scores, *extras = model.head(feats, rows)
        return points, scores, model.mirror_chance(inputs, feats), *extras


def trace(model: DANet, info: ModelInfo, deploy_config: Config, folder: Path) -> onnx.ModelProto:
    """Export through MMDeploy, and fold whatever depends on neither input."""
    options = get_onnx_config(deploy_config)
    axes = {name: dict(axis) for name, axis in options.dynamic_axes.items()}
    axes["rows"] = {0: "count"}
    axes |= {name: {0: "faces"} for name in info.outputs}
    for name in {"points", "scores", "depth"} & set(info.outputs):
        axes[name][1] = "count"
    batch = 1 if fixed_batch(model) else 2
    if batch == 1:
        axes = {name: {k: v for k, v in of.items() if v != "faces"} for name, of in axes.items()}
    crops = torch.zeros(batch, info.channels, info.input_size, info.input_size)
    inputs = {options.input_names[0]: crops, "rows": torch.tensor(info.rows())}
    traced = folder / "traced.onnx"
    run_mmdeploy(RowsModel(model, info), inputs, info.outputs, axes, deploy_config, traced)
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
    """Write a graph with its metadata, and with the default markup as the default ``rows``."""
    final = onnx.ModelProto()
    final.CopyFrom(graph)
    final.graph.initializer.append(
        onnx.numpy_helper.from_array(np.array(info.rows(), np.int64), "rows")
    )
    # Inferred shapes would be rebuilt on loading, and ONNX Runtime lists every domain it knows.
    del final.graph.value_info[:]
    standard = next(entry.version for entry in final.opset_import if not entry.domain)
    del final.opset_import[:]
    final.opset_import.add(domain="", version=standard)
    points = final.graph.output[0].type.tensor_type.shape
    points.dim[2].dim_value = 2
    onnx.helper.set_model_props(final, {METADATA_KEY: info.to_json()})
    onnx.checker.check_model(final)
    onnx.save(final, path)
