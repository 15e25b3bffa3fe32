# The paper's Table 3: do standardization and the decision help?
seeds = [0, 1, 2]
options = {
    "train_dataloader.batch_size": 32,
    "train_dataloader.num_workers": 0,
    "train_cfg.max_iters": 1000,
}
runs = dict(
    mirror=dict(label="Mirror augmentation", config="../dvln/cpu/tiny_cfp.py"),
    true_side=dict(label="Standardized, true side", config="../dvln/claims/cfp_true_side.py"),
    decided=dict(
        label="Standardized, CD-Net",
        config="../dvln/cpu/tiny_cfp_cd.py",
        da_net="true_side",
        options={"train_cfg.max_iters": 200},
    ),
)
measure = "box_diagonal"
columns = {"Box diagonal": "cfp/box_diagonal", "True side chosen": "cfp/side_accuracy"}
