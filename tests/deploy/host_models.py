"""Small models with MMPose's own heads, codecs and pipeline, and untrained weights for them."""

import torch
from mmengine.registry import init_default_scope
from mmpose.registry import MODELS
from safetensors.torch import save_file

from mmdvln.dvln import FlipArbiter
from mmdvln.engine.launch import load_config
from tests.deploy.models import photo, settle

TALL = (48, 64)


def heatmap(codec="MSRAHeatmap", size=TALL, channels=17, **options):
    cells = tuple(side // 4 for side in size)
    decoder = dict(type=codec, input_size=size, heatmap_size=cells, sigma=1, **options)
    layers = dict(deconv_out_channels=(8, 8), deconv_kernel_sizes=(4, 4))
    return dict(type="HeatmapHead", out_channels=channels, decoder=decoder, **layers)


def simcc(size=TALL, **options):
    decoder = dict(type="SimCCLabel", input_size=size, sigma=(1.0, 1.0), **options)
    unit = dict(hidden_dims=16, s=8, expansion_factor=2, dropout_rate=0.0, drop_path=0.0)
    unit.update(act_fn="SiLU", use_rel_bias=False, pos_enc=False)
    cells = tuple(side // 16 for side in size)
    sizes = dict(out_channels=17, input_size=size, in_featuremap_size=cells)
    return dict(type="RTMCCHead", gau_cfg=unit, decoder=decoder, **sizes)


def regression(kind="RegressionHead", size=TALL):
    return dict(type=kind, num_joints=17, decoder=dict(type="RegressionLabel", input_size=size))


def host_config(folder, head, markups=None, model=(), udp=False, **test_cfg):
    """A config as MMPose's own are written, for COCO's bodies. Its data is not there."""
    size = head["decoder"]["input_size"]
    head = dict(head, in_channels=16)
    neck = dict(type="GlobalAveragePooling") if "num_joints" in head else None
    if markups:
        head = dict(type="MultiMarkupHead", head=head, markups=markups)
    pipeline = [
        dict(type="LoadImage"),
        dict(type="GetBBoxCenterScale"),
        dict(type="TopdownAffine", input_size=size, use_udp=udp),
        dict(type="PackPoseInputs"),
    ]
    dataset = dict(type="CocoDataset", data_root="data", ann_file="absent.json", pipeline=pipeline)
    colours = dict(mean=[120, 110, 100], std=[50, 55, 60], bgr_to_rgb=True)
    whole = dict(
        type="TopdownPoseEstimator",
        data_preprocessor=dict(type="PoseDataPreprocessor", **colours),
        backbone=dict(type="TinyResNet", channels=(8, 8, 16, 16), blocks=(0, 0, 0)),
        neck=neck,
        head=head,
        test_cfg=test_cfg,
    )
    lines = [
        'default_scope = "mmpose"',
        f"model = {dict(whole, **dict(model))}",
        *(f"{part}_dataloader = {dict(dataset=dataset)}" for part in ("train", "val", "test")),
    ]
    (folder / "host.py").write_text("\n".join(lines))
    return load_config(folder / "host.py", work_dir=folder)


@torch.no_grad()
def host_weights(config):
    """Save random weights, with the statistics of ``photo``. An arbiter mirrors half its faces."""
    init_default_scope("mmpose")
    torch.manual_seed(0)
    model = MODELS.build(config.model)
    image, boxes = photo()
    width, height = config.test_dataloader.dataset.pipeline[2].input_size
    faces = torch.from_numpy(image).permute(2, 0, 1).float().chunk(len(boxes), 2)
    faces = torch.nn.functional.interpolate(torch.stack(faces), (height, width))
    inputs = model.data_preprocessor({"inputs": faces, "data_samples": []})["inputs"]
    settle(model, lambda: model.head(model.extract_feat(inputs)))
    if isinstance(model, FlipArbiter):
        margins = model.decision(model.extract_feat(inputs)).diff()
        model.decision.fc.bias[1] -= margins.quantile(0.5)
    path = f"{config.work_dir}/host.safetensors"
    save_file({key: value.contiguous() for key, value in model.state_dict().items()}, path)
    return path
