# Table 1, Test-Profile, first step: DA-Net-B on Menpo's profiles and a second set, turned left.
_base_ = "../_base_/menpo_profile_pfl.py"

sets = [_base_.menpo_profile, _base_.pfl]
# A second set whose markup has no flip map is learned facing both ways.
train_dataloader = dict(
    dataset=dict(
        datasets=sets,
        pipeline=[
            dict(type="LoadFace"),
            dict(type="FlipStandardizeTransform", strict=False),
            dict(type="RandomMirror"),
            dict(type="RandomCropFace", size=128, grey=True),
            dict(type="PackFace"),
        ],
    )
)
val_dataloader = dict(
    dataset=dict(
        datasets=sets,
        pipeline=[
            dict(type="LoadFace"),
            dict(type="FlipStandardizeTransform", strict=False),
            dict(type="CropFace", size=128, grey=True),
            dict(type="PackFace"),
        ],
    )
)
