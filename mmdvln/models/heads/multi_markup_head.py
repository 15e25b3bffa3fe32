"""DA-Net with any of MMPose's heads: one of them for each markup, on shared features."""

from __future__ import annotations

import inspect
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mmpose.registry import MODELS
from mmpose.utils.typing import ConfigType, OptConfigType, OptMultiConfig, SampleList
from torch import Tensor, nn

from mmdvln.datasets.metainfo import resolve
from mmdvln.datasets.pseudo_labels import MarkupTable
from mmdvln.markups import Markup, MarkupSpec
from mmdvln.models.heads.markup_head import NO_MARKUPS, MarkupHead


@MODELS.register_module()
class MultiMarkupHead(MarkupHead):
    """Learn each markup from the samples that have it, with a heatmap, SimCC or any other head.

    Example:
        ``head=dict(_delete_=True, type="MultiMarkupHead", head=_base_.model.head, markups=[...])``

    Args:
        head: The config of one of MMPose's heads. Its number of points is set for each markup.
        markups: Names, markup files, their data, or MMPose's ``metainfo``.
        lambdas: Eq. 1's weight for each markup by name; 1 for those not named.
    """

    def __init__(
        self,
        head: ConfigType,
        markups: Sequence[MarkupSpec] = (),
        lambdas: Mapping[str, float] | None = None,
        init_cfg: OptMultiConfig = None,
    ) -> None:
        super().__init__(init_cfg)
        if not markups:
            raise ValueError(NO_MARKUPS)
        found = [resolve(spec) for spec in markups]
        if None in found:
            raise ValueError(f"The folder of {markups[found.index(None)]} is missing")
        self.table = MarkupTable(tuple(dict.fromkeys(filter(None, found))))
        if len(self.table.rows) < len(self.table.markups):
            raise ValueError(f"Two different markups have one name: {self.table.markups}")
        takes = inspect.signature(MODELS.get(head["type"])).parameters
        count = "num_joints" if "num_joints" in takes else "out_channels"
        self.heads = nn.ModuleDict(
            {m.name: MODELS.build({**head, count: m.num_points}) for m in self.table.markups}
        )
        self.lambdas = dict(lambdas or {})
        if unknown := set(self.lambdas) - set(self.heads):
            raise ValueError(f"lambdas names {sorted(unknown)}, not among {list(self.heads)}")

    def init_weights(self) -> None:
        for head in self.heads.values():
            head.init_weights()  # type: ignore[operator]
        super().init_weights()

    def forward(self, feats: Sequence[Tensor]) -> Any:
        """What the default markup's head gives."""
        return self.heads[self.markup().name](feats)

    def predict(
        self, feats: Any, batch_data_samples: SampleList, test_cfg: OptConfigType = None
    ) -> Any:
        """Each sample's points in its own markup, and its heatmaps if ``test_cfg`` asks."""
        test_cfg = test_cfg or {}
        instances: dict[int, Any] = {}
        fields: dict[int, Any] = {}
        for markup, chosen in _groups(self.markups_for(batch_data_samples)):
            samples = [batch_data_samples[index] for index in chosen]
            if test_cfg.get("flip_test"):
                if markup.flip is None:
                    raise ValueError(f"flip_test needs a flip map, which {markup.name} lacks")
                samples[0].set_metainfo({"flip_indices": list(markup.flip)})  # all that it reads
            head: Any = self.heads[markup.name]
            found = head.predict(_take(feats, chosen), samples, test_cfg)
            found, maps = found if isinstance(found, tuple) else (found, ())
            instances.update(zip(chosen, found, strict=True))
            fields.update(zip(chosen, maps, strict=False))
        order = range(len(batch_data_samples))
        found = [instances[index] for index in order]
        return (found, [fields[index] for index in order]) if fields else found

    def loss(
        self,
        feats: Sequence[Tensor],
        batch_data_samples: SampleList,
        train_cfg: OptConfigType = None,
    ) -> dict[str, Tensor]:
        """Each head's losses, weighted by its λ and its share of the batch."""
        groups = dict(_groups(self.markups_to_learn(batch_data_samples)))
        losses: dict[str, Any] = {}
        for markup in self.table.markups:
            head: Any = self.heads[markup.name]
            if markup not in groups:  # Distributed training wants a gradient for every weight.
                losses[f"loss_kpt_{markup.name}"] = 0 * sum(p.sum() for p in head.parameters())
                continue
            chosen = groups[markup]
            samples = [batch_data_samples[index] for index in chosen]
            share = self.lambdas.get(markup.name, 1.0) * len(chosen) / len(batch_data_samples)
            for key, value in head.loss(_take(feats, chosen), samples, train_cfg or {}).items():
                losses[f"{key}_{markup.name}"] = share * value if "loss" in key else value
        return losses

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *args: Any) -> None:  # type: ignore[override]
        """A checkpoint of the plain head fills the first markup's."""
        first = f"{prefix}heads.{self.table.markups[0].name}."
        for key in [key for key in state if key.startswith(prefix)]:
            if not key.startswith(f"{prefix}heads."):
                state[first + key.removeprefix(prefix)] = state.pop(key)
        super()._load_from_state_dict(state, prefix, *args)


def _take(feats: Any, chosen: Sequence[int]) -> Any:
    """Some samples' part of a batch's features, however those are nested."""
    if isinstance(feats, Tensor):
        return feats[list(chosen)]
    return type(feats)(_take(level, chosen) for level in feats)


def _groups(markups: Sequence[Markup]) -> Iterator[tuple[Markup, list[int]]]:
    groups = defaultdict(list)
    for index, markup in enumerate(markups):
        groups[markup].append(index)
    return iter(groups.items())
