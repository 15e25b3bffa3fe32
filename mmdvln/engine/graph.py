"""Record a training step once, and replay it."""

from __future__ import annotations

from typing import Any

import torch
from mmengine.optim import OptimWrapper
from torch import Tensor

from mmdvln.datasets.targets import Targets
from mmdvln.models import DANet


class GraphedStep:
    """``DANet.train_step`` with the forward and backward passes in a CUDA graph.

    A graph fixes every shape, so each set of markups that a batch can hold gets its own.
    """

    WARM_UP = 3
    """Plain steps that come first: cuDNN must have chosen its kernels before a recording."""

    def __init__(self, model: DANet) -> None:
        self.model = model
        self._steps = 0
        self._stream = torch.cuda.Stream()
        self._graphs: dict[Any, _Recording] = {}

    def __call__(self, data: dict[str, Any], optim_wrapper: OptimWrapper) -> dict[str, Tensor]:
        if optim_wrapper._accumulative_counts != 1:
            raise ValueError("cuda_graph cannot accumulate gradients; turn one of the two off")
        self._steps += 1
        if self._steps <= self.WARM_UP:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                log = self.model.train_step(data, optim_wrapper)
            torch.cuda.current_stream().wait_stream(self._stream)
            return {key: value.detach() for key, value in log.items()}

        data = self.model.data_preprocessor(data, True)
        inputs = data["inputs"]
        targets = self.model.head.targets(data["data_samples"]).to(inputs.device)
        key = (inputs.shape, *targets.table.rows)
        if key not in self._graphs:
            self._graphs[key] = _Recording(self.model, inputs, targets, self._stream)
        recording = self._graphs[key]
        recording.replay(inputs, targets)
        optim_wrapper.step()
        return dict(zip(recording.names, recording.values.cpu(), strict=True))


class _Recording:
    def __init__(
        self, model: DANet, inputs: Tensor, targets: Targets, stream: torch.cuda.Stream
    ) -> None:
        self.inputs = inputs.clone(memory_format=torch.channels_last)
        self.targets = targets
        self.graph = torch.cuda.CUDAGraph()
        model.zero_grad()
        # The loader's thread goes on pinning memory, which only this mode allows.
        with torch.cuda.graph(self.graph, stream=stream, capture_error_mode="thread_local"):
            loss, log = model.parse_losses(model.loss(self.inputs, [targets]))
            loss.backward()
            self.values = torch.stack([value.detach() for value in log.values()])
        self.names = list(log)
        self.gradients = [(parameter, parameter.grad) for parameter in model.parameters()]

    def replay(self, inputs: Tensor, targets: Targets) -> None:
        self.inputs.copy_(inputs)
        for name, values in targets.items():
            self.targets.get(name).copy_(values)
        self.graph.replay()
        for parameter, gradient in self.gradients:
            parameter.grad = gradient
