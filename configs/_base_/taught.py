# A student: every face trains its own markup with its labels, and the others with the teacher's.
_base_ = "all_markups.py"

model = dict(
    head=dict(
        lambdas=dict(
            ibug68=1, merl68=0.25, wflw98=0.25, scut86=0.1, helen194=0.15, mtfl5=0.1, cfp30=2
        )
    )
)
train_dataloader = dict(
    batch_size=256,
    sampler=dict(shares=[10, 5, 3, 2, 1, 4, 6, 1]),
    dataset=dict(taught="work_dirs/teacher/labels"),
)
_base_.param_scheduler[0].update(end=200)
model_card = dict(licence="Research only, not for commercial use: see mmdvln's model card")
