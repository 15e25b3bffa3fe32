# The face detector's first stage: from random weights, on Open Images, FairFace and drawn faces.
_base_ = ["../../_base_/runtime.py", "../../_base_/schedules/muon.py"]

model = dict(
    type="FaceDetector",
    backbone=dict(type="TinyResNet", channels=(32, 64, 96, 112), blocks=(1, 2, 1), stem=(6, 4)),
    neck=dict(type="MergeNeck", in_channels=(64, 96, 112), channels=48, blocks=1),
)

# Both teachers take some animals for people, so their folders ask for more evidence.
animals = dict.fromkeys(["dogs", "fish", "more_animals"], (0.65, 0.8))
# Among people, a weak candidate is often a profile, and must not be learned as a false face.
people = dict.fromkeys(["people", "more_people"], (0.26, 0.42))
scenes = dict(
    type="SceneDataset",
    photos=dict(
        data_root="data/open_images",
        labels=["data/open_images/faces.csv"],
        longest=768,
        evidence={"": (0.3, 0.5), **people, **animals},
    ),
    # A portrait that the teachers doubt is nearly always a full profile, of which there are few.
    portraits=dict(
        data_root="data/fairface/train",
        labels=["data/fairface/faces.csv"],
        longest=112,
        evidence={"": (0, 0.2)},
    ),
)
degrade = dict(type="DegradeFace", blur=0.08, colour=0.7, noise=0.15)
train_dataloader = dict(
    batch_size=48,
    num_workers=1,
    sampler=dict(type="MultiDatasetSampler"),
    collate_fn=dict(type="collate_scenes"),
    dataset=dict(scenes, split="train", length=100000, drawn=600, pipeline=[degrade]),
)
val_dataloader = test_dataloader = dict(
    batch_size=48,
    num_workers=0,
    sampler=dict(type="DefaultSampler", shuffle=False, round_up=False),
    dataset=dict(scenes, split="val", length=2000),
)
val_evaluator = test_evaluator = [dict(type="DetectionMetric")]

train_cfg = dict(max_iters=4000, val_interval=4000)
auto_scale_lr = dict(base_batch_size=48)
default_hooks = dict(logger=dict(interval=100))
model_card = dict(
    licence="Apache-2.0. Trained on Open Images (listed as CC BY 2.0) and FairFace (Kärkkäinen and "
    "Joo, CC BY 4.0), model-labelled by YuNet (MIT) and by mmdvln's `open`"
)
