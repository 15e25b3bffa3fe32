# The same network from random weights, on one set. benchmarks/adapting.py picks the set and faces.
_base_ = "../cpu/tiny_300w.py"

model = dict(head=dict(markups=["scut86"]))
val_dataloader = test_dataloader = dict(dataset=dict(datasets=[_base_.scut]))
train_dataloader = dict(val_dataloader, batch_size=32)
train_cfg = dict(max_iters=800)
