# What both steps of Table 1's Test-Profile share.
_base_ = ["runtime.py", "datasets/sets.py", "models/vgg_b.py", "schedules/sgd.py"]

model = dict(head=dict(markups=["menpo39", dict(found_in=_base_.pfl.data_root, profile=True)]))
train_dataloader = val_dataloader = test_dataloader = dict(
    dataset=dict(datasets=[_base_.menpo_profile])
)
