# Table 1, Eva-DA: DA-Net-A on 300-W and a second set, each in its own markup.
_base_ = "da_300w.py"

model = dict(head=dict(markups=["ibug68", dict(found_in=_base_.sfl.data_root, profile=False)]))
# Some sets, LaPa among them, train on photos that 300-W tests on. Those are left out.
train_dataloader = val_dataloader = dict(
    dataset=dict(datasets=[_base_.w300, dict(_base_.sfl, tested_in=[_base_.w300.data_root])])
)
