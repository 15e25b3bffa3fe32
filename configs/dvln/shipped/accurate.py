# `accurate`: its DA-Net, and a decision on that network's features which serves cfp30.
_base_ = "accurate_student.py"

load_from = None
model = dict(
    type="FlipArbiter",
    da_net="work_dirs/accurate_student",
    decision=dict(type="CandidateDecisionHead", hidden_channels=32),
    standardized=["cfp30"],
    head=dict(optional=["mesh478"]),  # so that weights from before the mesh open too
    test_cfg=dict(flip_test=True),
)
model_card = dict(name="accurate", pose_fit="measured")
# CD-Net sees the faces as they are, and needs no other photos.
kept = ("LoadFace", "RandomMirror", "RandomCropFace", "DegradeFace", "PackFace")
unturned = [step for step in _base_.train_dataloader.dataset.pipeline if step["type"] in kept]
train_dataloader = dict(
    batch_size=32,
    sampler=dict(shares=dict(_delete_=True)),
    dataset=dict(datasets=[_base_.cfp], pseudo_labels=None, pipeline=unturned),
)
val_dataloader = dict(
    dataset=dict(
        pipeline=[dict(type="LoadFace"), dict(type="CropFace", size=128), dict(type="PackFace")]
    )
)
train_cfg = dict(max_iters=600)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=1e-2), paramwise_cfg=None)
auto_scale_lr = dict(base_batch_size=32)
