# Eva-DA on timm's MobileNetV2, from ImageNet weights, with the spatial read-out.
_base_ = "../_base_/pretrained_300w_sfl.py"

model = dict(
    backbone=dict(
        type="TimmBackbone",
        model_name="mobilenetv2_100.ra_in1k",
        pretrained=True,
        # The layers that read the largest maps. Training them makes a step 70% longer on a CPU.
        frozen=["conv_stem", "bn1", "blocks.0", "blocks.1", "blocks.2.0"],
    ),
    neck=dict(type="MergeNeck", channels=96, blocks=1),
)
train_cfg = dict(max_iters=10000)
