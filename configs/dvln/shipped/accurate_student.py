# The DA-Net inside `accurate`. It learns as `fast` does, and starts from the zoo's ResNet-18.
_base_ = "fast_student.py"

load_from = "zoo/da_300w_sfl_resnet18.safetensors"
codec = dict(input_size=(128, 128))
spelled_size = 128
three_stages = dict(num_stages=3, strides=(1, 2, 2), dilations=(1, 1, 1), out_indices=(1, 2))
model = dict(
    backbone=dict(_delete_=True, type="ResNet", depth=18, frozen_stages=0, **three_stages),
    neck=dict(channels=96, context=128),
    head=dict(decoder=codec),
)
train_pipeline, val_pipeline, test_pipeline = (
    [dict(step, size=128) if "size" in step else step for step in loader.dataset.pipeline]
    for loader in (_base_.train_dataloader, _base_.val_dataloader, _base_.test_dataloader)
)
train_dataloader = dict(batch_size=32, dataset=dict(pipeline=train_pipeline))
val_dataloader = dict(dataset=dict(pipeline=val_pipeline))
test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
train_cfg = dict(max_iters=10000, val_interval=5000)
# Most of the head starts from random weights.
optim_wrapper = dict(
    optimizer=dict(lr=1e-3), paramwise_cfg=dict(custom_keys=dict(head=dict(lr_mult=4)))
)
auto_scale_lr = dict(base_batch_size=64)
