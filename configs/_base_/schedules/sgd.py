# The paper's optimizer. The rate falls to zero at max_iters, whatever that is set to.
train_cfg = dict(
    type="FaceTrainLoop", max_iters=12000, val_interval=100, dynamic_intervals=[(500, 500)]
)
optim_wrapper = dict(
    optimizer=dict(type="SGD", lr=0.5, momentum=0.9, nesterov=True, weight_decay=2e-4),
    # The regressors start as copies of FaceVGG's positions, which decay would undo.
    paramwise_cfg=dict(custom_keys={"head.regressors": dict(lr_mult=0.25, decay_mult=0)}),
)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, end=50, by_epoch=False),
    dict(type="PolyLR", power=1, by_epoch=False),
]
auto_scale_lr = dict(base_batch_size=128)
