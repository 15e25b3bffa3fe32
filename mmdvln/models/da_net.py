"""DA-Net: MMPose's top-down estimator, made safe to swap backbones in."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from mmpose.models import TopdownPoseEstimator
from mmpose.models.utils import check_and_update_config
from mmpose.registry import MODELS
from mmpose.utils.typing import ConfigType, OptConfigType, SampleList
from torch import Tensor, nn

from mmdvln.geometry import Size, plain_size, width_height
from mmdvln.models.heads import MultiMarkupRegressionHead
from mmdvln.models.heads.decision_head import last_level
from mmdvln.models.pretrained import load_backbone, split_pretrained


@MODELS.register_module()
class DANet(TopdownPoseEstimator):
    """A backbone, an optional neck and a ``MultiMarkupRegressionHead``, or any other head.

    Beyond ``TopdownPoseEstimator``, it measures the backbone's outputs, so that a config can
    change the backbone alone, and it refuses weights that do not fit where MMEngine only warns.

    Args:
        backbone: Any of MMPose's. A ``Pretrained`` ``init_cfg`` may name ``hf://owner/model``.
        train_cfg: ``bf16`` is true, false or ``auto``: mixed precision where the device has it.
        test_cfg: ``markup`` is what unlabelled faces get. ``flip_test`` is as in MMPose.
        **kwargs: As for ``TopdownPoseEstimator``.
    """

    def __init__(
        self, backbone: ConfigType, head: ConfigType, neck: OptConfigType = None, **kwargs: Any
    ) -> None:
        backbone, pretrained = split_pretrained(backbone)
        # The host insists on a head, and ours cannot be built until the backbone is measured.
        stand_in = {"type": "MultiMarkupRegressionHead", "markups": []}
        super().__init__(backbone, head=stand_in, **kwargs)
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
        self.own_head = issubclass(MODELS.get(head["type"]), MultiMarkupRegressionHead)
        measured = {"in_channels": self.feature_channels} if self.own_head else {}
        self.head = MODELS.build({**measured, **head})
        self.head.test_cfg = self.test_cfg
        # Some of MMPose's heads view their input in ways that channels-last memory forbids.
        self._layout = torch.channels_last if self.own_head else torch.contiguous_format
        nn.Module.to(self, memory_format=self._layout)  # type: ignore[call-overload]

    def init_weights(self) -> None:
        super().init_weights()
        for name, source in self._pretrained.items():
            if source:
                load_backbone(getattr(self, name), source)

    def extract_feat(self, inputs: Tensor) -> tuple[Tensor, ...]:
        feats = super().extract_feat(inputs)
        return (feats,) if isinstance(feats, Tensor) and self.own_head else feats

    def _forward(
        self, inputs: Tensor, data_samples: SampleList | None = None, rows: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        """Points, scores and extras for the head's ``rows``. This is what gets exported."""
        if not self.own_head:
            return super()._forward(inputs, data_samples)
        rows = self.head.rows(self.head.markup()) if rows is None else rows
        plain = self.head(self.extract_feat(inputs), rows)
        if not self.test_cfg.get("flip_test"):
            return plain
        mirrored = self.head(self.extract_feat(inputs.flip(3)), rows, mirrored=True)
        return self.head.average(plain, mirrored, rows)

    def loss(self, inputs: Tensor, data_samples: SampleList) -> dict[str, Tensor]:
        with self.mixed_precision(inputs.device):
            return super().loss(inputs.contiguous(memory_format=self._layout), data_samples)

    def mixed_precision(self, device: torch.device) -> contextlib.AbstractContextManager[Any]:
        """bf16 autocast as ``train_cfg`` asks, unless ``--amp`` is casting already."""
        wanted = self.train_cfg.get("bf16", False)
        if wanted == "auto":
            wanted = has_bf16(device)
        if not wanted or torch.is_autocast_enabled(device.type):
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


def decoding_head(head: Any) -> Any:
    """The config of the head that has the ``decoder``: this one, or the one that it wraps."""
    inner = head.get("head") or head.get("pose_cfg")
    return decoding_head(inner) if inner else head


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
        )


def has_bf16(device: torch.device) -> bool:
    """Whether the device multiplies bf16 in hardware. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
