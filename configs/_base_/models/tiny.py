# A small residual network with the spatial read-out, which two CPU cores train in minutes.
_base_ = "da_net.py"

model = dict(
    backbone=dict(type="TinyResNet"),
    neck=dict(type="MergeNeck", channels=64),
    head=dict(readout="spatial", loss=dict(type="PointDistanceLoss"), mirror_offsets=True),
)
# On two cores, a worker would stall one of the network's two threads.
train_dataloader = dict(
    batch_size=64,
    num_workers=0,
    dataset=dict(
        pipeline=[
            dict(type="LoadFace"),
            dict(type="RandomMirror"),
            dict(type="RandomCropFace", size=96),
            dict(type="DegradeFace", colour=0.5),
            dict(type="PackFace"),
        ]
    ),
)
