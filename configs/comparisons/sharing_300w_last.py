# The longest shared run of sharing_300w.py, then fine-tuned on 300-W alone.
_base_ = "sharing_300w.py"

runs = dict(
    _delete_=True,
    shared=dict(
        label="Shared, 64,000 steps",
        config="../dvln/claims/300w_shared.py",
        options={"train_cfg.max_iters": 64000},
    ),
    tuned=dict(
        label="Then 2,000 steps on 300-W alone",
        config="../dvln/claims/300w_alone.py",
        load_from="shared",
        options={"train_cfg.max_iters": 2000, "optim_wrapper.optimizer.lr": 1e-3},
    ),
)
doubling = None
