# The paper's Table 2: does training across datasets help?
seeds = [0, 1, 2]
options = {
    "train_dataloader.batch_size": 32,
    "train_dataloader.num_workers": 0,
    "train_cfg.max_iters": 600,
}
runs = dict(
    alone=dict(label="Alone", config="../dvln/claims/300w_alone.py"),
    compute=dict(label="Shared, equal compute", config="../dvln/claims/300w_shared.py"),
    samples=dict(
        label="Shared, equal samples",
        config="../dvln/claims/300w_shared.py",
        options={"train_cfg.max_iters": 1200},
    ),
)
measure = "inter_pupil"
columns = {
    "Common": "300w/common/inter_pupil",
    "Challenging": "300w/challenging/inter_pupil",
    "Full": "300w/inter_pupil",
    "MERL-RAV frontal (unseen)": "merl_rav/inter_pupil",
}
