# The face detector's second stage, with the false faces and the new ones that the first found.
_base_ = "detector_first.py"

load_from = "work_dirs/detector_first/iter_8000.pth"
labels = [*_base_.scenes.photos.labels, "work_dirs/detector_first/mined.csv"]
# A portrait that the teachers doubt is nearly always a full profile, of which there are few.
scenes = dict(photos=dict(labels=labels), portraits=dict(evidence={"": (0, 0.2)}))
train_dataloader = dict(num_workers=1, dataset=scenes)
val_dataloader = test_dataloader = dict(dataset=scenes)
train_cfg = dict(max_iters=48000, val_interval=4000)
randomness = dict(seed=1)
