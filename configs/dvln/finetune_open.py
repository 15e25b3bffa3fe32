# `open`, fine-tuned. `mmdvln init --model open` writes a config that adds the sets to this.
_base_ = "finetune.py"

load_from = "mmdvln://open"
model = dict(head=dict(mirror_offsets=False))
model_card = dict(
    _delete_=True,
    licence="Fine-tuned from mmdvln's open model: the terms of its sources and of your data apply",
    pose_fit="mesh",
)
