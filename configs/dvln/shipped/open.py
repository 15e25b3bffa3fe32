# `open`: the second stage also learns from the faces that only the first could label.
_base_ = "open_first.py"

load_from = "work_dirs/open_first/first.safetensors"
rest = dict(ann_file="rest.jsonl", about="The first stage's labels: see `make open`.")
sets = [
    *_base_.train_dataloader.dataset.datasets,
    dict(_base_.mesh, **rest, name="fairface_rest", val_fraction=0),
    dict(_base_.people, **rest, name="open_images_rest"),
]
changes = dict(
    CloseEyes=dict(ajar=0.16),
    TurnHead=dict(prob=0.35, degrees=(10.0, 50.0)),
    CoverFace=dict(glasses=0.07, glare=0.6, dim=0.65),
    LoseFace=dict(prob=0.03, rolled=0.35),
)
train_dataloader = dict(
    sampler=dict(shares=dict(fairface=18, fairface_rest=4, open_images_rest=1)),
    dataset=dict(
        datasets=sets,
        pipeline=[
            dict(step, **changes.get(step["type"], {}))
            for step in _base_.train_dataloader.dataset.pipeline
        ],
    ),
)
train_cfg = dict(max_iters=22000)
optim_wrapper = dict(optimizer=dict(lr=2e-3))
# The scores' mean is the share of points within this distance, on 300-W's validation faces.
model_card = dict(score_distance=0.036)
