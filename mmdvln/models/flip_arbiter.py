"""For profiles: a DA-Net that knows one side, and a CD-Net that says when to mirror."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from mmpose.registry import MODELS
from mmpose.utils.typing import ConfigType, OptConfigType, SampleList
from torch import Tensor, nn

from mmdvln.datasets.targets import Targets
from mmdvln.datasets.taught import MarkupTable
from mmdvln.datasets.transforms.mirroring import side_sign
from mmdvln.models.da_net import DANet
from mmdvln.models.pretrained import split_pretrained
from mmdvln.models.stored import find_checkpoint, read_weights

FORMS = ("three_pass", "decide_first")


class Verdict(NamedTuple):
    """``points`` and ``scores`` as chosen, the chance of ``mirror``, and both ``candidates``."""

    points: Tensor
    scores: Tensor
    mirror: Tensor
    candidates: Tensor


@MODELS.register_module()
class FlipArbiter(DANet):
    """Train a CD-Net on a frozen DA-Net, and predict with the two.

    Predictions are in the original image. They also hold ``use_mirrored``, and ``side``, which is
    1 where the nose points to the image's right and -1 to its left.

    ``test_cfg.form`` picks how the work is done; the answer is the same. ``three_pass`` is the
    paper's, and adds both ``candidates`` to the predictions. ``decide_first`` runs DA-Net only on
    the chosen side: two passes, or on DA-Net's own features one, and a second where it mirrors.
    Under ``test_cfg.flip_test``, the markups that know both sides get both candidates' mean.

    Args:
        decision: A ``CandidateDecisionHead``.
        decision_backbone: CD-Net's own backbone, as in the paper. Without one, the decision reads
            DA-Net's features.
        da_net: The trained DA-Net's checkpoint or work folder. Only training reads it.
        side: The side that DA-Net's faces were standardized to.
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
            self.decision_backbone = MODELS.build(config).to(memory_format=torch.channels_last)
            channels = self._probe(self.decision_backbone)[-1].shape[1]
        self.decision = MODELS.build({"in_channels": channels, **decision})
        for name in standardized or ():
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
        stored = read_weights(find_checkpoint(self.da_net))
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
        """Points, scores and the chance of mirroring. This is what gets exported."""
        return self.arbitrate(inputs, rows)[:3]

    def one_pass(self, inputs: Tensor, rows: Tensor | None = None) -> tuple[Tensor, ...]:
        """As ``_forward``, but nothing is mirrored: the caller does that where it is told to."""
        feats = self.extract_feat(inputs)
        return *self.head(feats, rows), self.decision.predict(self._evidence(inputs, feats))

    def arbitrate(self, inputs: Tensor, rows: Tensor | None = None) -> Verdict:
        """Decide for each crop. Only ``three_pass`` fills both candidates for every face."""
        form = self.test_cfg.get("form", "decide_first")
        if form not in FORMS:
            raise ValueError(f"test_cfg.form must be one of {FORMS}; got {form!r}")
        rows = self.head.rows(self.head.markup()) if rows is None else rows
        markups, names = self.head.table.markups, self.standardized
        one_sided = [markup.name in names for markup in markups for _ in range(markup.num_points)]
        averaged = self.test_cfg.get("flip_test", False)

        if form == "decide_first" and self.decision_backbone is not None and all(one_sided):
            chance = self.decision.predict(self._evidence(inputs))
            turned = torch.where((chance > 0.5)[:, None, None, None], inputs.flip(3), inputs)
            feats = other = self.extract_feat(turned)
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
        if averaged:
            mean = self.head.average(plain, mirrored, rows)
            points = torch.where(decided[:, None], points, mean[0])
            scores = torch.where(decided, scores, mean[1])
        return Verdict(points, scores, chance, torch.stack([plain[0], mirrored[0]], 1))

    def predict(self, inputs: Tensor, data_samples: SampleList) -> SampleList:
        markups = self.head.markups_for(data_samples)
        table = MarkupTable(tuple(dict.fromkeys(markups)))
        verdict = self.arbitrate(inputs, self.head.rows(*table.markups))
        spans = [table.rows[markup.name] for markup in markups]
        found = self.head.decode(verdict, spans)
        for instance, use in zip(found, (verdict.mirror > 0.5).tolist(), strict=True):
            instance.use_mirrored = np.array([use])
            instance.side = np.array([-self._sign if use else self._sign])
        if self.test_cfg.get("form") == "three_pass":
            for instance, both, span, sample in zip(
                found, verdict.candidates.cpu().numpy(), spans, data_samples, strict=True
            ):
                offsets = (both[None, :, span] - 0.5) * sample.input_scale
                instance.candidates = offsets + sample.input_center
        return self.add_pred_to_datasample(found, None, data_samples)

    def loss(self, inputs: Tensor, data_samples: SampleList) -> dict[str, Tensor]:
        """Label the very crops that CD-Net sees, so that no augmentation can outdate a label."""
        targets = Targets.gather(data_samples).to(inputs.device)
        if other := set(targets.own) - set(self.standardized):
            raise ValueError(f"CD-Net learns from {self.standardized}, not from {sorted(other)}")
        markups = [self.head.markup(name) for name in targets.own]
        labels = [targets.of(markup) for markup in markups]
        rows = self.head.rows(*markups)
        inputs = inputs.contiguous(memory_format=torch.channels_last)
        with self.mixed_precision(inputs.device):
            with torch.no_grad():
                feats = self.extract_feat(inputs)
                use_mirrored = self.decision.labels(
                    self.head(feats, rows)[0],
                    self.head(self.extract_feat(inputs.flip(3)), rows, mirrored=True)[0],
                    torch.cat([label.points for label in labels], 1),
                    torch.cat([label.weights for label in labels], 1),
                )
            return self.decision.loss(self._evidence(inputs, feats), use_mirrored)

    def _evidence(self, inputs: Tensor, feats: Sequence[Tensor] = ()) -> Sequence[Tensor]:
        """The features that the decision reads."""
        return feats if self.decision_backbone is None else self.decision_backbone(inputs)
