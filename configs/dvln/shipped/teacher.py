# The teacher of `fast` and `accurate`: nine blocks of DINOv2-small, on the publishers' labels.
_base_ = [
    "../../_base_/runtime.py",
    "../../_base_/research_only.py",
    "../../_base_/datasets/sets.py",
    "../../_base_/models/da_net.py",
    "../../_base_/schedules/muon.py",
]

codec = dict(input_size=(168, 168))
spelled_size = 168
frozen = ["patch_embed", "pos_embed", "cls_token", "blocks.0", "blocks.1", "blocks.2"]
model = dict(
    backbone=dict(
        type="TimmBackbone",
        model_name="vit_small_patch14_dinov2.lvd142m",
        pretrained=True,
        img_size=168,
        out_indices=(2, 5, 8),
        frozen=[f"model.{name}" for name in frozen],
    ),
    neck=dict(type="MergeNeck", channels=128, blocks=1),
    head=dict(
        markups=["ibug68", "merl68", "wflw98", "scut86", "helen194", "mtfl5"],
        readout="spatial",
        loss=dict(type="PointDistanceLoss"),
        lambdas=dict(mtfl5=0.5),
        mirror_offsets=True,
        eye_weight=0.2,
        decoder=codec,
    ),
    test_cfg=dict(flip_test=True),
)
aflw = dict(_base_.merl_aflw, hidden=True)
# 300-W has no profiles, so ibug68 borrows MERL-RAV's.
borrowed = dict(subsets=["left", "right"], relabel="ibug68")
tested = [_base_.w300, _base_.merl, _base_.wflw, _base_.scut, _base_.helen]
sets = [
    *tested,
    _base_.mtfl,
    aflw,
    dict(_base_.merl, **borrowed, name="merl_profiles"),
    dict(aflw, **borrowed, name="aflw_profiles"),
]
shares = dict(ibug68=26, merl_rav=5, merl_aflw=9, wflw98=6, scut86=3, helen194=4, mtfl5=3)
train_dataloader = dict(
    batch_size=8,  # for each of two processes
    num_workers=0,
    sampler=dict(shares=dict(shares, merl_profiles=1, aflw_profiles=2)),
    dataset=dict(
        datasets=sets,
        pipeline=[
            dict(type="LoadFace"),
            dict(type="RandomMirror"),
            dict(type="CloseEyes", prob=0.06),
            dict(type="RandomCropFace", size=168, rotate=8.0, scale=0.05, shift=0.025, trim=0.1),
            dict(type="MoveFeatures", prob=0.15),
            dict(type="DegradeFace", cover=0.15, blur=0.08, colour=0.5, noise=0.05, ease_after=0.6),
            dict(type="PackFace"),
        ],
    ),
)
test_pipeline = [dict(type="LoadFace"), dict(type="CropFace", size=168), dict(type="PackFace")]
val_dataloader = dict(dataset=dict(datasets=[*tested, _base_.mtfl], pipeline=test_pipeline))
test_dataloader = dict(dataset=dict(datasets=tested, pipeline=test_pipeline))

train_cfg = dict(max_iters=8500, val_interval=3000)
optim_wrapper = dict(
    optimizer=dict(lr=1.5e-3),
    clip_grad=dict(max_norm=1.0),
    paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.08), head=dict(lr_mult=3))),
)
auto_scale_lr = dict(base_batch_size=16)
default_hooks = dict(logger=dict(interval=100), checkpoint=dict(interval=500))
