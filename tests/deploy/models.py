"""Untrained checkpoints that are worth comparing: their answers depend on the face."""

from pathlib import Path

import numpy as np
import torch
from mmengine.registry import init_default_scope
from mmpose.apis import inference_topdown, init_model
from mmpose.registry import MODELS
from safetensors.torch import save_file

from mmdvln import geometry
from mmdvln.deploy.crops import as_inputs
from mmdvln.deploy.describe import describe
from mmdvln.dvln import FlipArbiter
from mmdvln.media import read_image
from mmdvln.settings.named import apply_settings
from tests.running import quick

BACKBONES = {
    "vgg": dict(
        type="FaceVGG",
        stem=8,
        depths=(1, 2, 1, 1),
        channels=(8, 16, 16, 32),
        fc_channels=(64,),
        positions=12,
        position_channels=16,
    ),
    "resnet18": dict(type="ResNet", depth=18, base_channels=16, stem_channels=16),
    "mobilenetv2": dict(type="MobileNetV2", widen_factor=0.25),
}
# Tracing costs by the layer, so whatever is not about a backbone takes this one.
_SMALLEST = dict(tiny=dict(type="TinyResNet", channels=(8, 8, 16, 16), blocks=(0, 0, 1)))
_STRIDE_8_UP = {
    "tiny": {},
    "vgg": {},
    "resnet18": dict(out_indices=(1, 2, 3)),
    "mobilenetv2": dict(out_indices=(2, 4, 6)),
}
MARKUPS = ["ibug68", "lapa106", "menpo39"]


def photo():
    """Six drawn faces side by side, and a box on each: fractional, and none of them square."""
    images = [read_image(path) for path in sorted(Path("data/pfl/train").glob("*.jpg"))[:6]]
    corners = np.array([0.2, 0.17, 0.79, 0.85]) * len(images[0])
    shifts = [(index * len(images[0]), 0.3 * index) * 2 for index in range(len(images))]
    return np.hstack(images), (corners + shifts).astype(np.float32)


def da_net(folder, backbone="tiny", readout="linear"):
    """A DA-Net of three markups, validated on the drawn 300-W."""
    config = quick("da_300w", folder, codec__input_size=(96, 96), padding=1.25)
    config.model.backbone = (BACKBONES | _SMALLEST)[backbone]
    config.model.head.update(markups=MARKUPS, readout=readout, mirror_offsets=True)
    if readout == "spatial":
        config.model.backbone.update(_STRIDE_8_UP[backbone])
        config.model.neck = dict(type="MergeNeck", channels=16)
    return config


def arbiter(folder, backbone="tiny", readout="linear", own_backbone=True, **options):
    """The same behind a decision, which by default serves the profiles alone."""
    config = da_net(folder, backbone, readout)
    config.model.update(
        type="FlipArbiter",
        decision=dict(type="CandidateDecisionHead", hidden_channels=0 if own_backbone else 8),
        decision_backbone=(BACKBONES | _SMALLEST)[backbone] if own_backbone else None,
        standardized=["menpo39"],
    )
    config.model.update(options)
    return config


def settle(model, run):
    """Give the batch norms the statistics of one run, and leave the model ready to predict."""
    model.eval()
    for module in model.modules():
        if isinstance(module, torch.nn.modules.batchnorm._BatchNorm):
            module.train().momentum = 1.0
    run()
    model.eval()


@torch.no_grad()
def untrained(config):
    """Save random weights, with the statistics of ``photo``. An arbiter mirrors half its faces."""
    apply_settings(config)
    init_default_scope("mmpose")
    torch.manual_seed(0)
    model = MODELS.build(config.model)
    info = describe(config, model)
    image, boxes = photo()
    matrices = [geometry.crop_matrix(box, info.input_size, info.padding) for box in boxes]
    inputs = as_inputs(model, info, [geometry.crop(image, m, info.input_size) for m in matrices])

    def evidence():
        feats = model.extract_feat(inputs)
        return model._decision_feats(inputs, feats) if isinstance(model, FlipArbiter) else feats

    settle(model, evidence)
    for regressor in model.head.regressors.values():
        regressor.weight.normal_(0, regressor.weight.shape[2] ** -0.5)
        regressor.bias.normal_()
        regressor.calibration.copy_(torch.tensor([1.5, -0.5]))
        if regressor.mirror_offset is not None:
            regressor.mirror_offset.normal_()
    if isinstance(model, FlipArbiter):
        margins = model.decision(evidence()).diff()
        model.decision.fc.bias[1] -= margins.quantile(0.5)
        for parameter in model.decision.fc.parameters():
            parameter /= margins.std()
    path = Path(config.work_dir, "untrained.safetensors")
    save_file({key: value.contiguous() for key, value in model.state_dict().items()}, path)
    return str(path)


def by_mmpose(config, checkpoint, image, boxes, markups=(None,)):
    """For each markup, the instances that MMPose's own inference gives."""
    model = init_model(config.copy(), str(checkpoint), device="cpu")
    for markup in markups:
        if markup:
            model.head.test_cfg["markup"] = markup
        yield [sample.pred_instances for sample in inference_topdown(model, image, boxes)]
