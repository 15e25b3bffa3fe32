"""DA-Net's batches (section 3.1): each has a fixed share of every dataset."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from mmengine.dist import get_dist_info, sync_random_seed
from mmpose.registry import DATA_SAMPLERS
from torch.utils.data import Sampler

from mmdvln.datasets.draw import Draw
from mmdvln.markups.samples import markup_name
from mmdvln.settings.running import check_run


@DATA_SAMPLERS.register_module()
class MultiDatasetSampler(Sampler):
    """Interleave the parts of a combined dataset, so that a batch of any size keeps the shares.

    Each set is drawn without replacement, and reshuffled when it runs out. Ranks deal each shuffle
    out among themselves. Each index carries a seed for that sample's augmentation.

    Note:
        Beyond those seeds, it differs from MMPose's ``MultiSourceSampler`` in three ways:
        - It need not be told the batch size. Where that does not divide evenly, the remainder
          rotates: 128 over three sets gives 43, 43, 42, then 43, 42, 43. ``MultiSourceSampler``
          gives the first set all of it, and hangs on a share of under one sample a batch.
        - Shares go by name, and are equal by default, as in the paper.
        - The stream is a function of the seed and the position, so a resumed run gets the samples
          that it would have got. ``MultiSourceSampler`` starts its shuffles again.

    Example:
        ``sampler=dict(type="MultiDatasetSampler", shares=dict(wflw=3, mine=1))``

    Args:
        dataset: A ``CombinedDataset``, such as our two; any other counts as one part.
        shares: Relative shares, by a part's name or else by its markup's. A part that is not
            named has its own ``share``, or 1. A list goes by position.
        seed: The runner gives its own.
        epoch_size: Samples an epoch on each rank. By default, its share of all the parts' samples.
            Until a loop names an epoch, the stream has no end.
        shuffle: What a config inherits from ``DefaultSampler``. It must be true.

    Attributes:
        start: The position in this rank's stream at which iteration begins.
        total: The position at which the run ends, if it is known.
    """

    def __init__(
        self,
        dataset: Any,
        shares: Mapping[str, float] | Sequence[float] | None = None,
        seed: int | None = None,
        epoch_size: int | None = None,
        shuffle: bool = True,
    ) -> None:
        if not shuffle:
            raise ValueError("MultiDatasetSampler always shuffles; remove shuffle=False")
        self.sizes = list(getattr(dataset, "lens", [len(dataset)]))
        if shares is None or isinstance(shares, Mapping):
            named, own = shares or {}, getattr(dataset, "shares", [1] * len(self.sizes))
            keys = _keys(named, dataset) if named else [""] * len(own)
            shares = [named.get(key, share) for key, share in zip(keys, own, strict=True)]
        if len(shares) != len(self.sizes) or not all(0 < share < math.inf for share in shares):
            raise ValueError(
                f"shares needs one positive number for each of the {len(self.sizes)} datasets; "
                f"got {list(shares)}"
            )
        if 0 in self.sizes:
            raise ValueError(f"Dataset {self.sizes.index(0)} of the mix is empty")
        self.pattern = _interleave(shares)
        self.rank, self.world_size = get_dist_info()
        self.seed = sync_random_seed() if seed is None else seed
        self.epoch_size = epoch_size
        self.start = 0
        self.total: int | None = None
        self._in_epochs = False

    def __iter__(self) -> Iterator[int]:
        check_run()
        rounds, slot = divmod(self.start, len(self.pattern))
        streams = [
            self._stream(part, rounds * self.pattern.count(part) + self.pattern[:slot].count(part))
            for part in range(len(self.sizes))
        ]
        length = len(self) if self._in_epochs and self.total is None else self.epoch_size
        for position in itertools.islice(itertools.count(self.start), length):
            draw = Draw(next(streams[self.pattern[position % len(self.pattern)]]))
            draw.seed = (self.seed, self.rank, position)
            draw.progress = position / self.total if self.total else 0.0
            yield draw

    def __len__(self) -> int:
        return self.epoch_size or math.ceil(sum(self.sizes) / self.world_size)

    def set_epoch(self, epoch: int) -> None:
        self.start, self._in_epochs = epoch * len(self), True

    def _stream(self, part: int, drawn: int) -> Iterator[int]:
        """This rank's indices from one part, after the first ``drawn`` of them."""
        size, offset = self.sizes[part], sum(self.sizes[:part])
        position = drawn * self.world_size + self.rank
        while True:
            cycle, first = divmod(position, size)
            order = np.random.default_rng((self.seed, part, cycle)).permutation(size)
            mine = order[first :: self.world_size] + offset
            yield from mine.tolist()
            position += len(mine) * self.world_size


def _keys(shares: Mapping[str, float], dataset: Any) -> list[str]:
    """The name under which each part's share is looked up."""
    parts = getattr(dataset, "datasets", [dataset])
    if hasattr(dataset, "markups"):
        names, markups = dataset.names, [markup.name for markup in dataset.markups]
    else:
        names = [getattr(part, "name", None) or part.metainfo["dataset_name"] for part in parts]
        markups = [markup_name(part.metainfo["dataset_name"]) for part in parts]
    keys = [name if name in shares else m for name, m in zip(names, markups, strict=True)]
    if unknown := [key for key in shares if key not in keys]:
        known = ", ".join(f"{name} ({m})" for name, m in zip(names, markups, strict=True))
        raise ValueError(
            f"shares names {unknown}, and the sets and their markups are {known}. To drop the "
            "shares that a config inherits, add _delete_=True to its own."
        )
    return keys


def _interleave(shares: Sequence[float]) -> list[int]:
    """One period of part numbers, with each part's turns spread evenly through it."""
    ratios = [Fraction(share / min(shares)).limit_denominator(20) for share in shares]
    scale = math.lcm(*(ratio.denominator for ratio in ratios))
    counts = [int(ratio * scale) for ratio in ratios]
    turns = [((turn + 0.5) / n, part) for part, n in enumerate(counts) for turn in range(n)]
    return [part for _, part in sorted(turns)]
