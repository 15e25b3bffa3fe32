# Table 1, Eva-DA-Base: DA-Net-A on 300-W alone.
_base_ = [
    "../_base_/runtime.py",
    "../_base_/datasets/sets.py",
    "../_base_/models/vgg_a.py",
    "../_base_/schedules/sgd.py",
]

val_dataloader = test_dataloader = dict(dataset=dict(datasets=[_base_.w300]))

# The paper gives no rate, decay or amounts of augmentation. These were chosen on validation faces.
optim_wrapper = dict(optimizer=dict(lr=0.2, weight_decay=3e-4))
train_dataloader = dict(
    dataset=dict(
        datasets=[_base_.w300],
        pipeline=[
            dict(type="LoadFace"),
            dict(type="RandomMirror"),
            dict(type="RandomCropFace", size=96, rotate=10.0, scale=0.05, shift=0.025, rough=0.03),
            # Over 12,000 steps each face comes hundreds of times, and would be learned by heart.
            dict(type="DegradeFace", cover=0.3, blur=0.1, colour=0.7, noise=0.1, ease_after=1.0),
            dict(type="PackFace"),
        ],
    )
)
