# Table 1, Test-Profile, first step: DA-Net-B on Menpo's profiles and a second set, turned left.
_base_ = "../_base_/menpo_profile_pfl.py"

train_dataloader = val_dataloader = dict(dataset=dict(datasets=[_base_.menpo_profile, _base_.pfl]))
# A second set whose markup has no flip map is learned facing both ways.
_base_.train_dataloader.dataset.pipeline.insert(
    1, dict(type="FlipStandardizeTransform", strict=False)
)
_base_.val_dataloader.dataset.pipeline.insert(
    1, dict(type="FlipStandardizeTransform", strict=False)
)
