# The DA-Net inside `accurate`: ResNet-18's first three stages, from ImageNet weights.
_base_ = "../../_base_/all_markups.py"

codec = dict(input_size=(128, 128))
spelled_size = 128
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
    head=dict(lambdas=dict(mtfl5=0.5), decoder=codec),
)
train_pipeline, val_pipeline, test_pipeline = (
    [dict(step, size=128) if "size" in step else step for step in loader.dataset.pipeline]
    for loader in (_base_.train_dataloader, _base_.val_dataloader, _base_.test_dataloader)
)
train_dataloader = dict(
    batch_size=32,
    sampler=dict(
        shares=dict(
            ibug68=15, merl68=6, wflw98=3, scut86=1, helen194=2, cfp30=3, mtfl5=1, merl_profiles=1
        )
    ),
    dataset=dict(pipeline=train_pipeline),
)
val_dataloader = dict(dataset=dict(pipeline=val_pipeline))
test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
train_cfg = dict(max_iters=12000, val_interval=3000)
optim_wrapper = dict(optimizer=dict(lr=1e-3))
auto_scale_lr = dict(base_batch_size=32)
