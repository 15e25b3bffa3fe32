# accurate_taught.py's last cycle, with FairFace and closed eyes. It adds mesh478 and the quality.
_base_ = ["accurate_da.py", "../../_base_/distilling.py"]

load_from = "work_dirs/accurate_taught/iter_8000.pth"
lambdas = dict(
    ibug68=0.6,
    merl68=0.2,
    wflw98=0.15,
    scut86=0.08,
    helen194=0.05,
    mtfl5=0.02,
    cfp30=1.5,
    mesh478=0.6,
)
model = dict(head=dict(_base_.distilled_head, lambdas=lambdas))
shares = dict(ibug68=10, merl68=4, wflw98=2, cfp30=3, helen194=1, fairface=8)
train_dataloader = dict(
    sampler=dict(shares=shares),
    dataset=dict(
        datasets=[*_base_.train_dataloader.dataset.datasets, _base_.fairface, _base_.closed_eyes],
        pseudo_labels="work_dirs/accurate_taught/labels",
        pipeline=[dict(step, size=128) if "size" in step else step for step in _base_.distilling],
    ),
)
val_dataloader = dict(
    dataset=dict(datasets=[*_base_.val_dataloader.dataset.datasets, _base_.fairface])
)
train_cfg = dict(max_iters=5000, val_interval=2500)
# The mesh's regressor starts from random weights.
optim_wrapper = dict(
    optimizer=dict(lr=6e-4),
    paramwise_cfg=dict(
        custom_keys={"regressors.mesh478": dict(lr_mult=4), "whole_face": dict(lr_mult=4)}
    ),
)
