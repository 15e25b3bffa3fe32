# Table 1, Eva-CD-Base: DA-Net-A on Menpo's profiles, facing either way.
_base_ = "da_300w.py"

model = dict(head=dict(markups=["menpo39"]))
train_dataloader = val_dataloader = dict(dataset=dict(datasets=[_base_.menpo_profile]))
test_dataloader = dict(dataset=dict(datasets=[_base_.menpo_profile], split="val"))
