# The first stage of `open`'s successor: from random weights, on the Face Landmarker's labels.
_base_ = "open.py"

people = dict(
    _base_.mesh,
    name="open_images",
    data_root="data/open_images",
    about="Open Images' photos of people, and their labels by `mmdvln label`.",
    val_fraction=0,
)
extremes = dict(_base_.mesh, name="extremes", extremes=0.02)
no_people = [f"data/open_images/{name}" for name in ("rooms", "things", "dogs")]
photos = [*no_people, "data/open_images/more_people"]
model = dict(head=dict(expression_weight=0.2, score_weight=0.02, score_distance=0.015))
train_dataloader = dict(
    batch_size=32,  # for each of two processes
    num_workers=0,
    sampler=dict(shares=dict(fairface=23, extremes=8, open_images=1)),
    dataset=dict(
        datasets=[_base_.mesh, extremes, people],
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
train_cfg = dict(max_iters=32000, val_interval=4000)
model_card = dict(
    licence="Apache-2.0. Trained on FairFace (Kärkkäinen and Joo, CC BY 4.0) and Open Images "
    "(CC BY 2.0), model-labelled by MediaPipe's Face Landmarker (Apache-2.0): see mmdvln's model "
    "card"
)
