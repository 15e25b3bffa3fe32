# Table 1, Eva-DA-Base: DA-Net-A on 300-W alone.
_base_ = [
    "../_base_/runtime.py",
    "../_base_/research_only.py",
    "../_base_/datasets/sets.py",
    "../_base_/models/vgg_a.py",
    "../_base_/schedules/sgd.py",
]

train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(datasets=[_base_.w300]))
