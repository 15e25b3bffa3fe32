# Tests tiny_cfp_cd.py's checkpoint from boxes that are off by 5% in place and 8% in size.
_base_ = "tiny_cfp_cd.py"

test_dataloader = dict(
    dataset=dict(
        pipeline=[
            dict(type="LoadFace"),
            dict(type="JitterBox", shift=0.05, scale=0.08),
            dict(type="CropFace", size=96),
            dict(type="PackFace"),
        ]
    )
)
