"""Train for a number of batches, and resume without replaying the data."""

from __future__ import annotations

import ctypes
import platform
from typing import Any

import torch
from mmengine.dist import all_gather_object, broadcast, get_rank
from mmengine.optim import OptimWrapper
from mmengine.runner import IterBasedTrainLoop, Runner
from mmpose.registry import LOOPS
from torch import nn

from mmdvln.dvln import MultiDatasetSampler
from mmdvln.engine.divergence import check_loss
from mmdvln.engine.graph import GraphedStep
from mmdvln.models import DANet

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


@LOOPS.register_module()
class FaceTrainLoop(IterBasedTrainLoop):
    """An ``IterBasedTrainLoop`` that resumes exactly. It needs a ``MultiDatasetSampler``.

    Args:
        cuda_graph: On a single GPU, replay DA-Net's step as a CUDA graph, which saves launching
            each kernel.
        **kwargs: As for ``IterBasedTrainLoop``.
    """

    def __init__(self, runner: Runner, dataloader: Any, cuda_graph: bool = False, **kwargs: Any):
        super().__init__(runner, dataloader, **kwargs)
        del self.dataloader_iterator  # it began before the position was known
        self.cuda_graph = cuda_graph
        self._first_seed = runner.seed

    def run(self) -> nn.Module:
        runner, sampler = self.runner, self.dataloader.sampler
        if not isinstance(sampler, MultiDatasetSampler) or sampler.epoch_size:
            raise ValueError("FaceTrainLoop needs a MultiDatasetSampler with no epoch_size")
        if len(set(starts := all_gather_object(self._iter))) > 1:
            raise ValueError(f"The ranks would resume at {starts}; they must share one work folder")
        if sampler.seed == self._first_seed:  # Resuming has since brought the run's own seed back.
            sampler.seed = runner.seed
        on_gpu = next(runner.model.parameters()).is_cuda
        self.dataloader.pin_memory = on_gpu
        if not on_gpu:
            _keep_freed_memory()
        plain = type(runner.model) is DANet and type(runner.optim_wrapper) is OptimWrapper
        graphed = self.cuda_graph and on_gpu and plain and runner.model.own_head
        step = GraphedStep(runner.model) if graphed else runner.model.train_step

        runner.call_hook("before_train")
        runner.call_hook("before_train_epoch")
        runner.model.train()
        # After the hooks, since MMEngine's DistSamplerSeedHook rewinds the sampler to epoch 0.
        sampler.start = self._iter * self.dataloader.batch_size
        sampler.total = self._max_iters * self.dataloader.batch_size
        batches = iter(self.dataloader)
        if self._iter:  # A run may have been killed between a checkpoint and its validation.
            self._validate_if_due()
        while self._iter < self._max_iters and not self.stop_training:
            where = {"batch_idx": self._iter, "data_batch": next(batches)}
            # Dropout then depends on the step alone, and not on where the run was resumed.
            generator = torch.cuda if on_gpu else torch.default_generator
            generator.manual_seed(hash((runner.seed, get_rank(), self._iter)) % 2**63)
            runner.call_hook("before_train_iter", **where)
            outputs = step(where["data_batch"], optim_wrapper=runner.optim_wrapper)
            check_loss(outputs["loss"], where["data_batch"], self._iter + 1)
            runner.call_hook("after_train_iter", **where, outputs=outputs)
            self._iter += 1
            self._validate_if_due()
        runner.call_hook("after_train_epoch")
        runner.call_hook("after_train")
        return runner.model

    def _validate_if_due(self) -> None:
        runner = self.runner
        self._decide_current_val_interval()
        due = self._iter % self.val_interval == 0 or self._iter == self._max_iters
        if runner.val_loop is not None and self._iter >= self.val_begin and due:
            for buffer in runner.model.buffers():  # Rank 0's batch statistics are the ones saved.
                broadcast(buffer)
            runner.val_loop.run()
            runner.model.train()


def _keep_freed_memory() -> None:
    """Stop glibc from handing each step's tensors back, only to fault them in page by page."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)  # A block that has its own mapping is always handed back.
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
