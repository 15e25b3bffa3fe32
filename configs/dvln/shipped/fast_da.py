# The DA-Net inside `fast`.
_base_ = "../../_base_/all_markups.py"

model = dict(
    backbone=dict(type="TinyResNet", channels=(32, 64, 96, 192), blocks=(1, 2, 1), stem=(6, 4)),
    neck=dict(type="MergeNeck", channels=64),
    head=dict(lambdas=dict(mtfl5=0.5)),
)
train_dataloader = dict(
    batch_size=64, num_workers=1, sampler=dict(shares=[13, 6, 3, 2, 2, 3, 2, 1])
)
_base_.train_dataloader.dataset.pipeline[5].update(cover=0.2, blur=0.1, colour=0.5, noise=0.1)
train_cfg = dict(max_iters=9000, val_interval=3000)
default_hooks = dict(logger=dict(interval=100), checkpoint=dict(interval=500))
model_card = dict(licence="Research only, not for commercial use: see mmdvln's model card")
