# What the last cycles of `fast` and `accurate` share: model-labelled photos, the mesh and quality.
meshed = dict(markup="mesh478", ann_file="train.jsonl", box_fit=(0, 0.075, 0.895))
fairface = dict(
    meshed,
    name="fairface",
    data_root="data/fairface",
    about="FairFace's photos in train, and their labels by `mmdvln label`.",
    val_fraction=0.02,
)
closed_eyes = dict(
    meshed,
    name="closed_eyes",
    data_root="data/closed_eyes",
    about="Photos of closed eyes in train, and their labels by `mmdvln label`.",
)
eye_parts = dict(eye=2, iris=4, pupil=8)
distilled_head = dict(
    markups=["ibug68", "merl68", "wflw98", "scut86", "helen194", "mtfl5", "cfp30", "mesh478"],
    depth=["mesh478"],
    quality=True,
    score_weight=0.02,
    part_weights={f"{side}_{k}": v for side in ("left", "right") for k, v in eye_parts.items()},
    most_points=dict(mesh478=96, merl68=48, wflw98=48, scut86=32, helen194=48),
    eye_weight=0.6,
)
distilling = [
    dict(type="LoadFace"),
    dict(type="FlipStandardizeTransform", markups=["cfp30"]),
    dict(type="RandomMirror"),
    dict(type="CloseEyes", prob=0.12, closed=["closed_eyes"], ajar=0.2),
    dict(
        type="RandomCropFace", size=96, trim=0.1, rotate=10.0, stretch=0.04, shift=0.03, scale=0.06
    ),
    dict(type="SurroundFace", photos="data/fairface/train", prob=0.3),
    dict(type="LoseFace", photos="data/fairface/train", prob=0.02, piece=(0.1, 0.35)),
    dict(type="DegradeFace", cover=0.2, blur=0.1, colour=0.5, noise=0.1),
    dict(type="PackFace"),
]
