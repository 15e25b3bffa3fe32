"""What MMDeploy traces in place of one of our models: the outputs of its ``Road``."""

from __future__ import annotations

from typing import Any

import torch
from mmdeploy.utils import Backend
from torch import Tensor

from mmdvln.deploy import ncnn_layers, sdk
from mmdvln.deploy.decoding import CodecReader, count_points
from mmdvln.deploy.host_markups import plain_head_markup
from mmdvln.deploy.road import Road
from mmdvln.dvln import FlipArbiter
from mmdvln.models.heads.markup_head import MarkupHead
from mmdvln.models.heads.point_reader import PointReader


def road_outputs(model: Any, inputs: Tensor, road: Road) -> Any:
    """A tensor for each of ``road.outputs``."""
    if sdk.repeats_edges(road):
        inputs = sdk.repeat_edges(inputs, road)
    if road.is_raw:
        return model._forward(inputs)
    for_ncnn = road.backend == Backend.NCNN
    found = ncnn_layers.read_points(model, inputs) if for_ncnn else _read(model, inputs, road)
    points, scores = found["points"], found["scores"]
    count = int(scores.shape[1])
    found["simcc_x"] = points * torch.tensor([[road.pixels] * count], dtype=points.dtype)
    found["simcc_y"] = scores.reshape(-1, count, 1)  # OpenVINO would merge two equal outputs.
    found["output"] = torch.cat([points, scores.reshape(-1, count, 1)], 2)
    # ncnn frees an output that another layer has read, so each gets a last layer of its own.
    return tuple(found[name] * 1.0 if for_ncnn else found[name] for name in road.outputs)


def _read(model: Any, inputs: Tensor, road: Road) -> dict[str, Tensor]:
    """The default markup's ``points`` and ``scores``, and whatever else the model gives."""
    head, reader = model.head, model.head
    if isinstance(head, MarkupHead):
        markup = head.markup()
    else:  # Nothing uses this pass but the count, so it leaves no trace in the file.
        count = count_points(head, model.extract_feat(inputs))
        markup = plain_head_markup(road.config, model, count)
    if not isinstance(head, PointReader):
        reader = CodecReader(head, [markup], road.input_size)
    rows, names = reader.rows(markup), ["points", "scores", *reader.extras]
    if isinstance(model, FlipArbiter) and model.is_standardized(markup):
        verdict = model.choose(inputs, reader, rows)
        return dict(zip(names, verdict.chosen, strict=True), mirror=verdict.mirror_chance)
    feats = model.extract_feat(inputs)
    found = dict(zip(names, reader(feats, rows), strict=True))
    if isinstance(model, FlipArbiter):  # The markup knows both sides, so one pass is enough.
        found["mirror"] = model.mirror_chance(inputs, feats)
    return found
