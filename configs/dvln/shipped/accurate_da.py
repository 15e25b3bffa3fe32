# The DA-Net inside `accurate`: ResNet-18's first three stages, from ImageNet weights.
_base_ = "../../_base_/taught.py"

codec = dict(input_size=(160, 160))
model = dict(
    backbone=dict(
        type="ResNet",
        depth=18,
        num_stages=3,
        strides=(1, 2, 2),
        dilations=(1, 1, 1),
        out_indices=(1, 2),
        init_cfg=dict(type="Pretrained", checkpoint="hf://timm/resnet18.a1_in1k", rescale=True),
    ),
    neck=dict(type="MergeNeck", channels=128, context=192),
    head=dict(decoder=codec),
)
train_dataloader = dict(batch_size=128)
_base_.train_dataloader.dataset.pipeline[4].update(size=160)
_base_.val_dataloader.dataset.pipeline[2].update(size=160)
_base_.test_dataloader.dataset.pipeline[1].update(size=160)
train_cfg = dict(max_iters=30000, val_interval=10000)
optim_wrapper = dict(optimizer=dict(lr=1e-3))
