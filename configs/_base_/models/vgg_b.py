# DA-Net-B: deeper, on a larger grey crop.
_base_ = "vgg_a.py"

codec = dict(input_size=(128, 128))
model = dict(
    data_preprocessor=dict(mean=[114.0], std=[58.0], bgr_to_rgb=False),
    backbone=dict(
        input_size=128, in_channels=1, depths=(2, 2, 4, 4, 4), channels=(32, 64, 96, 128, 192)
    ),
    head=dict(decoder=codec),
)
_base_.train_dataloader.dataset.pipeline[2].update(size=128, grey=True)
_base_.val_dataloader.dataset.pipeline[1].update(size=128, grey=True)
_base_.test_dataloader.dataset.pipeline[1].update(size=128, grey=True)
