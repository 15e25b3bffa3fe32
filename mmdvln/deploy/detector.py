"""From a trained ``FaceDetector`` to the int8 file that ``DetectorNetwork`` opens."""

from __future__ import annotations

import inspect
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from mmengine.config import Config
from mmengine.registry import DefaultScope
from mmpose.registry import DATASETS, MODELS
from torch import Tensor, nn

from mmdvln.deploy.int8 import Feed, quantize
from mmdvln.files.writing import write_whole
from mmdvln.models.face_detector import MEAN, STD, FaceDetector, decode, normalised
from mmdvln.models.provenance import provenance_of
from mmdvln.models.stored import find_checkpoint, read_checkpoint

_CALIBRATION_SCENES = 300


class _Candidates(nn.Module):
    """What the file computes, from one normalised view."""

    def __init__(self, model: FaceDetector) -> None:
        super().__init__()
        self.backbone, self.neck, self.head = model.backbone, model.neck, model.head

    def forward(self, view: Tensor) -> Tensor:
        return decode(self.head(*self.neck(self.backbone(view)))[0])


def export_detector(config: Config, checkpoint: str | Path, out: Path) -> None:
    """Write a file from ``view``, 8-bit (1, H, W, 3), to ``candidates``, as ``decode`` gives them.

    The 8-bit ranges come from the config's validation scenes.
    """
    stored = read_checkpoint(find_checkpoint(checkpoint))
    with DefaultScope.overwrite_default_scope(config.default_scope):
        model, scenes = MODELS.build(config.model), DATASETS.build(config.val_dataloader.dataset)
    model.load_state_dict(stored["state_dict"])
    views = [normalised(scenes[index]["inputs"][None]) for index in range(_CALIBRATION_SCENES)]
    levels: Feed = {"scale": np.array(1 / STD, np.float32), "zero_point": np.array(MEAN, np.uint8)}
    with tempfile.TemporaryDirectory() as folder:
        graph = _trace(_Candidates(model).eval(), views[0], Path(folder, "float.onnx"))
        feeds = ({"input": view.contiguous().numpy()} for view in views)
        graph = quantize(graph, feeds, Path(folder), {"input": [levels]})
    _take_bytes(graph.graph)
    onnx.helper.set_model_props(graph, {"licence": provenance_of(stored).terms})
    write_whole(out, graph.SerializeToString())


def _trace(model: nn.Module, view: Tensor, path: Path) -> onnx.ModelProto:
    options: dict[str, Any] = {"input_names": ["input"], "output_names": ["candidates"]}
    options["dynamic_axes"] = {"input": {2: "height", 3: "width"}, "candidates": {0: "count"}}
    if "dynamo" in inspect.signature(torch.onnx.export).parameters:
        options["dynamo"] = False  # The quantizer picks nodes by the names that tracing gives.
    torch.onnx.export(model, (view,), str(path), opset_version=17, **options)
    return onnx.load(path)


def _take_bytes(graph: onnx.GraphProto) -> None:
    """Quantizing the input gives back the image's own levels, so take those in the first place."""
    (first,) = (node for node in graph.node if "input" in node.input)
    first.CopyFrom(onnx.helper.make_node("Transpose", ["view"], first.output, perm=(0, 3, 1, 2)))
    shape = 1, "height", "width", 3
    graph.input[0].CopyFrom(
        onnx.helper.make_tensor_value_info("view", onnx.TensorProto.UINT8, shape)
    )
