# Eva-DA on timm's MobileNetV2, from ImageNet weights.
_base_ = "da_300w_sfl_mobilenetv2.py"

model = dict(
    backbone=dict(type="TimmBackbone", model_name="mobilenetv2_100.ra_in1k", pretrained=True)
)
