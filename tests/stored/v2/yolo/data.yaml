train: images/train
val: images/train
kpt_shape: [5, 3]
flip_idx: [1, 0, 2, 4, 3]
names: {0: face}
mmdvln: {format_version: 1, model_labelled: false}
