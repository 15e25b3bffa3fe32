# The same with a tenth of 300-W's training photos.
_base_ = "sharing_300w.py"

options = {"train_dataloader.dataset.datasets.0.fraction": 0.1}
doubling = dict(start=4000)
