# fast_da.py's second cycle: every face trains every markup, with accurate_da.py's labels.
_base_ = "fast_da.py"

load_from = "work_dirs/fast_da/iter_18000.pth"
# The taught markups learn from the whole batch, and cfp30 from half of CFP's share.
lambdas = dict(
    ibug68=0.7, merl68=0.15, wflw98=0.07, scut86=0.03, helen194=0.04, mtfl5=0.01, cfp30=1.7
)
model = dict(head=dict(lambdas=lambdas, score_weight=0.02))
train_dataloader = dict(
    sampler=dict(shares=[11, 5, 3, 1, 1, 4, 6, 1]),
    dataset=dict(taught="work_dirs/accurate_da/labels"),
)
_base_.train_dataloader.dataset.pipeline[3].update(prob=0.18)
train_cfg = dict(max_iters=22000, val_interval=2000)
optim_wrapper = dict(optimizer=dict(lr=2.5e-3))
