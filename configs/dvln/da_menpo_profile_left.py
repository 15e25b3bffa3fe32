# Table 1, Eva-CD, first step: DA-Net-A on Menpo's profiles, all turned left.
_base_ = "da_menpo_profile.py"

_base_.train_dataloader.dataset.pipeline.insert(1, dict(type="FlipStandardizeTransform"))
_base_.val_dataloader.dataset.pipeline.insert(1, dict(type="FlipStandardizeTransform"))
