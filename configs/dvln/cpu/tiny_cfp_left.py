# The same on profiles all turned left. tiny_cfp_cd.py then learns when to mirror.
_base_ = "tiny_cfp.py"

train_dataloader = dict(
    dataset=dict(
        pipeline=[
            dict(type="LoadFace"),
            dict(type="FlipStandardizeTransform"),
            dict(type="RandomMirror"),
            dict(type="RandomCropFace", size=96, trim=0.5),
            dict(type="DegradeFace", colour=0.5),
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
