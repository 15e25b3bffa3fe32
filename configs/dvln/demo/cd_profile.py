# `make demo`: the CD-Net that tells da_profile_left.py when to mirror.
_base_ = "../cpu/tiny_cfp_cd.py"

model = dict(da_net="work_dirs/da_profile_left", head=dict(markups=["menpo39"]))
val_dataloader = test_dataloader = dict(dataset=dict(datasets=[_base_.pfl]))
train_dataloader = dict(val_dataloader, batch_size=32)
train_cfg = dict(max_iters=100)
