# Also tested on MERL-RAV's frontal faces, which none of these runs trains on.
_base_ = "../cpu/tiny_300w.py"

unseen = dict(_base_.merl, subsets=["frontal"], relabel="ibug68")
val_dataloader = test_dataloader = dict(dataset=dict(datasets=[_base_.w300, unseen]))
