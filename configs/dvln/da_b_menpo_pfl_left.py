# Table 1, Test-Profile, first step: DA-Net-B on Menpo's profiles and a second set, turned left.
_base_ = "../_base_/menpo_profile_pfl.py"

sets = [_base_.menpo_profile, _base_.pfl]
# A second set whose markup has no flip map is learned facing both ways.
load, standardize = dict(type="LoadFace"), dict(type="FlipStandardizeTransform", strict=False)
pack = dict(type="PackFace")
train_pipeline = [load, standardize, _base_.random_crop, _base_.degrade, pack]
train_dataloader = dict(dataset=dict(datasets=sets, pipeline=train_pipeline))
val_dataloader = dict(dataset=dict(datasets=sets, pipeline=[load, standardize, _base_.crop, pack]))
