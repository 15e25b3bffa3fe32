# The face detector's second stage, with the false faces and the new ones that the first found.
_base_ = "detector_first.py"

load_from = "work_dirs/detector_first/iter_8000.pth"
labels = [*_base_.scenes.photos.labels, "work_dirs/detector_first/mined.csv"]
train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(photos=dict(labels=labels)))
train_cfg = dict(max_iters=48000, val_interval=4000)
randomness = dict(seed=1)
