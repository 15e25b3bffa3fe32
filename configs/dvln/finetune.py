# `fast`, fine-tuned. `mmdvln init` writes a config that adds the sets and their markups to this.
_base_ = "shipped/fast_da.py"

load_from = "mmdvln://fast"
model = dict(head=dict(lambdas=dict(_delete_=True)))
# Profiles are mirrored at random, which needs no CD-Net.
unturned = [
    step
    for step in _base_.train_dataloader.dataset.pipeline
    if step["type"] != "FlipStandardizeTransform"
]
train_dataloader = dict(
    batch_size=32,
    num_workers=0,
    sampler=dict(shares=dict(_delete_=True)),
    dataset=dict(pipeline=unturned),
)
val_dataloader = dict(
    dataset=dict(
        pipeline=[dict(type="LoadFace"), dict(type="CropFace", size=96), dict(type="PackFace")]
    )
)
train_cfg = dict(max_iters=1500, val_interval=500)
# A new regressor starts from nothing, and the rest is trained already.
optim_wrapper = dict(
    optimizer=dict(lr=5e-4), paramwise_cfg=dict(custom_keys=dict(head=dict(lr_mult=30)))
)
auto_scale_lr = dict(base_batch_size=32)
