# Eva-DA on MMPose's MobileNetV2, from ImageNet weights.
_base_ = "da_300w_sfl_mobilenetv2.py"

model = dict(
    backbone=dict(init_cfg=dict(type="Pretrained", checkpoint="hf://timm/mobilenetv2_100.ra_in1k"))
)
