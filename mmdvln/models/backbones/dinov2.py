"""A vision transformer: too slow to ship, and a good teacher."""

from __future__ import annotations

from collections.abc import Sequence

from mmpose.models.backbones.base_backbone import BaseBackbone
from mmpose.registry import MODELS
from mmpose.utils.typing import OptMultiConfig
from torch import Tensor


@MODELS.register_module()
class DINOv2(BaseBackbone):
    """timm's DINOv2, returning some blocks' tokens as maps at stride 14.

    Args:
        input_size: The crop's side, a multiple of 14.
        size: ``small``, ``base`` or ``large``.
        out_indices: The blocks to return.
        drop_path_rate: The last block's chance of being skipped in training.
    """

    def __init__(
        self,
        input_size: int = 224,
        size: str = "small",
        out_indices: Sequence[int] = (5, 8, 11),
        drop_path_rate: float = 0.1,
        init_cfg: OptMultiConfig = None,
    ) -> None:
        import timm  # here, since it is slow to import and no other model needs it

        super().__init__(init_cfg)
        self.out_indices = list(out_indices)
        self.vit = timm.create_model(
            f"vit_{size}_patch14_dinov2", img_size=input_size, drop_path_rate=drop_path_rate
        )

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        return tuple(
            self.vit.forward_intermediates(  # type: ignore[operator]
                x, indices=self.out_indices, norm=True, intermediates_only=True
            )
        )
