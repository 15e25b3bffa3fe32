"""What the heads for several markups share: which markup serves which sample."""

from __future__ import annotations

from collections.abc import Iterable

from mmpose.models.heads.base_head import BaseHead
from mmpose.structures import PoseDataSample
from mmpose.utils.typing import ConfigType, OptMultiConfig, SampleList

from mmdvln.datasets.pseudo_labels import MarkupTable
from mmdvln.datasets.targets import Targets
from mmdvln.markups import Markup
from mmdvln.markups.samples import carried_markup, markup_name
from mmdvln.settings.running import ChecksItsRun

NO_MARKUPS = (
    'Name the head\'s markups, as in model = dict(head=dict(markups=["wflw98", "coco"])), or use '
    "`mmdvln train` and `mmdvln test`, which take them from the training sets"
)


class MarkupHead(ChecksItsRun, BaseHead):
    """A head with a ``table`` of markups."""

    table: MarkupTable

    def __init__(self, init_cfg: OptMultiConfig = None) -> None:
        super().__init__(init_cfg)
        self.test_cfg: ConfigType = {}

    def markup(self, name: str | None = None) -> Markup:
        """The markup of that name; by default ``test_cfg.markup``, or else the first."""
        if not (markups := {markup.name: markup for markup in self.table.markups}):
            raise ValueError(NO_MARKUPS)
        name = name or self.test_cfg.get("markup") or next(iter(markups))
        if markup := markups.get(name) or markups.get(markup_name(name)):
            return markup
        raise ValueError(f"The head has no markup {name!r}; it has {list(markups)}")

    def markups_for(self, samples: SampleList) -> list[Markup]:
        """For each sample, its labels' markup if the head has it, or else the default.

        The default's name is then left on the sample as ``other_markup``, for the metrics.
        """
        markups, default = self.table.markups, self.markup()
        found = [labels_markup(sample, markups) for sample in samples]
        for sample, own in zip(samples, found, strict=True):
            sample.set_metainfo({"other_markup": None if own else default.name})
        return [own or default for own in found]

    def markups_to_learn(self, samples: SampleList) -> list[Markup]:
        """For each sample, its labels' markup, which the head must have."""
        markups = self.table.markups
        found = [labels_markup(sample, markups) for sample in samples]
        self.require(_name(s) for s, markup in zip(samples, found, strict=True) if not markup)
        return list(filter(None, found))

    def targets(self, samples: SampleList) -> Targets:
        """A batch's coordinate labels, from our loader or from MMPose's."""
        if unmarked := [s for s in samples if not isinstance(s, Targets) and "markup" not in s]:
            for sample, markup in zip(unmarked, self.markups_to_learn(unmarked), strict=True):
                sample.set_field(markup, "markup", field_type="metainfo")
        targets = Targets.gather(samples)
        self.require(targets.markups)
        return targets

    def require(self, names: Iterable[str]) -> None:
        """Raise if the data has faces in markups that the head lacks."""
        if unknown := set(names) - set(self.table.rows):
            raise ValueError(
                f"The data has faces in {sorted(unknown)}; add that to the head's markups, "
                f"which are {list(self.table.rows)}"
            )


def _name(sample: PoseDataSample) -> str:
    carried = carried_markup(sample)
    return carried.name if carried else markup_name(sample.get("dataset_name", "unnamed"))


def labels_markup(sample: PoseDataSample, markups: tuple[Markup, ...]) -> Markup | None:
    """The one of these markups that a sample is labelled in, if any."""
    named = next((markup for markup in markups if markup.name == _name(sample)), None)
    if carried_markup(sample):
        return named
    # In inference the dataset's name is only the checkpoint's, and there are no labels.
    if "gt_instances" not in sample or "keypoints" not in sample.gt_instances:
        return None
    # A lone markup serves any set with as many points, as the host's own heads do.
    markup = markups[0] if len(markups) == 1 else named
    count = sample.gt_instances.keypoints.shape[1]
    if named and named.num_points != count:
        raise ValueError(f"{sample.get('img_path')} has {count} points, which is not {named}")
    return markup if markup and markup.num_points == count else None
