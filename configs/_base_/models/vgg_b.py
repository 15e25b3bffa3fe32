# DA-Net-B: deeper, on a larger grey crop.
_base_ = "vgg_a.py"

codec = dict(input_size=(128, 128))
spelled_size = 128
model = dict(
    data_preprocessor=dict(mean=[114.0], std=[58.0], bgr_to_rgb=False),
    backbone=dict(
        input_size=128, in_channels=1, depths=(2, 2, 4, 4, 4), channels=(32, 64, 96, 128, 192)
    ),
    head=dict(decoder=codec),
)
train_pipeline = [
    dict(type="LoadFace"),
    dict(type="RandomMirror"),
    dict(type="RandomCropFace", size=128, grey=True),
    dict(type="PackFace"),
]
test_pipeline = [
    dict(type="LoadFace"),
    dict(type="CropFace", size=128, grey=True),
    dict(type="PackFace"),
]
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
