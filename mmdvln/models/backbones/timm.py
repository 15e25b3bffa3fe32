"""Any of timm's networks as a backbone."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from operator import attrgetter
from typing import Any

from mmpose.models.backbones.base_backbone import BaseBackbone
from mmpose.registry import MODELS
from mmpose.utils.typing import OptMultiConfig
from torch import Tensor, nn

from mmdvln.extras import require


@MODELS.register_module()
class TimmBackbone(BaseBackbone):
    """timm's feature maps, as ``(B, C, H, W)`` whichever layout the network works in.

    Args:
        model_name: As ``timm.list_models()`` gives it.
        pretrained: Start training from its published weights. Testing and export download nothing.
        out_indices: The stages to return.
        frozen: Modules and parameters, by timm's names, that keep their weights and statistics.
        **options: For ``timm.create_model``, such as ``in_chans`` or a transformer's ``img_size``.
    """

    def __init__(
        self,
        model_name: str,
        pretrained: bool = False,
        out_indices: Sequence[int] = (-3, -2, -1),
        init_cfg: OptMultiConfig = None,
        frozen: Sequence[str] = (),
        **options: Any,
    ) -> None:
        require("timm", "TimmBackbone", "timm")
        import timm  # here, as importing it takes seconds

        super().__init__(init_cfg)
        if not timm.is_model(model_name):
            raise ValueError(f"timm has no model {model_name!r}; see timm.list_models()")
        options.update(features_only=True, out_indices=tuple(out_indices))
        self._create = partial(timm.create_model, model_name, **options)
        self.pretrained = pretrained
        self.model = self._create()
        self._frozen = [attrgetter(name)(self.model).requires_grad_(False) for name in frozen]

    def train(self, mode: bool = True) -> TimmBackbone:
        super().train(mode)
        for part in self._frozen:
            if isinstance(part, nn.Module):
                part.eval()
        return self

    def init_weights(self) -> None:
        super().init_weights()
        if self.pretrained:
            self.model.load_state_dict(self._create(pretrained=True).state_dict())

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        maps = self.model(x)
        if getattr(self.model, "output_fmt", "NCHW") == "NHWC":
            return tuple(x.permute(0, 3, 1, 2) for x in maps)
        return tuple(maps)
