"""Muon (Jordan et al., 2024) for convolutional networks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from mmpose.registry import OPTIMIZERS
from torch import Tensor

from mmdvln.models.da_net import has_bf16

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_STEPS = 5


@OPTIMIZERS.register_module()
class ConvMuon(torch.optim.AdamW):
    """Orthogonalised momentum for the convolutions, and AdamW for every other weight.

    Note:
        ``torch.optim.Muon`` takes matrices alone, and leaves the rest to a second optimizer.
        As with its ``match_rms_adamw``, updates are scaled so that AdamW's rate and decay apply.

    Args:
        lr: The learning rate.
        betas: AdamW's.
        momentum: Nesterov momentum, for the convolutions.
        weight_decay: For the convolutions alone.
    """

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 3e-3,
        weight_decay: float = 0.05,
        momentum: float = 0.95,
        betas: tuple[float, float] = (0.9, 0.99),
    ) -> None:
        given = list(params)
        groups = given if isinstance(given[0], dict) else [{"params": given}]
        split = []
        for group in groups:
            convs = [p for p in group["params"] if p.dim() == 4 and p.shape[1] > 3]
            rest = [p for p in group["params"] if p.dim() != 4 or p.shape[1] <= 3]
            split.append({**group, "params": convs, "muon": momentum})
            split.append({**group, "params": rest, "weight_decay": 0.0})
        filled = [group for group in split if group["params"]]
        fused = True if torch.__version__ >= "2.4" else None  # Before, it was for CUDA alone.
        super().__init__(filled, lr, betas, weight_decay=weight_decay, fused=fused)
        # Fused AdamW tells GradScaler that it unscales gradients and skips overflows by itself,
        # which the convolutions' step does not.
        self._step_supports_amp_scaling = False

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        groups = self.param_groups
        self.param_groups = [group for group in groups if "muon" not in group]
        try:
            loss = super().step(closure)
        finally:
            self.param_groups = groups
        for group in groups:
            params = [p for p in group["params"] if p.grad is not None]
            if "muon" in group and params:
                self._step_convolutions(params, group)
        return loss

    def __setstate__(self, state: dict[str, Any]) -> None:
        # AdamW's would look for its own step count in the convolutions' state.
        torch.optim.Optimizer.__setstate__(self, state)

    def _step_convolutions(self, params: list[Any], group: dict[str, Any]) -> None:
        for param in params:
            if not self.state[param]:
                self.state[param]["momentum"] = torch.zeros_like(param)
        gradients = [param.grad for param in params]
        momenta = [self.state[param]["momentum"] for param in params]
        torch._foreach_lerp_(momenta, gradients, 1 - group["muon"])
        ahead = torch._foreach_lerp(gradients, momenta, group["muon"])
        torch._foreach_mul_(params, 1 - group["lr"] * group["weight_decay"])

        alike = defaultdict(list)
        for param, direction in zip(params, ahead, strict=True):
            # In this order a channels-last kernel is a matrix without being copied.
            alike[param.shape].append((param.permute(0, 2, 3, 1), direction.permute(0, 2, 3, 1)))
        for pairs in alike.values():
            kernels, directions = zip(*pairs, strict=True)
            stacked = torch.stack(directions)
            update = orthogonalise(stacked.flatten(2))
            rate = group["lr"] * 0.2 * max(update.shape[1:]) ** 0.5
            torch._foreach_add_(kernels, update.reshape(stacked.shape).unbind(), alpha=-rate)


def orthogonalise(matrices: Tensor) -> Tensor:
    """Bring the singular values of ``(N, A, B)`` matrices near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ
    x = torch.nn.functional.normalize(matrices, dim=(1, 2))  # type: ignore[arg-type]
    if has_bf16(x.device):
        x = x.bfloat16()
        for _ in range(_STEPS):
            gram = x @ x.mT
            x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
        return x.float()
    # Float32 is exact enough to take the same steps on the small Gram matrix alone.
    gram, product = x @ x.mT, torch.eye(x.shape[1], dtype=x.dtype, device=x.device)
    for left in reversed(range(_STEPS)):
        step = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        step.diagonal(dim1=1, dim2=2).add_(a)
        product = step @ product
        gram = step @ gram @ step if left else gram
    return product @ x
