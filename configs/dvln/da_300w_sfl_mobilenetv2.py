# Eva-DA on MMPose's MobileNetV2, from scratch.
_base_ = "da_300w_sfl.py"

model = dict(backbone=dict(_delete_=True, type="MobileNetV2"))
