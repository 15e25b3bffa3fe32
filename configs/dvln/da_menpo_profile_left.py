# Table 1, Eva-CD, first step: DA-Net-A on Menpo's profiles, all turned left.
_base_ = "da_menpo_profile.py"

train_dataloader = dict(
    dataset=dict(
        pipeline=[
            dict(type="LoadFace"),
            dict(type="FlipStandardizeTransform"),
            dict(type="RandomMirror"),
            dict(type="RandomCropFace", size=96),
            dict(type="PackFace"),
        ]
    )
)
val_dataloader = dict(
    dataset=dict(
        pipeline=[
            dict(type="LoadFace"),
            dict(type="FlipStandardizeTransform"),
            dict(type="CropFace", size=96),
            dict(type="PackFace"),
        ]
    )
)
