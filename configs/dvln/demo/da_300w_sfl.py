# `make demo`: the paper's Eva-DA with a short schedule.
_base_ = "../da_300w_sfl.py"

train_dataloader = dict(batch_size=32)
train_cfg = dict(max_iters=500, val_interval=250)
test_dataloader = dict(dataset=dict(datasets=[_base_.w300, _base_.sfl]))
optim_wrapper = dict(optimizer=dict(lr=0.2))  # for the smaller batch
