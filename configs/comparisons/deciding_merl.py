# The same on MERL-RAV's turned faces, whose markup is symmetric.
_base_ = "deciding_cfp.py"

turned = [dict(data_root="data/merl_rav", subsets=["left", "lefthalf", "right", "righthalf"])]
options = {
    "model.head.markups": ["merl68"],
    "train_dataloader.dataset.datasets": turned,
    "val_dataloader.dataset.datasets": turned,
    "test_dataloader.dataset.datasets": turned,
}
columns = {"Box diagonal": "merl_rav/box_diagonal", "True side chosen": "merl_rav/side_accuracy"}
