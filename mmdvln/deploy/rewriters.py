"""What MMDeploy swaps in while it exports. The deploy configs name this module."""

from __future__ import annotations

from typing import Any

from mmdeploy.core import FUNCTION_REWRITER


@FUNCTION_REWRITER.register_rewriter("torch.onnx.export")
def export_by_tracing(*args: Any, **kwargs: Any) -> Any:
    """MMDeploy 1.3 is written for the tracing exporter, which torch 2.9 made an option."""
    return FUNCTION_REWRITER.get_context().origin_func(*args, **{**kwargs, "dynamo": False})
