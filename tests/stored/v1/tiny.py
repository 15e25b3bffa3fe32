# The model of the stored checkpoint, weights and exported file.
_base_ = "../../../configs/dvln/cpu/tiny_300w.py"

codec = dict(input_size=(32, 32))
model = dict(
    backbone=dict(channels=(4, 4, 4, 4), blocks=(0, 0, 0)),
    neck=dict(channels=4),
    head=dict(markups=["mtfl5"], decoder=codec),
    train_cfg=dict(bf16=False),
)
faces = dict(data_root="pts", split="all")
train_dataloader = val_dataloader = test_dataloader = dict(
    batch_size=2, dataset=dict(datasets=[faces])
)
_base_.train_dataloader.dataset.pipeline[2].update(size=32)
_base_.val_dataloader.dataset.pipeline[1].update(size=32)
_base_.test_dataloader.dataset.pipeline[1].update(size=32)
train_cfg = dict(max_iters=80)
optim_wrapper = dict(optimizer=dict(lr=0.1))
default_hooks = dict(checkpoint=dict(interval=39, max_keep_ckpts=3))
