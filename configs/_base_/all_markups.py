# Every set that the shipped models learn from, at 96 px.
_base_ = [
    "runtime.py",
    "research_only.py",
    "datasets/sets.py",
    "models/da_net.py",
    "schedules/muon.py",
]

model = dict(
    head=dict(
        markups=["ibug68", "merl68", "wflw98", "scut86", "helen194", "mtfl5", "cfp30"],
        readout="spatial",
        loss=dict(type="PointDistanceLoss"),
        mirror_offsets=True,
    )
)
# 300-W has no profiles, so ibug68 borrows MERL-RAV's.
merl_profiles = dict(_base_.merl, name="merl_profiles", subsets=["left", "right"], relabel="ibug68")
tested = [_base_.w300, _base_.merl, _base_.wflw, _base_.scut, _base_.helen, _base_.cfp]
train_dataloader = dict(
    dataset=dict(
        datasets=[*tested, _base_.mtfl, merl_profiles],
        pipeline=[
            dict(type="LoadFace"),
            dict(type="FlipStandardizeTransform", markups=["cfp30"]),
            dict(type="RandomMirror"),
            dict(type="CloseEyes", prob=0.12),
            dict(type="RandomCropFace", size=96, trim=0.1),
            dict(type="DegradeFace", cover=0.2, blur=0.1, colour=0.5, noise=0.1),
            dict(type="PackFace"),
        ],
    ),
)
# The validation faces of cfp30 are turned left too, since no CD-Net decides yet.
val_dataloader = dict(
    dataset=dict(
        datasets=[*tested, _base_.mtfl],
        pipeline=[
            dict(type="LoadFace"),
            dict(type="FlipStandardizeTransform", markups=["cfp30"]),
            dict(type="CropFace", size=96),
            dict(type="PackFace"),
        ],
    )
)
test_dataloader = dict(dataset=dict(datasets=tested))
default_hooks = dict(logger=dict(interval=100), checkpoint=dict(interval=500))
model_card = dict(
    # A network places SCUT's hairline partly by the crop, so crops that follow it shrink. This is
    # the median fit from the 68 points' box to SCUT's, on its training faces.
    guide_fits=dict(scut86=[0, -0.18, 1.32]),
)
