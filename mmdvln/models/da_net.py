"""DA-Net: MMPose's top-down estimator, made safe to swap backbones in."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from mmengine.config import Config
from mmpose.models import TopdownPoseEstimator
from mmpose.models.utils import check_and_update_config
from mmpose.registry import MODELS
from mmpose.utils.typing import ConfigType, OptConfigType, SampleList
from torch import Tensor, nn

from mmdvln.datasets.metainfo import as_markup, plain_metainfo
from mmdvln.geometry import Size, plain_size, width_height
from mmdvln.models.backbones import FaceVGG
from mmdvln.models.blocks import last_level
from mmdvln.models.heads.markup_head import MarkupHead
from mmdvln.models.heads.point_reader import PointReader
from mmdvln.models.inferencer_detector import offer_to_the_inferencer
from mmdvln.models.pretrained import load_backbone, split_pretrained
from mmdvln.settings.running import ChecksItsRun, check_for_inference
from mmdvln.settings.tree import decoding_head


@MODELS.register_module()
class DANet(ChecksItsRun, TopdownPoseEstimator):
    """A backbone, an optional neck and a ``MultiMarkupRegressionHead``, or any other head.

    Note:
        Beyond ``TopdownPoseEstimator``, it measures the backbone's outputs, so that a config can
        change the backbone alone, and it refuses weights that do not fit where MMEngine only warns.

    Args:
        backbone: Any of MMPose's. A ``Pretrained`` ``init_cfg`` may name ``hf://owner/model``.
        head: Any head's config.
        neck: Any neck's config.
        train_cfg: ``bf16`` is true, false or ``auto``: mixed precision where the device has it.
        test_cfg: ``markup`` is what unlabelled faces get. ``flip_test`` is as in MMPose.
        **kwargs: As for ``TopdownPoseEstimator``.
    """

    def __init__(
        self, backbone: ConfigType, head: ConfigType, neck: OptConfigType = None, **kwargs: Any
    ) -> None:
        backbone, pretrained = split_pretrained(backbone)
        # The host insists on a head, and ours cannot be built until the backbone is measured.
        super().__init__(backbone, head={"type": nn.Identity}, **kwargs)
        neck, head = check_and_update_config(neck, head)
        self._pretrained = {"backbone": pretrained}
        self.input_size: Size = plain_size(decoding_head(head)["decoder"]["input_size"])
        feats = self._probe(self.backbone)
        if neck is not None:
            if neck["type"] == "MergeNeck":
                neck = {"in_channels": [x.shape[1] for x in feats if x.dim() == 4], **neck}
            self.neck = MODELS.build(neck)
            feats = self._probe(self.neck, feats)
        if head.get("readout") == "spatial" and feats[-1].dim() != 4:
            raise ValueError("The spatial read-out needs a feature map: add a MergeNeck")
        self.feature_channels: int = last_level(feats).shape[1]
        self.own_head = issubclass(MODELS.get(head["type"]), PointReader)
        measured = {"in_channels": self.feature_channels} if self.own_head else {}
        self.head = MODELS.build({**measured, **head})
        self.head.test_cfg = self.test_cfg
        positions = self.backbone.positions if isinstance(self.backbone, FaceVGG) else 0
        if positions and self.own_head and neck is None:
            self.head.regressors.start_from_positions(positions)
        # Some of MMPose's heads view their input in ways that channels-last memory forbids.
        self._layout = torch.channels_last if self.own_head else torch.contiguous_format
        nn.Module.to(self, memory_format=self._layout)  # type: ignore[call-overload]

    @property
    def dataset_meta(self) -> dict[str, Any]:
        """The metainfo of the markup that the head predicts.

        MMPose's API sets the first training set's, which need not be that one.
        """
        given = self._dataset_meta
        if not isinstance(self.head, MarkupHead):
            return given
        markup = self.head.markup()
        return given if given and as_markup(given) == markup else plain_metainfo(markup)

    @dataset_meta.setter
    def dataset_meta(self, value: dict[str, Any]) -> None:
        self._dataset_meta = value

    @property
    def cfg(self) -> Config:
        """The whole config, which ``init_model`` and ``MMPoseInferencer`` leave on their model."""
        return self._cfg

    @cfg.setter
    def cfg(self, config: Config) -> None:
        check_for_inference(config)
        offer_to_the_inferencer()
        self._cfg = config

    def init_weights(self) -> None:
        super().init_weights()
        for name, source in self._pretrained.items():
            if source:
                load_backbone(getattr(self, name), source)

    def extract_feat(self, inputs: Tensor) -> tuple[Tensor, ...]:
        feats = super().extract_feat(inputs)
        return (feats,) if isinstance(feats, Tensor) and self.own_head else feats

    def read_points(self, inputs: Tensor, reader: PointReader, rows: Tensor) -> tuple[Tensor, ...]:
        """Points, scores and any extras, for some rows of a table. This is what gets exported."""
        plain = reader(self.extract_feat(inputs), rows)
        if not self.test_cfg.get("flip_test"):
            return plain
        mirrored = reader.read_mirrored(self.extract_feat(inputs.flip(3)), rows)
        return reader.average(plain, mirrored, rows)

    def _forward(self, inputs: Tensor, data_samples: SampleList | None = None) -> Any:
        """``read_points`` for the default markup, or the raw outputs of one of MMPose's heads."""
        if not self.own_head:
            return super()._forward(inputs, data_samples)
        return self.read_points(inputs, self.head, self.head.rows(self.head.markup()))

    def loss(self, inputs: Tensor, data_samples: SampleList) -> dict[str, Tensor]:
        with self.mixed_precision(inputs.device):
            return super().loss(inputs.contiguous(memory_format=self._layout), data_samples)

    def mixed_precision(self, device: torch.device) -> contextlib.AbstractContextManager[Any]:
        """bf16 autocast as ``train_cfg`` asks, unless ``--amp`` is casting already."""
        wanted = self.train_cfg.get("bf16", False)
        if wanted == "auto":
            wanted = has_bf16(device)
        if not wanted or _is_autocasting(device):
            return contextlib.nullcontext()
        return torch.autocast(device.type, torch.bfloat16, cache_enabled=False)

    def _probe(self, module: nn.Module, inputs: Any = None) -> Sequence[Tensor]:
        """A module's outputs for a blank crop, or for the inputs given."""
        if inputs is None:
            channels = len(getattr(self.data_preprocessor, "mean", range(3)))
            width, height = width_height(self.input_size)
            inputs = torch.zeros(1, channels, height, width)
        module.eval()
        with torch.no_grad():
            outputs = module(inputs)
        module.train()
        return (outputs,) if isinstance(outputs, Tensor) else outputs

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *args: Any) -> None:
        optional = f"{prefix}head.regressors.", f"{prefix}head.whole_face."
        check_fit(self.state_dict(prefix=prefix), state, optional)
        super()._load_from_state_dict(state, prefix, *args)


def check_fit(
    own: Mapping[str, Tensor], stored: Mapping[str, Tensor], skipped: str | tuple[str, ...]
) -> None:
    """Raise unless a checkpoint holds all of a model's weights, but for those under a prefix."""
    faults = [
        f"{key} has another shape" if key in stored else f"{key} is missing"
        for key, value in own.items()
        if not key.startswith(skipped) and (key not in stored or stored[key].shape != value.shape)
    ]
    if faults:
        raise ValueError(
            f"The checkpoint does not fit the config's model in {len(faults)} of its weights: "
            + "; ".join(faults[:3])
            + ". If the config has changed since, use the copy in the checkpoint's work folder."
        )


def has_bf16(device: torch.device) -> bool:
    """Whether the device multiplies bf16 in hardware. Emulating it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.version.hip) or torch.cuda.get_device_capability(device)[0] >= 8
    # Older torch cannot tell, and float32 is right everywhere.
    cpu_has_it = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return device.type == "cpu" and cpu_has_it()


def _is_autocasting(device: torch.device) -> bool:
    if torch.__version__ >= "2.4":
        return torch.is_autocast_enabled(device.type)
    return torch.is_autocast_cpu_enabled() if device.type == "cpu" else torch.is_autocast_enabled()
