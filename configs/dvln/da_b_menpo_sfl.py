# Table 1, Test-Semifrontal: DA-Net-B on Menpo's semifrontal faces and a second set.
_base_ = [
    "../_base_/runtime.py",
    "../_base_/datasets/sets.py",
    "../_base_/models/vgg_b.py",
    "../_base_/schedules/sgd.py",
]

model = dict(head=dict(markups=["ibug68", dict(found_in=_base_.sfl.data_root, profile=False)]))
train_dataloader = val_dataloader = dict(
    dataset=dict(datasets=[_base_.menpo_semifrontal, _base_.sfl])
)
test_dataloader = dict(dataset=dict(datasets=[_base_.menpo_semifrontal]))
