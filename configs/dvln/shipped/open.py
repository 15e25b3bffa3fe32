# `open`: the second stage also learns from the faces that only the first could label, and from the
# places that the first took for faces.
_base_ = "open_first.py"

load_from = "work_dirs/open_first/first.safetensors"
rest = dict(ann_file="rest.jsonl", about="The first stage's labels: see `make open`.")
sets = [
    *_base_.train_dataloader.dataset.datasets,
    dict(_base_.mesh, **rest, name="fairface_rest", val_fraction=0),
    dict(_base_.people, **rest, name="open_images_rest"),
]
false_faces = dict(photos="work_dirs/open_first/false_faces", most_photos=4000)
model = dict(head=dict(lambdas=dict(mtfl5=0.04)))
train_dataloader = dict(
    sampler=dict(shares=dict(fairface=18, fairface_rest=4, open_images_rest=1)),
    dataset=dict(
        datasets=sets,
        pipeline=[
            dict(type="LoadFace"),
            dict(type="RandomMirror"),
            dict(type="CloseEyes", prob=0.12, ajar=0.16),
            dict(type="TurnHead", prob=0.35, degrees=(10.0, 50.0)),
            dict(type="DeriveMarkups"),
            dict(type="RandomCropFace", size=96, trim=0.1, rotate=10.0, stretch=0.04),
            dict(type="MoveFeatures", prob=0.3),
            dict(type="SurroundFace", photos=_base_.photos),
            dict(type="CoverFace", photos=_base_.photos, glasses=0.07, glare=0.6, dim=0.65),
            dict(type="LoseFace", photos=_base_.no_people, piece=(0.15, 0.8), rolled=0.35),
            dict(type="LoseFace", photos="data/fairface/train", piece=(0.1, 0.35), rolled=0.35),
            dict(type="LoseFace", **false_faces, piece=(0.62, 0.9), rolled=0, rotate=10.0),
            dict(type="DegradeFace", blur=0.12, colour=0.6, noise=0.15, swap=0.3),
            dict(type="PackFace"),
        ],
    ),
)
train_cfg = dict(max_iters=22000)
optim_wrapper = dict(optimizer=dict(lr=2e-3))
# The scores' mean is the share of points within this distance, on 300-W's validation faces.
model_card = dict(score_distance=0.036)
