# Table 3, Eva-CD-Base, on MERL-RAV's profiles: DA-Net-A, with faces mirrored at random.
_base_ = [
    "../_base_/runtime.py",
    "../_base_/research_only.py",
    "../_base_/datasets/sets.py",
    "../_base_/models/vgg_a.py",
    "../_base_/schedules/sgd.py",
]

# The faces of our copy are about 80 px, so a larger crop would show nothing more.
codec = dict(input_size=(96, 96))
spelled_size = 96
model = dict(backbone=dict(input_size=96), head=dict(markups=["merl68"], decoder=codec))

profiles = dict(_base_.merl_aflw, subsets=["left", "right"])
crop = dict(_base_.crop, size=96)
# Our copy's photos end close to the face. Trimming stops their edges giving the box away.
random_crop = dict(_base_.random_crop, size=96, trim=0.3)
load, pack = dict(type="LoadFace"), dict(type="PackFace")
train_pipeline = [load, dict(type="RandomMirror"), random_crop, _base_.degrade, pack]
train_dataloader = dict(dataset=dict(datasets=[profiles], pipeline=train_pipeline))
val_dataloader = test_dataloader = dict(
    dataset=dict(datasets=[profiles], pipeline=[load, crop, pack])
)
train_cfg = dict(max_iters=5000)
