# `fast`: its DA-Net, and a decision on that network's features which serves cfp30.
_base_ = "fast_da.py"

model = dict(
    type="FlipArbiter",
    da_net="work_dirs/fast_eased",
    decision=dict(type="CandidateDecisionHead", hidden_channels=32),
    standardized=["cfp30"],
)
model_card = dict(name="fast")
train_dataloader = dict(
    batch_size=32, sampler=dict(shares=None), dataset=dict(datasets=[_base_.cfp], taught=None)
)
# CD-Net sees the faces as they are.
del _base_.train_dataloader.dataset.pipeline[1], _base_.val_dataloader.dataset.pipeline[1]
train_cfg = dict(max_iters=600)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=1e-2))
