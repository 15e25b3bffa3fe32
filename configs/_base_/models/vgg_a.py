# DA-Net-A: the modified VGG-16, linear regressors and the loss of Eq. 1.
_base_ = "da_net.py"

model = dict(
    backbone=dict(type="FaceVGG", input_size=96),
    head=dict(readout="linear", loss=dict(type="ShapeNormLoss")),
)
