# The face detector's main stage, with the false faces and the new ones that the first found.
_base_ = "detector_first.py"

load_from = "work_dirs/detector_first/iter_9000.pth"
labels = [*_base_.scenes.photos.labels, "work_dirs/detector_first/mined.csv"]
mined = dict(photos=dict(labels=labels), faces=(15, 104))
train_dataloader = dict(dataset=mined)
val_dataloader = test_dataloader = dict(dataset=mined)
optim_wrapper = dict(optimizer=dict(lr=3e-3))
train_cfg = dict(max_iters=52000, val_interval=13000)
randomness = dict(seed=1)
