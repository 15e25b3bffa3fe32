# The DA-Net inside `fast`.
_base_ = "../../_base_/taught.py"

model = dict(
    backbone=dict(type="TinyResNet", channels=(32, 64, 96, 192), blocks=(1, 2, 1), stem=(6, 4)),
    neck=dict(type="MergeNeck", channels=64),
)
_base_.train_dataloader.dataset.pipeline[5].update(cover=0.25, blur=0.15, colour=0.6, noise=0.1)
train_cfg = dict(max_iters=40000, val_interval=10000)
optim_wrapper = dict(optimizer=dict(lr=3e-3))
