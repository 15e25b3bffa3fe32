"""Static int8 for the trunk, and what it costs."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

from mmdvln.deploy.crops import Crop
from mmdvln.geometry import width_height
from mmdvln.runtime.locator import Locator
from mmdvln.runtime.model import Model

# The tracer names a node by the modules that it ran in, and numbers a module's later calls.
_TRUNK = re.compile(
    r"/(backbone|neck|decision_backbone)(_\d+)?/|/(whole_face|decision)(_\d+)?/(Conv|Relu)$"
)
# A soft-argmax inside the backbone stays in float, as the head's does: 8 bits cannot hold a place.
_POSITIONS = re.compile(r"/position_pooling(_\d+)?/[^/]+$")
_OPERATORS = ["Conv", "Gemm", "MatMul", "Add", "Relu", "Clip", "MaxPool", "Resize"]

Feed = dict[str, np.ndarray]


class _Feeds(quantization.CalibrationDataReader):
    def __init__(self, feeds: Iterable[Feed]) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> Feed | None:
        return next(self._feeds, None)


def quantize(
    graph: onnx.ModelProto,
    feeds: Iterable[Feed],
    folder: Path,
    fixed: dict[str, list[Feed]] | None = None,
) -> onnx.ModelProto:
    """Quantize the backbones, the neck and the heads' hidden layers, from some of a graph's inputs.

    Weights get 7 bits. Without VNNI, x86 adds two 8-bit products in a 16-bit sum that saturates,
    and 2 x 255 x 64 is the most that fits.

    Args:
        fixed: The ``scale`` and ``zero_point`` of tensors that are not to be calibrated.
    """
    onnx.save(graph, folder / "plain.onnx")
    names = [node.name for node in graph.graph.node]
    quantization.quantize_static(
        folder / "plain.onnx",
        folder / "quantized.onnx",
        _Feeds(feeds),
        quant_format=quantization.QuantFormat.QDQ,
        op_types_to_quantize=_OPERATORS,
        nodes_to_exclude=[x for x in names if _POSITIONS.search(x) or not _TRUNK.search(x)],
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
        extra_options={"CalibMovingAverage": True, "TensorQuantOverrides": fixed or {}},
    )
    return onnx.load(folder / "quantized.onnx")


def mean_errors(path: Path, crops: Sequence[Crop]) -> dict[str, float]:
    """Each markup's mean error over the box's diagonal, as the runtime gives it."""
    model = Model(path)
    locators = {name: Locator(model, name) for name in {crop.markup for crop in crops}}
    size = width_height(model.info.input_size)
    errors = defaultdict(list)
    for crop in crops:
        (points,) = locators[crop.markup].read([crop.image])["points"] * size
        errors[crop.markup].append(np.nanmean(crop.errors(points[: len(crop.points)])))
    return {name: float(np.mean(values)) for name, values in errors.items()}
