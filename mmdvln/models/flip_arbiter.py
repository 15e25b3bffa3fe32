"""For profiles: a DA-Net that knows one side, and a CD-Net that says when to mirror."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from mmpose.registry import MODELS
from mmpose.utils.typing import ConfigType, InstanceList, OptConfigType, SampleList
from torch import Tensor, nn

from mmdvln.datasets.pseudo_labels import MarkupTable
from mmdvln.datasets.transforms.mirroring import side_sign
from mmdvln.geometry import width_height
from mmdvln.markups import Markup
from mmdvln.models import candidates
from mmdvln.models.da_net import DANet
from mmdvln.models.heads.decision_head import decision_fields, last_level
from mmdvln.models.heads.markup_head import MarkupHead
from mmdvln.models.heads.multi_markup_head import check_input_size
from mmdvln.models.heads.wrapping_head import take
from mmdvln.models.pretrained import split_pretrained
from mmdvln.models.stored import find_checkpoint, read_checkpoint
from mmdvln.models.trained_side import check_side

FORMS = ("three_pass", "decide_first")


class Verdict(NamedTuple):
    """``points`` and ``scores`` as chosen, the chance of ``mirror``, and both ``candidates``."""

    points: Tensor
    scores: Tensor
    mirror: Tensor
    candidates: Tensor


@MODELS.register_module()
class FlipArbiter(DANet):
    """Train a CD-Net on a frozen DA-Net or any other top-down model, and predict with the two.

    Predictions are in the original image. They also hold ``mirror_chance``, ``use_mirrored``, and
    ``side``, which is 1 where the nose points to the image's right and -1 to its left.

    ``test_cfg.form`` picks how the work is done; the answer is the same. ``three_pass`` is the
    paper's, and adds both ``candidates`` to the predictions. ``decide_first`` runs DA-Net only on
    the chosen side: two passes, or on DA-Net's own features one, and a second where it mirrors.
    Under ``test_cfg.flip_test``, the markups that know both sides get both candidates' mean.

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
        self.da_net, self.side, self._standardized = da_net, side, standardized
        self._sign = side_sign(side)
        self._pretrained = {}
        self.decision_backbone, channels = None, self.feature_channels
        if decision_backbone is not None:
            config, self._pretrained["decision_backbone"] = split_pretrained(decision_backbone)
            self.decision_backbone = MODELS.build(config).to(memory_format=self._layout)
            channels = last_level(self._probe(self.decision_backbone)).shape[1]
        self.decision = MODELS.build({"in_channels": channels, **decision})
        for name in standardized or ():
            if not isinstance(self.head, MarkupHead):
                raise ValueError("standardized chooses among markups, and this head has only one")
            if self.head.markup(name).flip is None:
                raise ValueError(f"{name} has no flip map, so it cannot be standardized")
        self.train()

    @property
    def standardized(self) -> list[str]:
        """The names of the markups that go through the decision."""
        mirrorable = [markup.name for markup in self.head.table.markups if markup.flip]
        return list(self._standardized or mirrorable)

    def init_weights(self) -> None:
        if self.da_net is None:
            raise ValueError("Set model.da_net to the trained DA-Net's checkpoint or work folder")
        super().init_weights()
        source = find_checkpoint(self.da_net)
        checkpoint = read_checkpoint(source)
        check_side(checkpoint, self.side, source)
        stored = checkpoint.get("state_dict", checkpoint)
        own = {key: value for key, value in self.state_dict().items() if key.startswith("decision")}
        self.load_state_dict({**stored, **own}, strict=False)

    def train(self, mode: bool = True) -> Self:
        """DA-Net stays in evaluation mode, or its batch statistics would go on changing."""
        super().train(mode)
        for module in (self.backbone, getattr(self, "neck", nn.Identity()), self.head):
            module.eval()
        return self

    def _forward(
        self, inputs: Tensor, data_samples: SampleList | None = None, rows: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        """Points, scores, the chance of mirroring and any extras. This is what gets exported.

        Another head gives its own outputs for the crop as it was turned, and then the chance.
        """
        if self.own_head:
            verdict, extras = self._arbitrate(inputs, rows)
            return *verdict[:3], *extras
        feats = self.extract_feat(inputs) if self.decision_backbone is None else ()
        chance = self.decision.predict(self._evidence(inputs, feats))
        outputs = super()._forward(_turn(inputs, chance))
        return *((outputs,) if isinstance(outputs, Tensor) else outputs), chance

    def one_pass(self, inputs: Tensor, rows: Tensor | None = None) -> tuple[Tensor, ...]:
        """As ``_forward``, but nothing is mirrored: the caller does that where it is told to."""
        feats = self.extract_feat(inputs)
        points, scores, *extras = self.head(feats, rows)
        return points, scores, self.decision.predict(self._evidence(inputs, feats)), *extras

    def arbitrate(self, inputs: Tensor, rows: Tensor | None = None) -> Verdict:
        """Decide for each crop. Only ``three_pass`` fills both candidates for every face."""
        return self._arbitrate(inputs, rows)[0]

    def _arbitrate(self, inputs: Tensor, rows: Tensor | None) -> tuple[Verdict, Sequence[Tensor]]:
        form = self._form()
        rows = self.head.rows(self.head.markup()) if rows is None else rows
        markups, names = self.head.table.markups, self.standardized
        one_sided = [markup.name in names for markup in markups for _ in range(markup.num_points)]
        averaged = self.test_cfg.get("flip_test", False)

        if form == "decide_first" and self.decision_backbone is not None and all(one_sided):
            chance = self.decision.predict(self._evidence(inputs))
            feats = other = self.extract_feat(_turn(inputs, chance))
        else:
            feats = self.extract_feat(inputs)
            chance = self.decision.predict(self._evidence(inputs, feats))
            if form == "three_pass" or averaged or torch.jit.is_tracing():
                other = self.extract_feat(inputs.flip(3))
            else:
                other, chosen = (feats[-1].clone(),), chance > 0.5
                if chosen.any():
                    other[0][chosen] = self.extract_feat(inputs[chosen].flip(3))[-1]

        plain, mirrored = self.head(feats, rows), self.head(other, rows, mirrored=True)
        decided = torch.tensor(one_sided, device=rows.device)[rows]
        use = (chance > 0.5)[:, None] & decided
        points = torch.where(use[..., None], mirrored[0], plain[0])
        scores = torch.where(use, mirrored[1], plain[1])
        extras = plain[2:]
        if averaged:
            mean = self.head.average(plain, mirrored, rows)
            points = torch.where(decided[:, None], points, mean[0])
            scores, extras = torch.where(decided, scores, mean[1]), mean[2:]
        return Verdict(points, scores, chance, torch.stack([plain[0], mirrored[0]], 1)), extras

    def predict(self, inputs: Tensor, data_samples: SampleList) -> SampleList:
        check_input_size(self.input_size, data_samples)
        choose = self._choose_by_rows if self.own_head else self._choose_by_samples
        found, chances = choose(inputs, data_samples)
        for instance, chance, sample in zip(found, chances.tolist(), data_samples, strict=True):
            instance.set_data(decision_fields(chance, self._sign))
            if "candidates" in instance:
                offsets = (instance.candidates / sample.input_size - 0.5) * sample.input_scale
                instance.candidates = offsets + sample.input_center
        return self.add_pred_to_datasample(found, None, data_samples)

    def loss(self, inputs: Tensor, data_samples: SampleList) -> dict[str, Tensor]:
        """Label the very crops that CD-Net sees, so that no augmentation can outdate a label."""
        label = self._label_by_rows if self.own_head else self._label_by_samples
        inputs = inputs.contiguous(memory_format=self._layout)
        with self.mixed_precision(inputs.device):
            with torch.no_grad():
                feats = self.extract_feat(inputs)
                use_mirrored = label(feats, self.extract_feat(inputs.flip(3)), data_samples)
            return self.decision.loss(self._evidence(inputs, feats), use_mirrored.to(inputs.device))

    def _choose_by_rows(self, inputs: Tensor, samples: SampleList) -> tuple[InstanceList, Tensor]:
        markups = self.head.markups_for(samples)
        table = MarkupTable(tuple(dict.fromkeys(markups)))
        verdict = self.arbitrate(inputs, self.head.rows(*table.markups))
        spans = [table.rows[markup.name] for markup in markups]
        found = self.head.decode(verdict, spans)
        if self._form() == "three_pass":
            both = verdict.candidates.cpu().numpy() * width_height(self.input_size)
            for instance, pair, span in zip(found, both, spans, strict=True):
                instance.candidates = pair[None, :, span]
        return found, verdict.mirror

    def _choose_by_samples(
        self, inputs: Tensor, samples: SampleList
    ) -> tuple[InstanceList, Tensor]:
        feats, markups = self.extract_feat(inputs), candidates.markups_for(self.head, samples)
        chances = self.decision.predict(self._evidence(inputs, feats))
        found = candidates.read_points(self.head, feats, samples, self.test_cfg)
        # How much of each answer comes from the mirrored candidate.
        shares = [
            float(chance > 0.5) if self._decides(markup) else self._test_time_share(markup)
            for markup, chance in zip(markups, chances.tolist(), strict=True)
        ]
        keep_both = self._form() == "three_pass"
        needed = [index for index, share in enumerate(shares) if share or keep_both]
        if not needed:
            return found, chances
        other = self.extract_feat(take(inputs, needed).flip(3))
        turned = self._mirrored_points(other, [samples[index] for index in needed])
        for index, mirrored in zip(needed, turned, strict=True):
            plain, share = found[index], shares[index]
            both = np.stack([plain.keypoints, mirrored.keypoints], axis=1)
            plain.set_data({k: (1 - share) * plain[k] + share * v for k, v in mirrored.items()})
            if keep_both:
                plain.candidates = both
        return found, chances

    def _label_by_rows(self, feats: Any, other: Any, samples: SampleList) -> Tensor:
        targets = self.head.targets(samples).to(feats[-1].device)
        self._require_standardized(targets.own)
        markups = [self.head.markup(name) for name in targets.own]
        labels, rows = [targets.of(markup) for markup in markups], self.head.rows(*markups)
        return self.decision.labels(
            self.head(feats, rows)[0],
            self.head(other, rows, mirrored=True)[0],
            torch.cat([label.points for label in labels], 1),
            torch.cat([label.weights for label in labels], 1),
        )

    def _label_by_samples(self, feats: Any, other: Any, samples: SampleList) -> Tensor:
        if isinstance(self.head, MarkupHead):
            self._require_standardized([m.name for m in self.head.markups_to_learn(samples)])
        labels = []
        for sample, plain, mirrored in zip(
            samples,
            candidates.read_points(self.head, feats, samples, self.test_cfg),
            self._mirrored_points(other, samples),
            strict=True,
        ):
            arrays = plain.keypoints[0], mirrored.keypoints[0], *candidates.true_points(sample)
            labels.append(self.decision.labels(*(torch.tensor(x[None]) for x in arrays)))
        return torch.cat(labels)

    def _mirrored_points(self, feats: Any, samples: SampleList) -> InstanceList:
        found = candidates.read_points(self.head, feats, samples, self.test_cfg)
        pairs = zip(found, candidates.markups_for(self.head, samples), strict=True)
        return [candidates.mirror_back(*pair, width_height(self.input_size)[0]) for pair in pairs]

    def _decides(self, markup: Markup) -> bool:
        return not isinstance(self.head, MarkupHead) or markup.name in self.standardized

    def _test_time_share(self, markup: Markup) -> float:
        return 0.5 if self.test_cfg.get("flip_test") and markup.flip else 0.0

    def _require_standardized(self, names: Sequence[str]) -> None:
        if other := set(names) - set(self.standardized):
            raise ValueError(f"CD-Net learns from {self.standardized}, not from {sorted(other)}")

    def _form(self) -> str:
        form = self.test_cfg.get("form", "decide_first")
        if form not in FORMS:
            raise ValueError(f"test_cfg.form must be one of {FORMS}; got {form!r}")
        return form

    def _evidence(self, inputs: Tensor, feats: Sequence[Tensor] = ()) -> Sequence[Tensor]:
        """The features that the decision reads."""
        return feats if self.decision_backbone is None else self.decision_backbone(inputs)


def _turn(inputs: Tensor, chance: Tensor) -> Tensor:
    """The crops, mirrored where the decision says so."""
    return torch.where((chance > 0.5)[:, None, None, None], inputs.flip(3), inputs)
