# The same on profiles all turned left. tiny_cfp_cd.py then learns when to mirror.
_base_ = "tiny_cfp.py"

_base_.train_dataloader.dataset.pipeline.insert(1, dict(type="FlipStandardizeTransform"))
_base_.val_dataloader.dataset.pipeline.insert(1, dict(type="FlipStandardizeTransform"))
