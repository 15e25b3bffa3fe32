# The DA-Net inside `fast`. It starts from `open`, which has the same network. Each face trains its
# own markup by its own labels, and the others by those of teacher.py.
_base_ = "fast_da.py"

load_from = "mmdvln://open"
eyes = dict(eye=2, iris=4, pupil=8)
model = dict(
    head=dict(
        markups=[*_base_.model.head.markups, "mesh478"],
        # The teacher's markups learn from the whole batch, and cfp30 from half of CFP's share.
        lambdas=dict(
            ibug68=1.0,
            merl68=0.15,
            wflw98=0.12,
            scut86=0.06,
            helen194=0.04,
            mtfl5=0.03,
            cfp30=2.0,
            mesh478=0.4,
        ),
        part_weights={f"{side}_{k}": v for side in ("left", "right") for k, v in eyes.items()},
        most_points=dict(mesh478=96, merl68=32, wflw98=48, scut86=32, helen194=32),
        eye_weight=0.6,
        expression_weight=0.1,
        score_weight=0.02,
        depth=["mesh478"],
        quality=True,
    )
)
meshed = dict(markup="mesh478", ann_file="train.jsonl", box_fit=(0, 0.075, 0.895))
fairface = dict(
    meshed,
    data_root="data/fairface",
    about="FairFace's photos in train, and their labels by `mmdvln label`.",
    val_fraction=0.02,
)
aflw = dict(_base_.merl_aflw, hidden=True)
# People label a squint as narrower than a network guesses it.
narrow = dict(extremes=dict(shut_eyes=0.08))
more_sets = [
    aflw,
    dict(_base_.w300, **narrow, name="narrow_300w"),
    dict(aflw, **narrow, name="narrow_aflw", relabel="ibug68"),
    dict(meshed, data_root="data/closed_eyes", about="CEW's closed eyes in train, labelled alike."),
    dict(fairface, name="fairface_rest", ann_file="rest.jsonl", val_fraction=0),
    dict(fairface, name="extremes", extremes=0.01),
    fairface,
]
shares = dict(ibug68=17, merl_rav=4, merl_aflw=8, merl_profiles=2, cfp30=9, mtfl5=5)
shares.update(wflw98=4, scut86=3, helen194=2, narrow_300w=2, narrow_aflw=3)
shares.update(fairface=18, fairface_rest=4, extremes=3, closed_eyes=3)
no_people = [f"data/open_images/{name}" for name in ("rooms", "things", "dogs")]
photos = [*no_people, "data/open_images/more_people"]
false_faces = dict(photos="work_dirs/open_first/false_faces", most_photos=4000)
spoilt = dict(cover=0.05, blur=0.1, colour=0.5, noise=0.1)
train_dataloader = dict(
    batch_size=64,  # for each of two processes
    num_workers=0,
    sampler=dict(shares=dict(shares, _delete_=True)),
    dataset=dict(
        datasets=[*_base_.train_dataloader.dataset.datasets, *more_sets],
        pseudo_labels="work_dirs/teacher/labels",
        cache_mb=4096,
        pipeline=[
            dict(type="LoadFace"),
            dict(type="FlipStandardizeTransform", markups=["cfp30"]),
            dict(type="RandomMirror"),
            dict(type="CloseEyes", prob=0.12, closed=["closed_eyes"], ajar=0.16),
            dict(type="TurnHead", prob=0.15),
            dict(type="RandomCropFace", size=96, trim=0.1, rotate=8.0, stretch=0.03, shift=0.03),
            dict(type="MoveFeatures", prob=0.15),
            dict(type="SurroundFace", photos=photos, prob=0.3),
            dict(type="CoverFace", photos=photos, prob=0.15, glasses=0.05, glare=0.6, dim=0.65),
            dict(type="LoseFace", **false_faces, prob=0.015, piece=(0.62, 0.9), rotate=10.0),
            dict(type="LoseFace", photos="data/fairface/train", prob=0.02, piece=(0.1, 0.35)),
            dict(type="DegradeFace", **spoilt, swap=0.25, ease_after=0.4),
            dict(type="PackFace"),
        ],
    ),
)
val_dataloader = dict(dataset=dict(datasets=[*_base_.val_dataloader.dataset.datasets, fairface]))
train_cfg = dict(max_iters=36000, val_interval=12000)
optim_wrapper = dict(optimizer=dict(lr=2.5e-3))
auto_scale_lr = dict(base_batch_size=128)
default_hooks = dict(checkpoint=dict(interval=2000))
