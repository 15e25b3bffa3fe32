# Table 3, Eva-CD, second step: CD-Net-A, on the profiles as they are.
_base_ = "da_merl_profile.py"

model = dict(
    type="FlipArbiter",
    da_net="work_dirs/da_merl_profile_left",
    decision=dict(type="CandidateDecisionHead"),
    decision_backbone=dict(_base_.model.backbone, positions=0),
    test_cfg=dict(form="three_pass"),
)
train_cfg = dict(max_iters=300)
optim_wrapper = dict(optimizer=dict(lr=0.05))
val_evaluator = [*_base_.val_evaluator, dict(type="DecisionMetric")]
test_evaluator = [*_base_.test_evaluator, dict(type="DecisionMetric")]
