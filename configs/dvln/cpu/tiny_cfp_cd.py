# A CD-Net on the frozen features of tiny_cfp_left.py, tested on MERL-RAV's profiles too.
_base_ = "tiny_cfp.py"

model = dict(
    type="FlipArbiter",
    da_net="work_dirs/tiny_cfp_left",
    decision=dict(type="CandidateDecisionHead", hidden_channels=64),
    test_cfg=dict(form="three_pass"),
)
train_cfg = dict(max_iters=400)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=1e-2))
val_dataloader = test_dataloader = dict(
    dataset=dict(datasets=[_base_.cfp, dict(_base_.merl, subsets=["left", "right"])])
)
val_evaluator = [*_base_.val_evaluator, dict(type="DecisionMetric")]
test_evaluator = [*_base_.test_evaluator, dict(type="DecisionMetric")]
