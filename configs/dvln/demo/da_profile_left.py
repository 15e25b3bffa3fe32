# `make demo`: a small DA-Net on drawn profiles, all turned left.
_base_ = "../cpu/tiny_cfp_left.py"

model = dict(head=dict(markups=["menpo39"]))
val_dataloader = test_dataloader = dict(dataset=dict(datasets=[_base_.pfl]))
train_dataloader = dict(val_dataloader, batch_size=32)
train_cfg = dict(max_iters=200)
