_base_ = "../cpu/tiny_300w.py"

model = dict(head=dict(markups=["wflw98"]))
train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(datasets=[_base_.wflw]))
