"""DA-Net and CD-Net together (section 3.2, Eq. 2): two candidates, and the choice between them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from mmpose.registry import MODELS
from mmpose.structures import PoseDataSample
from mmpose.utils.typing import ConfigType, OptConfigType, SampleList
from torch import Tensor, nn

from mmdvln.markups import Markup
from mmdvln.models.blocks import last_level
from mmdvln.models.da_net import DANet
from mmdvln.models.heads.host_reader import crop_labels, markups_for, reader_for
from mmdvln.models.heads.markup_head import MarkupHead
from mmdvln.models.heads.point_reader import PointReader
from mmdvln.models.pretrained import split_pretrained
from mmdvln.models.trained_side import read_one_sided

FORMS = ("three_pass", "decide_first")


class Verdict(NamedTuple):
    """The chosen points, scores and extras, the chance of mirroring, and both candidates."""

    chosen: tuple[Tensor, ...]
    mirror_chance: Tensor
    candidates: Tensor


@MODELS.register_module()
class FlipArbiter(DANet):
    """Train a CD-Net on a frozen DA-Net or any other top-down model, and predict with the two.

    Predictions also hold ``mirror_chance``, ``use_mirrored``, and ``side``, which is 1 where the
    nose points to the image's right and -1 to its left.

    ``test_cfg.form`` picks how the work is done; the answer is the same. ``three_pass`` is the
    paper's, and adds both ``candidates`` to the predictions. ``decide_first`` runs DA-Net only on
    the chosen side: two passes, or on DA-Net's own features one, and a second where it mirrors.
    Under ``test_cfg.flip_test``, the markups that know both sides get both candidates' mean.

    Example:
        ``model=dict(type="FlipArbiter", da_net=PATH, decision=dict(type="CandidateDecisionHead"))``

    Args:
        decision: A ``CandidateDecisionHead``.
        decision_backbone: CD-Net's own backbone, as in the paper. Without one, the decision reads
            DA-Net's features.
        da_net: The trained DA-Net's checkpoint or work folder. Only training reads it.
        side: The side that DA-Net's faces were standardized to. Its checkpoint must agree.
        standardized: The markups that know only that side. By default, all that can be mirrored.
        **kwargs: The DA-Net's own config.
    """

    def __init__(
        self,
        decision: ConfigType,
        decision_backbone: OptConfigType = None,
        da_net: str | None = None,
        side: str = "left",
        standardized: Sequence[str] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.requires_grad_(False)
        self.da_net, self.side, self._standardized = da_net, side, list(standardized or ())
        self._pretrained = {}
        self.decision_backbone, channels = None, self.feature_channels
        if decision_backbone is not None:
            config, self._pretrained["decision_backbone"] = split_pretrained(decision_backbone)
            self.decision_backbone = MODELS.build(config).to(memory_format=self._layout)
            channels = last_level(self._probe(self.decision_backbone)).shape[1]
        self.decision = MODELS.build({"in_channels": channels, **decision, "side": side})
        for name in self._standardized:
            if not isinstance(self.head, MarkupHead):
                raise ValueError("standardized chooses among markups, and this head has only one")
            if self.head.markup(name).flip is None:
                raise ValueError(f"{name} has no flip map, so it cannot be standardized")
        self.train()

    def loss(self, inputs: Tensor, data_samples: SampleList) -> dict[str, Tensor]:
        """Label the very crops that CD-Net sees, so that no augmentation can outdate a label."""
        inputs = inputs.contiguous(memory_format=self._layout)
        markups, truth, weights = crop_labels(self.head, data_samples, self.input_size)
        if two_sided := sorted({m.name for m in markups if not self.is_standardized(m)}):
            raise ValueError(f"CD-Net learns from standardized markups, not from {two_sided}")
        reader = reader_for(self.head, markups, self.input_size)
        rows, _ = reader.rows_for(markups)
        with self.mixed_precision(inputs.device):
            with torch.no_grad():
                feats = self.extract_feat(inputs)
                plain = reader(feats, rows)[0]
                mirrored = reader.read_mirrored(self.extract_feat(inputs.flip(3)), rows)[0]
            labels = self.label(plain, mirrored, truth.to(plain), weights.to(plain)).tolist()
            samples = [PoseDataSample(metainfo={"use_mirrored": label}) for label in labels]
            return self.decision.loss(self._decision_feats(inputs, feats), samples)

    @staticmethod
    def label(plain: Tensor, mirrored: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
        """Eq. 2, ``c = 1{||s - p_mirrored|| < ||s - p||}``, as ``(B,)``.

        The paper prints the inequality the other way round, and then takes the flipped candidate
        where ``c = 1``. This is the direction under which that candidate is the closer one.

        Args:
            plain: ``(B, K, 2)``, DA-Net's points for the crop.
            mirrored: Its points for the mirrored crop, mirrored back.
            truth: The labels, in the same crop.
            weights: ``(B, K)``; a point of weight 0 does not count.
        """
        plain_error, mirrored_error = (
            torch.linalg.vector_norm((truth - candidate) * weights[..., None], dim=(1, 2))
            for candidate in (plain, mirrored)
        )
        return mirrored_error < plain_error

    def choose(self, inputs: Tensor, reader: PointReader, rows: Tensor) -> Verdict:
        """The lower half of Fig. 2. Only ``three_pass`` fills both candidates for every face."""
        markups = reader.table.markups
        chance, feats, mirrored_feats = self._passes(inputs, markups)
        plain, mirrored = reader(feats, rows), reader.read_mirrored(mirrored_feats, rows)
        averaged = self.test_cfg.get("flip_test")
        points, scores, *extras = reader.average(plain, mirrored, rows) if averaged else plain

        decided = reader.by_row(list(map(self.is_standardized, markups)), rows)
        use_mirrored = (chance > 0.5)[:, None]
        chosen_points = torch.where(use_mirrored[..., None], mirrored[0], plain[0])
        chosen_scores = torch.where(use_mirrored, mirrored[1], plain[1])
        points = torch.where(decided[:, None], chosen_points, points)
        scores = torch.where(decided, chosen_scores, scores)
        return Verdict((points, scores, *extras), chance, torch.stack([plain[0], mirrored[0]], 1))

    def predict(self, inputs: Tensor, data_samples: SampleList) -> SampleList:
        """Each sample's chosen points, in the original image."""
        markups = markups_for(self.head, data_samples)
        reader = reader_for(self.head, markups, self.input_size)
        reader.check_input_size(data_samples)
        rows, spans = reader.rows_for(markups)
        verdict = self.choose(inputs, reader, rows)
        instances = reader.instances(verdict.chosen, spans)
        candidates = verdict.candidates.detach().cpu().numpy()
        for index, (instance, sample) in enumerate(zip(instances, data_samples, strict=True)):
            instance.set_data(self.decision.describe(verdict.mirror_chance[index].item()))
            if self._form() == "three_pass":
                both = candidates[None, index, :, spans[index]]
                instance.candidates = (both - 0.5) * sample.input_scale + sample.input_center
        return self.add_pred_to_datasample(instances, None, data_samples)

    def read_points(self, inputs: Tensor, reader: PointReader, rows: Tensor) -> tuple[Tensor, ...]:
        """Points, scores, the chance of mirroring and any extras. This is what gets exported."""
        (points, scores, *extras), chance, _ = self.choose(inputs, reader, rows)
        return points, scores, chance, *extras

    def mirror_chance(self, inputs: Tensor, feats: Sequence[Tensor] | None = None) -> Tensor:
        """CD-Net's answer for each crop. ``feats`` are DA-Net's, where they are at hand."""
        return self.decision.mirror_chance(self._decision_feats(inputs, feats))

    def is_standardized(self, markup: Markup) -> bool:
        """Whether a markup knows one side only, and so goes through the decision."""
        return markup.name in self._standardized if self._standardized else bool(markup.flip)

    def init_weights(self) -> None:
        if self.da_net is None:
            raise ValueError("Set model.da_net to the trained DA-Net's checkpoint or work folder")
        super().init_weights()
        own = {key: value for key, value in self.state_dict().items() if key.startswith("decision")}
        self.load_state_dict({**read_one_sided(self.da_net, self.side), **own}, strict=False)

    def train(self, mode: bool = True) -> FlipArbiter:
        """DA-Net stays in evaluation mode, or its batch statistics would go on changing."""
        super().train(mode)
        for module in (self.backbone, getattr(self, "neck", nn.Identity()), self.head):
            module.eval()
        return self

    def _passes(self, inputs: Tensor, markups: Sequence[Markup]) -> tuple[Tensor, Any, Any]:
        """CD-Net's answer, and DA-Net's features for the crops and for their mirror images.

        ``decide_first`` skips the features that the answer rules out, and others take their place.
        """
        decides_first = self._form() == "decide_first"
        apart = self.decision_backbone is not None
        if decides_first and apart and all(map(self.is_standardized, markups)):
            chance = self.mirror_chance(inputs)
            turned = torch.where((chance > 0.5)[:, None, None, None], inputs.flip(3), inputs)
            feats = self.extract_feat(turned)
            return chance, feats, feats

        feats = self.extract_feat(inputs)
        chance = self.mirror_chance(inputs, feats)
        if not decides_first or self.test_cfg.get("flip_test") or torch.jit.is_tracing():
            return chance, feats, self.extract_feat(inputs.flip(3))
        if not (needed := chance > 0.5).any():
            return chance, feats, feats
        return chance, feats, _replace(feats, needed, self.extract_feat(inputs[needed].flip(3)))

    def _decision_feats(self, inputs: Tensor, feats: Sequence[Tensor] | None) -> Sequence[Tensor]:
        if self.decision_backbone is not None:
            return self.decision_backbone(inputs)
        return self.extract_feat(inputs) if feats is None else feats

    def _form(self) -> str:
        form = self.test_cfg.get("form", "decide_first")
        if form not in FORMS:
            raise ValueError(f"test_cfg.form must be one of {FORMS}; got {form!r}")
        return form


def _replace(feats: Any, faces: Tensor, others: Any) -> Any:
    """A batch's features with those of some faces replaced, however the levels are nested."""
    if isinstance(feats, Tensor):
        return feats.index_put((faces,), others)
    return type(feats)(_replace(a, faces, b) for a, b in zip(feats, others, strict=True))
