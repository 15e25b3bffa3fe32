"""One model config with one deploy config: what the exported file gives, and whether it can."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from mmdeploy.utils import (
    Backend,
    get_backend,
    get_codebase_config,
    get_ir_config,
    get_model_inputs,
)
from mmengine.config import Config

from mmdvln.datasets.metainfo import awaits_data
from mmdvln.deploy.codecs import DECODERS
from mmdvln.deploy.decoding import HEADS, REGRESSION_HEADS
from mmdvln.geometry import width_height
from mmdvln.models.heads.markup_head import MarkupHead
from mmdvln.settings.tree import dataset_of, decoding_head, head_kind, kind, nodes

SDK_OUTPUTS = ["simcc_x", "simcc_y"]
"""The points in crop pixels, and the scores.

Of the SDK's decoders, only SimCC's can pass on a graph's own points with their scores, and it looks
for these names.
"""

_POINT_OUTPUTS = (["points", "scores"], ["output"], SDK_OUTPUTS)


@dataclass
class Road:
    """The deploy config's ``output_names`` say what is wanted of the model."""

    config: Config
    deploy_config: Config

    @property
    def backend(self) -> Backend:
        return get_backend(self.deploy_config)

    @property
    def codec(self) -> Any:
        """The config of what decodes the head's outputs."""
        return decoding_head(self.config.model.head).get("decoder") or {}

    @property
    def steps(self) -> list[Any]:
        """The test pipeline."""
        return list(dataset_of(self.config, "test_dataloader").get("pipeline", ()))

    def step(self, name: str) -> Any:
        """The test pipeline's step of that type; empty if it has none."""
        return next(nodes(self.steps, name), {})

    @property
    def input_size(self) -> tuple[int, int]:
        return width_height(self.codec["input_size"])

    @property
    def pixels(self) -> tuple[int, int]:
        """What turns fractions of the crop into its pixels. UDP's 1 is the last pixel's centre."""
        width, height = self.input_size
        udp = self.step("TopdownAffine").get("use_udp")
        return (width - 1, height - 1) if udp else (width, height)

    @property
    def named(self) -> list[str]:
        """The outputs that the deploy config named, before the SDK's were added to it."""
        names = list(get_ir_config(self.deploy_config).get("output_names") or ["output"])
        return (names[-2:] == SDK_OUTPUTS and names[:-2]) or names

    @property
    def outputs(self) -> list[str]:
        """All of the file's outputs. An export is not told of ``--dump-info``, so any serves it."""
        return self.named if self.is_raw else list(dict.fromkeys(self.named + SDK_OUTPUTS))

    @property
    def is_raw(self) -> bool:
        """Whether the file gives what one of MMPose's heads gives, as MMDeploy's own files do."""
        return kind(self.config.model) != "FlipArbiter" and self.named == self._raw_outputs

    @property
    def simcc_is_decoded(self) -> bool:
        """Whether MMDeploy's own ``export_postprocess`` makes points of raw SimCC outputs."""
        wanted = get_codebase_config(self.deploy_config).get("export_postprocess", False)
        return wanted and self.named == SDK_OUTPUTS

    def faults(self, model: Any, loaded: bool) -> Iterator[str]:
        """Why the export cannot work, each with what to do instead.

        Args:
            loaded: Whether the model has its checkpoint, which may be what brings its markups.
        """
        if kind(self.config.model.head) == "CandidateDecisionHead":
            yield "A decision alone has no points for MMDeploy. Export it with `mmdvln export`."
            return
        markups = self.config.model.head.get("markups")
        markups_known = loaded or (markups and not any(map(awaits_data, markups)))
        if isinstance(model.head, MarkupHead) and markups_known:
            markup = model.head.markup()  # raises if test_cfg.markup is none of the head's
            if hasattr(model.head, "rows"):
                model.head.rows(markup)  # raises if the checkpoint lacks it
        if self.config.model.test_cfg.get("output_keypoint_indices") is not None:
            yield "MMDeploy ignores test_cfg.output_keypoint_indices. Pick the points afterwards."
        yield from self._output_faults(model)
        yield from self._shape_faults()
        if self.backend == Backend.NCNN:
            yield from self._ncnn_faults()
        if self.backend == Backend.OPENVINO and not _has_openvino():
            yield (
                "MMDeploy needs OpenVINO's `mo` on the PATH, and the API that OpenVINO 2024 "
                "removed. Run: pip install openvino-dev==2023.3.0"
            )

    @property
    def _raw_outputs(self) -> list[str] | None:
        """MMDeploy's names for the head's own outputs, where it has some."""
        if kind(self.codec) == "SimCCLabel":
            return SDK_OUTPUTS
        regresses = kind(decoding_head(self.config.model.head)) == "RegressionHead"
        return ["output"] if regresses or kind(self.codec).endswith("Heatmap") else None

    def _output_faults(self, model: Any) -> Iterator[str]:
        extras = ["mirror"] if kind(self.config.model) == "FlipArbiter" else []
        if self.backend != Backend.NCNN:
            extras += getattr(model.head, "extras", [])
        if [name for name in self.named if name not in extras] not in _POINT_OUTPUTS:
            yield (
                f"{self._deploy_name} asks for the outputs {self.named}. Set its output_names to "
                f"one of {', '.join(map(str, _POINT_OUTPUTS))}"
                + (f", followed by any of {extras}" if extras else "")
            )
        head = self.config.model.head
        head = head_kind(head.head if kind(head) == "MultiMarkupHead" else head)
        known = head in (*HEADS, *REGRESSION_HEADS) and kind(self.codec) in DECODERS
        if not (self.is_raw or known or head == "MultiMarkupRegressionHead"):
            yield (
                f"The points of a {head} with {kind(self.codec) or 'no decoder'} cannot be "
                "decoded in the graph. `mmdvln export` writes the head's own outputs."
            )

    def _shape_faults(self) -> Iterator[str]:
        """OpenVINO and TensorRT build for the shapes that they are told, and not for the file's."""
        width, height = self.input_size
        for given in get_model_inputs(self.deploy_config):
            shapes = given.get("opt_shapes") or {}
            shapes = list(shapes.values() if isinstance(shapes, dict) else shapes)
            shapes += [ranges["opt_shape"] for ranges in given.get("input_shapes", {}).values()]
            for shape in shapes:
                if list(shape[2:]) != [height, width]:
                    yield (
                        f"{self._deploy_name} builds for inputs of {list(shape)}, and the model "
                        f"takes {[*shape[:2], height, width]}. Write that in its "
                        "backend_config.model_inputs, or for OpenVINO use "
                        "configs/deploy/openvino.py, which fits any size."
                    )

    def _ncnn_faults(self) -> Iterator[str]:
        if not self.is_raw and head_kind(self.config.model.head) != "MultiMarkupRegressionHead":
            instead = "Use ONNX Runtime or OpenVINO"
            if kind(self.config.model) != "FlipArbiter" and self._raw_outputs:
                instead = f"Set output_names={self._raw_outputs} in {self._deploy_name}"
            yield f"ncnn lacks the layers that decode {kind(self.codec)} in the graph. {instead}."
        if not _has_ncnn():
            yield (
                "ncnn needs `pip install ncnn`, and mmdeploy_onnx2ncnn on the PATH. MMDeploy's "
                "wheel lacks that program: build MMDeploy with -DMMDEPLOY_TARGET_BACKENDS=ncnn."
            )

    @property
    def _deploy_name(self) -> str:
        return self.deploy_config.filename or "the deploy config"


def _has_ncnn() -> bool:
    from mmdeploy.backend.ncnn.init_plugins import get_onnx2ncnn_path  # which imports ncnn

    return bool(get_onnx2ncnn_path()) and _installed("ncnn")


def _has_openvino() -> bool:
    return bool(shutil.which("mo")) and _installed("openvino.inference_engine")


def _installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ImportError:  # Its parent package is missing.
        return False
