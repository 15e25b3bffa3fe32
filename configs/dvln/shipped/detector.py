# The face detector's last stage, which is stricter about what a face is.
_base_ = "detector_second.py"

load_from = "work_dirs/detector_second/iter_28000.pth"
# Most of the weak candidates among people are hands, ears and clothes, and tiny faces are blobs.
people = dict.fromkeys(_base_.people, (0.3, 0.47))
strict = dict(photos=dict(evidence=people), faces=(12, 104))
model = dict(faces=(13, 96))
pipeline = [_base_.degrade]
train_dataloader = dict(dataset=dict(strict, pipeline=pipeline))
val_dataloader = test_dataloader = dict(dataset=strict)
optim_wrapper = dict(optimizer=dict(lr=1.7e-3))
param_scheduler = [_base_.param_scheduler[0], dict(_base_.param_scheduler[1], end=20000)]
train_cfg = dict(max_iters=20000)
randomness = dict(seed=2)
