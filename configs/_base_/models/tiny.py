# A small residual network with the spatial read-out, which two CPU cores train in minutes.
_base_ = "da_net.py"

model = dict(
    backbone=dict(type="TinyResNet"),
    neck=dict(type="MergeNeck", channels=64),
    head=dict(readout="spatial", loss=dict(type="PointDistanceLoss"), mirror_offsets=True),
)
train_dataloader = dict(batch_size=64)
_base_.train_dataloader.dataset.pipeline.insert(3, dict(type="DegradeFace", colour=0.5))
