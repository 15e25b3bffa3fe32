# The first stage of `open`: from random weights, on the labels of MediaPipe's Face Landmarker.
_base_ = [
    "../../_base_/runtime.py",
    "../../_base_/models/da_net.py",
    "../../_base_/schedules/muon.py",
]

fairface = dict(
    data_root="data/fairface",
    ann_file="train.jsonl",
    about="FairFace's photos in train, and their labels by `mmdvln label`.",
    markup="mesh478",
    val_fraction=0.02,
)
mesh = dict(fairface, box_fit=(0, 0.075, 0.895))
extremes = dict(mesh, name="extremes", extremes=0.02)
people = dict(
    mesh,
    name="open_images",
    data_root="data/open_images",
    about="Open Images' photos of people, and their labels by `mmdvln label`.",
    val_fraction=0,
)
no_people = [f"data/open_images/{name}" for name in ("rooms", "things", "dogs")]
photos = [*no_people, "data/open_images/more_people"]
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
        expression_weight=0.2,
        score_weight=0.02,
        score_distance=0.015,
        depth=["mesh478"],
        quality=True,
    ),
)
train_dataloader = dict(
    batch_size=32,  # for each of two processes
    num_workers=0,
    sampler=dict(shares=dict(fairface=23, extremes=8, open_images=1)),
    dataset=dict(
        datasets=[mesh, extremes, people],
        cache_mb=4500,
        pipeline=[
            dict(type="LoadFace"),
            dict(type="RandomMirror"),
            dict(type="CloseEyes", prob=0.12, ajar=0.2),
            dict(type="TurnHead", prob=0.3),
            dict(type="DeriveMarkups"),
            dict(type="RandomCropFace", size=96, trim=0.1, rotate=10.0, stretch=0.04),
            dict(type="MoveFeatures", prob=0.3),
            dict(type="SurroundFace", photos=photos),
            dict(type="CoverFace", photos=photos),
            dict(type="LoseFace", photos=no_people, prob=0.03, piece=(0.15, 0.8)),
            dict(type="LoseFace", photos="data/fairface/train", prob=0.015, piece=(0.1, 0.35)),
            dict(type="DegradeFace", blur=0.12, colour=0.6, noise=0.15, swap=0.3),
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
train_cfg = dict(max_iters=32000, val_interval=4000)
default_hooks = dict(logger=dict(interval=100), checkpoint=dict(interval=500))
model_card = dict(
    name="open",
    licence="Apache-2.0. Trained on FairFace (Kärkkäinen and Joo, CC BY 4.0) and Open Images "
    "(CC BY 2.0), model-labelled by MediaPipe's Face Landmarker (Apache-2.0): see mmdvln's model "
    "card",
    guide_fits=dict(mesh478=[0, 0, 1]),
    pose_fit="mesh",
)
