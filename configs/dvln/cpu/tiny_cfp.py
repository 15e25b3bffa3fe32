# A small DA-Net on CFP's profiles, facing either way.
_base_ = "tiny_300w.py"

model = dict(head=dict(markups=["cfp30"], mirror_offsets=False))
val_dataloader = test_dataloader = dict(dataset=dict(datasets=[_base_.cfp]))
# CFP's images end close to the points. Cutting them at random stops the edge giving the box away.
train_dataloader = dict(
    dataset=dict(
        datasets=[_base_.cfp],
        pipeline=[
            dict(type="LoadFace"),
            dict(type="RandomMirror"),
            dict(type="RandomCropFace", size=96, trim=0.5),
            dict(type="DegradeFace", colour=0.5),
            dict(type="PackFace"),
        ],
    )
)
