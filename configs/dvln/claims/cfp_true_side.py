# An upper bound and no usable model: the test faces are turned left by their own labels.
_base_ = "../cpu/tiny_cfp_left.py"

_base_.test_dataloader.dataset.pipeline.insert(1, dict(type="FlipStandardizeTransform"))
