# rtmpose_300w.py with MERL-RAV as half of each batch, and a copy of the head for its markup.
_base_ = "rtmpose_300w.py"

model = dict(head=dict(markups=["ibug68", "merl68"]))
train_dataloader = val_dataloader = dict(dataset=dict(datasets=[_base_.w300, _base_.merl_aflw]))
