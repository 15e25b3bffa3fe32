# fast_taught.py's short last cycle, on gentler crops: a network this small underfits.
_base_ = "fast_taught.py"

load_from = "work_dirs/fast_taught/iter_22000.pth"
model = dict(head=dict(lambdas=dict(ibug68=1.0)))
train_dataloader = dict(
    sampler=dict(
        shares=dict(
            ibug68=15, merl68=5, wflw98=3, scut86=1, helen194=1, cfp30=4, mtfl5=2, merl_profiles=1
        )
    ),
    dataset=dict(
        pipeline=[
            dict(type="LoadFace"),
            dict(type="FlipStandardizeTransform", markups=["cfp30"]),
            dict(type="RandomMirror"),
            dict(type="CloseEyes", prob=0.18),
            dict(
                type="RandomCropFace",
                size=96,
                trim=0.1,
                rotate=8,
                stretch=0.03,
                shift=0.03,
                scale=0.06,
            ),
            dict(type="DegradeFace", cover=0.2, blur=0.1, colour=0.5, noise=0.1, ease_after=0.0),
            dict(type="PackFace"),
        ]
    ),
)
train_cfg = dict(max_iters=3000, val_interval=1000)
optim_wrapper = dict(optimizer=dict(lr=4e-4))
