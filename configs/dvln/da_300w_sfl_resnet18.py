# Eva-DA on ResNet-18's first three stages, from ImageNet weights, with the spatial read-out.
_base_ = "../_base_/pretrained_300w_sfl.py"

model = dict(
    backbone=dict(
        type="ResNet",
        depth=18,
        num_stages=3,
        strides=(1, 2, 2),
        dilations=(1, 1, 1),
        out_indices=(1, 2),
        frozen_stages=0,  # the stem alone
        init_cfg=dict(type="Pretrained", checkpoint="hf://timm/resnet18.a1_in1k", rescale=True),
    ),
    neck=dict(type="MergeNeck", channels=96, context=128),
)
