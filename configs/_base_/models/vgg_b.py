# DA-Net-B: deeper, on a larger grey crop.
_base_ = "vgg_a.py"

codec = dict(input_size=(192, 192))
spelled_size = 192
model = dict(
    data_preprocessor=dict(mean=[114.0], std=[58.0], bgr_to_rgb=False),
    backbone=dict(input_size=192, in_channels=1, depths=(2, 4, 4, 3)),
    head=dict(decoder=codec),
)
crop = dict(_base_.crop, size=192, grey=True)
random_crop = dict(_base_.random_crop, size=192, grey=True)
train_pipeline = [
    dict(type="LoadFace"),
    dict(type="RandomMirror"),
    random_crop,
    _base_.degrade,
    dict(type="PackFace"),
]
test_pipeline = [dict(type="LoadFace"), crop, dict(type="PackFace")]
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
