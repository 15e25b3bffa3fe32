# Eva-DA for a backbone with ImageNet weights. It leaves the paper's form wherever that gains.
_base_ = [
    "runtime.py",
    "research_only.py",
    "datasets/sets.py",
    "models/da_net.py",
    "schedules/muon.py",
]

codec = dict(input_size=(128, 128))
spelled_size = 128
model = dict(
    head=dict(
        markups=["ibug68", dict(found_in=_base_.sfl.data_root, profile=False)],
        readout="spatial",
        loss=dict(type="PointDistanceLoss"),
        mirror_offsets=True,
        decoder=codec,
    ),
    test_cfg=dict(flip_test=True),  # as in MMPose's own face configs
)
sets = [_base_.w300, dict(_base_.sfl, tested_in=[_base_.w300.data_root])]
train_pipeline = [
    dict(type="LoadFace"),
    dict(type="RandomMirror"),
    dict(type="CloseEyes", prob=0.05),
    dict(type="RandomCropFace", size=128, rotate=10.0, scale=0.05, shift=0.025, trim=0.1),
    dict(type="DegradeFace", cover=0.25, blur=0.1, colour=0.6, noise=0.1),
    dict(type="PackFace"),
]
test_pipeline = [dict(type="LoadFace"), dict(type="CropFace", size=128), dict(type="PackFace")]
train_dataloader = dict(
    batch_size=32, num_workers=0, dataset=dict(datasets=sets, pipeline=train_pipeline)
)
val_dataloader = dict(dataset=dict(datasets=sets, pipeline=test_pipeline))
test_dataloader = dict(dataset=dict(datasets=[_base_.w300], pipeline=test_pipeline))

train_cfg = dict(max_iters=12000, val_interval=2000)
optim_wrapper = dict(optimizer=dict(lr=1e-3))
auto_scale_lr = dict(base_batch_size=32)
default_hooks = dict(logger=dict(interval=100))
