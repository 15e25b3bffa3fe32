# `open`: from random weights, on FairFace alone, as MediaPipe's Face Landmarker labels it.
_base_ = [
    "../../_base_/runtime.py",
    "../../_base_/models/da_net.py",
    "../../_base_/schedules/muon.py",
]

photos = "data/fairface/train"
fairface = dict(
    data_root="data/fairface",
    ann_file="train.jsonl",
    about="FairFace's photos in train, and their labels by `mmdvln label`.",
    markup="mesh478",
    val_fraction=0.02,
)
mesh = dict(fairface, box_fit=(0, 0.075, 0.895))
eyes = dict(eye=2, iris=4, pupil=8)
model = dict(
    backbone=dict(type="TinyResNet", channels=(32, 64, 96, 192), blocks=(1, 2, 1), stem=(6, 4)),
    neck=dict(type="MergeNeck", channels=64),
    head=dict(
        markups=["ibug68", "mesh478", "mtfl5"],
        readout="spatial",
        loss=dict(type="PointDistanceLoss"),
        lambdas=dict(ibug68=0.5, mesh478=0.5, mtfl5=0.02),
        part_weights={f"{side}_{k}": v for side in ("left", "right") for k, v in eyes.items()},
        most_points=dict(mesh478=96),
        eye_weight=0.7,
        depth=["mesh478"],
        quality=True,
    ),
)
train_dataloader = dict(
    batch_size=64,
    dataset=dict(
        datasets=[mesh],
        cache_mb=4500,
        pipeline=[
            dict(type="LoadFace"),
            dict(type="RandomMirror"),
            dict(type="CloseEyes", prob=0.12, ajar=0.2),
            dict(type="TurnHead", prob=0.3),
            dict(type="DeriveMarkups"),
            dict(type="RandomCropFace", size=96, trim=0.1),
            dict(type="SurroundFace", photos=photos),
            dict(type="LoseFace", photos=photos, piece=(0.1, 0.35)),
            dict(type="DegradeFace", cover=0.3, blur=0.1, colour=0.6, noise=0.15),
            dict(type="PackFace"),
        ],
    ),
)
val_dataloader = dict(
    dataset=dict(
        datasets=[
            dict(fairface, relabel="ibug68"),
            mesh,
            dict(fairface, relabel="mtfl5", box_fit=(0, 0.145, 2.08)),
        ]
    )
)
test_dataloader = dict(dataset=dict(datasets=[dict(mesh, ann_file="test.jsonl")]))
train_cfg = dict(max_iters=20000, val_interval=2000)
default_hooks = dict(logger=dict(interval=100), checkpoint=dict(interval=500))
model_card = dict(
    name="open",
    licence="Apache-2.0. Trained on FairFace (Kärkkäinen and Joo, CC BY 4.0), model-labelled by "
    "MediaPipe's Face Landmarker (Apache-2.0): see mmdvln's model card",
    guide_fits=dict(mesh478=[0, 0, 1]),
    pose_fit="mesh",
)
