# Table 1, Test-Profile, second step: CD-Net-B, on Menpo's profiles as they are.
_base_ = "../_base_/menpo_profile_pfl.py"

model = dict(
    type="FlipArbiter",
    da_net="work_dirs/da_b_menpo_pfl_left",
    decision=dict(type="CandidateDecisionHead"),
    decision_backbone=dict(_base_.model.backbone, positions=0),
    test_cfg=dict(form="three_pass"),
)
train_cfg = dict(max_iters=2000)
optim_wrapper = dict(optimizer=dict(lr=0.05))
val_evaluator = [*_base_.val_evaluator, dict(type="DecisionMetric")]
test_evaluator = [*_base_.test_evaluator, dict(type="DecisionMetric")]
