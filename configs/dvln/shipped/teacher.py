# DINOv2 on every markup. It is not shipped: its labels are what the shipped models learn from.
_base_ = "../../_base_/all_markups.py"

codec = dict(input_size=(224, 224))
model = dict(
    backbone=dict(
        type="DINOv2",
        input_size=224,
        init_cfg=dict(type="Pretrained", checkpoint="hf://facebook/dinov2-small"),
    ),
    neck=dict(type="MergeNeck", channels=256),
    head=dict(decoder=codec, lambdas=dict(mtfl5=0.5)),
)
train_dataloader = dict(batch_size=64, sampler=dict(shares=[12, 5, 3, 2, 3, 3, 3, 1]))
_base_.train_dataloader.dataset.pipeline[4].update(size=224)
_base_.val_dataloader.dataset.pipeline[2].update(size=224)
_base_.test_dataloader.dataset.pipeline[1].update(size=224)

train_cfg = dict(max_iters=6000, val_interval=3000)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=2e-4, fused=True), clip_grad=dict(max_norm=1))
_base_.param_scheduler[0].update(start_factor=0.01, end=300)
