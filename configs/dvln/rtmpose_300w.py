# RTMPose-t at 128 px on 300-W alone, from random weights. MMPose's own train.py runs it.
_base_ = ["../_base_/runtime.py", "../_base_/research_only.py", "../_base_/datasets/sets.py"]

codec = dict(
    type="SimCCLabel",
    input_size=(128, 128),
    sigma=(4.0, 4.0),
    simcc_split_ratio=2.0,
    normalize=False,
)
rtmcc = dict(
    type="RTMCCHead",
    in_channels=384,
    input_size=(128, 128),
    in_featuremap_size=(4, 4),
    simcc_split_ratio=2.0,
    final_layer_kernel_size=7,
    loss=dict(type="KLDiscretLoss", use_target_weight=True, beta=10.0, label_softmax=True),
    decoder=codec,
)
model = dict(
    type="TopdownPoseEstimator",
    data_preprocessor=dict(
        type="PoseDataPreprocessor",
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        bgr_to_rgb=True,
    ),
    backbone=dict(
        type="CSPNeXt",
        deepen_factor=0.167,
        widen_factor=0.375,
        out_indices=(4,),
        norm_cfg=dict(type="BN"),
    ),
    head=dict(type="MultiMarkupHead", head=rtmcc, markups=["ibug68"]),
    test_cfg=dict(flip_test=True),
)

# MMPoseInferencer reads these two.
dataset_type = "MixedDataset"
data_mode = "topdown"

load, box = dict(type="LoadFace"), dict(type="GetBBoxCenterScale")
crop, pack = dict(type="TopdownAffine", input_size=(128, 128)), dict(type="PackPoseInputs")
train_pipeline = [
    load,
    box,
    dict(type="RandomFlip", direction="horizontal"),
    dict(type="RandomBBoxTransform", shift_factor=0.05, scale_factor=(0.9, 1.1), rotate_factor=30),
    crop,
    dict(type="DegradeFace", cover=0.25, blur=0.1, colour=0.6, noise=0.1),
    dict(type="GenerateTarget", encoder=codec),
    pack,
]
faces = dict(type="MixedDataset", datasets=[_base_.w300])
train_dataloader = dict(
    batch_size=32,
    num_workers=0,
    sampler=dict(type="MultiDatasetSampler"),
    dataset=dict(faces, split="train", pipeline=train_pipeline),
)
val_dataloader = dict(
    batch_size=32,
    num_workers=0,
    sampler=dict(type="DefaultSampler", shuffle=False, round_up=False),
    dataset=dict(faces, split="val", test_mode=True, pipeline=[load, box, crop, pack]),
)
test_dataloader = dict(val_dataloader, dataset=dict(val_dataloader["dataset"], split="test"))

train_cfg = dict(type="FaceTrainLoop", max_iters=6000, val_interval=2000)
optim_wrapper = dict(
    optimizer=dict(type="AdamW", lr=2e-3, weight_decay=0.05),
    paramwise_cfg=dict(norm_decay_mult=0, bias_decay_mult=0),
    clip_grad=dict(max_norm=35),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.01, end=200, by_epoch=False),
    dict(type="PolyLR", power=1, by_epoch=False),
]
auto_scale_lr = dict(base_batch_size=32)
default_hooks = dict(logger=dict(interval=100))
