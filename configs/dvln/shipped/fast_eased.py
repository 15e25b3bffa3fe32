# fast_taught.py's short last cycle, on gentler crops: a network this small underfits.
_base_ = "fast_taught.py"

load_from = "work_dirs/fast_taught/iter_22000.pth"
model = dict(head=dict(lambdas=dict(ibug68=1.0)))
train_dataloader = dict(sampler=dict(shares=[15, 5, 3, 1, 1, 4, 2, 1]))
_base_.train_dataloader.dataset.pipeline[4].update(rotate=8, stretch=0.03, shift=0.03, scale=0.06)
_base_.train_dataloader.dataset.pipeline[5].update(ease_after=0.0)
train_cfg = dict(max_iters=3000, val_interval=1000)
optim_wrapper = dict(optimizer=dict(lr=4e-4))
