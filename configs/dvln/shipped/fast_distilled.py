# fast_eased.py's last cycle, with FairFace and closed eyes. It adds mesh478 and the quality.
_base_ = ["fast_da.py", "../../_base_/distilling.py"]

load_from = "work_dirs/fast_eased/iter_3000.pth"
lambdas = dict(
    ibug68=1.0,
    merl68=0.15,
    wflw98=0.12,
    scut86=0.06,
    helen194=0.04,
    mtfl5=0.01,
    cfp30=2.0,
    mesh478=0.5,
)
model = dict(head=dict(_base_.distilled_head, lambdas=lambdas))
shares = dict(ibug68=9, merl68=3, wflw98=2, cfp30=3, helen194=1, fairface=9)
# A network this small underfits, so its crops are gentler.
gentler = dict(RandomCropFace=dict(rotate=8.0, stretch=0.03), DegradeFace=dict(ease_after=0.3))
train_dataloader = dict(
    sampler=dict(shares=shares),
    dataset=dict(
        datasets=[*_base_.train_dataloader.dataset.datasets, _base_.fairface, _base_.closed_eyes],
        pseudo_labels="work_dirs/accurate_taught/labels",
        pipeline=[dict(step, **gentler.get(step["type"], {})) for step in _base_.distilling],
        cache_mb=4096,
    ),
)
val_dataloader = dict(
    dataset=dict(datasets=[*_base_.val_dataloader.dataset.datasets, _base_.fairface])
)
train_cfg = dict(max_iters=52000, val_interval=13000)
optim_wrapper = dict(optimizer=dict(lr=2e-3))
