# The paper's Table 2: does training across datasets help?
seeds = [0, 1, 2]
options = {
    "codec.input_size": (64, 64),
    "train_dataloader.batch_size": 32,
    "train_dataloader.num_workers": 0,
}
# Half of a shared batch is 300-W, so a run alone is the control for the shared run of as many steps
# (equal compute), and for that of twice as many (equal samples of 300-W).
runs = dict(
    alone=dict(label="Alone", config="../dvln/claims/300w_alone.py"),
    shared=dict(label="Shared", config="../dvln/claims/300w_shared.py"),
)
doubling = dict(start=8000, most=64000, figure="300w/inter_pupil", gain=0.02)
measure = "inter_pupil"
columns = {
    "Common": "300w/common/inter_pupil",
    "Challenging": "300w/challenging/inter_pupil",
    "Full": "300w/inter_pupil",
    "MERL-RAV frontal (unseen)": "merl_rav/inter_pupil",
}
