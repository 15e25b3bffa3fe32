# A small DA-Net on 300-W alone.
_base_ = [
    "../../_base_/runtime.py",
    "../../_base_/datasets/sets.py",
    "../../_base_/models/tiny.py",
    "../../_base_/schedules/muon.py",
]

train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(datasets=[_base_.w300]))
