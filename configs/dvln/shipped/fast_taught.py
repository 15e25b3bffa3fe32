# fast_da.py's second cycle: every face trains every markup, with accurate_da.py's labels.
_base_ = "fast_da.py"

load_from = "work_dirs/fast_da/iter_18000.pth"
# The pseudo-labelled markups learn from the whole batch, and cfp30 from half of CFP's share.
lambdas = dict(
    ibug68=0.7, merl68=0.15, wflw98=0.07, scut86=0.03, helen194=0.04, mtfl5=0.01, cfp30=1.7
)
model = dict(head=dict(lambdas=lambdas, score_weight=0.02))
train_dataloader = dict(
    sampler=dict(
        shares=dict(
            ibug68=11, merl68=5, wflw98=3, scut86=1, helen194=1, cfp30=4, mtfl5=6, merl_profiles=1
        )
    ),
    dataset=dict(
        pseudo_labels="work_dirs/accurate_da/labels",
        pipeline=[
            dict(type="LoadFace"),
            dict(type="FlipStandardizeTransform", markups=["cfp30"]),
            dict(type="RandomMirror"),
            dict(type="CloseEyes", prob=0.18),
            dict(type="RandomCropFace", size=96, trim=0.1),
            dict(type="DegradeFace", cover=0.2, blur=0.1, colour=0.5, noise=0.1),
            dict(type="PackFace"),
        ],
    ),
)
train_cfg = dict(max_iters=22000, val_interval=2000)
optim_wrapper = dict(optimizer=dict(lr=2.5e-3))
