# What every DA-Net shares: its head, its crops and its loaders.
codec = dict(type="RegressionLabel", input_size=(96, 96))
# The size that these configs spell out. Our scripts replace it wherever the codec has another.
spelled_size = 96
model = dict(
    type="DANet",
    data_preprocessor=dict(
        type="PoseDataPreprocessor",
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        bgr_to_rgb=True,
    ),
    head=dict(type="MultiMarkupRegressionHead", markups=["ibug68"], decoder=codec),
    train_cfg=dict(bf16="auto"),
    test_cfg=dict(),
)

# MMPoseInferencer reads these two.
dataset_type = "MixedDataset"
data_mode = "topdown"

train_dataloader = dict(
    batch_size=128,
    num_workers=1,
    sampler=dict(type="MultiDatasetSampler"),
    collate_fn=dict(type="collate_faces"),
    dataset=dict(
        type="MixedDataset",
        split="train",
        pipeline=[
            dict(type="LoadFace"),
            dict(type="RandomMirror"),
            dict(type="RandomCropFace", size=96),
            dict(type="PackFace"),
        ],
    ),
)
val_dataloader = dict(
    batch_size=32,
    num_workers=0,
    sampler=dict(type="DefaultSampler", shuffle=False, round_up=False),
    dataset=dict(
        type="MixedDataset",
        split="val",
        test_mode=True,
        pipeline=[dict(type="LoadFace"), dict(type="CropFace", size=96), dict(type="PackFace")],
    ),
)
test_dataloader = dict(val_dataloader, dataset=dict(val_dataloader["dataset"], split="test"))
