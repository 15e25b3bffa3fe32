# The face detector's main stage, with the false faces and the new ones that the first found.
_base_ = "detector_first.py"

load_from = "work_dirs/detector_first/iter_4000.pth"
labels = [*_base_.scenes.photos.labels, "work_dirs/detector_first/mined.csv"]
mined = dict(photos=dict(labels=labels), faces=(15, 104))
# For each of two processes, which keep two cores busier than one process and its worker do.
train_dataloader = dict(dataset=mined, batch_size=24, num_workers=0)
val_dataloader = test_dataloader = dict(dataset=mined)
optim_wrapper = dict(optimizer=dict(lr=3e-3))
train_cfg = dict(max_iters=32000, val_interval=16000)
randomness = dict(seed=1)
