# Table 3, Eva-CD, first step: DA-Net-A on MERL-RAV's profiles, all turned left.
_base_ = "da_merl_profile.py"

load, standardize = dict(type="LoadFace"), dict(type="FlipStandardizeTransform")
pack = dict(type="PackFace")
train_dataloader = dict(
    dataset=dict(pipeline=[load, standardize, _base_.random_crop, _base_.degrade, pack])
)
val_dataloader = dict(dataset=dict(pipeline=[load, standardize, _base_.crop, pack]))
