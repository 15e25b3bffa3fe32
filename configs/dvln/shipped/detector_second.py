# The face detector's second stage, with the false faces and the new ones that the first found.
_base_ = "detector_first.py"

load_from = "work_dirs/detector_first/iter_8000.pth"
labels = [*_base_.scenes.photos.labels, "work_dirs/detector_first/mined.csv"]
# A portrait that the teachers doubt is nearly always a full profile, of which there are few.
mined = dict(photos=dict(labels=labels), portraits=dict(evidence={"": (0, 0.2)}))
# The last stage lowers the rate the rest of the way, and eases the augmentation.
pipeline = [dict(_base_.degrade, ease_after=1)]
param_scheduler = [_base_.param_scheduler[0], dict(_base_.param_scheduler[1], end=48000)]
train_dataloader = dict(num_workers=1, dataset=dict(mined, pipeline=pipeline))
val_dataloader = test_dataloader = dict(dataset=mined)
train_cfg = dict(max_iters=28000, val_interval=4000)
randomness = dict(seed=1)
