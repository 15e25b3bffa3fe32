# DA-Net-A: a modified VGG, one feature vector, linear regressors and the loss of Eq. 1.
# The paper gives no sizes, rates or amounts of augmentation. docs/paper.md explains ours.
_base_ = "da_net.py"

codec = dict(input_size=(160, 160))
spelled_size = 160
padding = 1.15
model = dict(
    backbone=dict(
        type="FaceVGG",
        input_size=160,
        stem=32,
        depths=(1, 3, 3, 2),
        channels=(32, 96, 128, 192),
        fc_channels=(256,),
        positions=176,  # enough for 300-W's 68 points and SFL's 106
    ),
    head=dict(
        readout="linear", loss=dict(type="ShapeNormLoss"), mirror_offsets=True, decoder=codec
    ),
)

crop = dict(type="CropFace", size=160, padding=padding)
random_crop = dict(crop, type="RandomCropFace", rotate=10.0, scale=0.05, shift=0.025, rough=0.03)
# Each face comes well over a hundred times, and without this it is learned by heart.
degrade = dict(type="DegradeFace", cover=0.3, blur=0.1, colour=0.7, noise=0.1)
train_dataloader = dict(
    dataset=dict(
        pipeline=[
            dict(type="LoadFace"),
            dict(type="RandomMirror"),
            random_crop,
            degrade,
            dict(type="PackFace"),
        ]
    )
)
val_dataloader = test_dataloader = dict(
    dataset=dict(pipeline=[dict(type="LoadFace"), crop, dict(type="PackFace")])
)
