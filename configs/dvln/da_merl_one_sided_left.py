# da_merl_profile_left.py in the one-sided markup.
_base_ = "da_merl_one_sided.py"

load, standardize = dict(type="LoadFace"), dict(type="FlipStandardizeTransform")
pack = dict(type="PackFace")
train_dataloader = dict(
    dataset=dict(pipeline=[load, standardize, _base_.random_crop, _base_.degrade, pack])
)
val_dataloader = dict(dataset=dict(pipeline=[load, standardize, _base_.crop, pack]))
