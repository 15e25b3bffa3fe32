default_scope = "mmpose"
custom_imports = dict(imports=["mmdvln.plugin"])
randomness = dict(seed=0)
env_cfg = dict(
    cudnn_benchmark=True,
    mp_cfg=dict(mp_start_method="fork", opencv_num_threads=0),
    dist_cfg=dict(backend="nccl"),
)

default_hooks = dict(
    logger=dict(type="LoggerHook", interval=50, log_metric_by_epoch=False),
    checkpoint=dict(type="PlainCheckpointHook", by_epoch=False, interval=1000, max_keep_ckpts=2),
    visualization=dict(type="PoseVisualizationHook", enable=False),
    # --badcase draws the faces whose error is over 5% of their box's diagonal.
    badcase=dict(
        type="BadCaseAnalysisHook",
        enable=False,
        out_dir="badcase",
        metric=dict(type="BoxDiagonalError"),
        badcase_thr=5,
    ),
)
log_processor = dict(type="FaceLogProcessor", window_size=50, by_epoch=False, num_digits=5)
visualizer = dict(
    type="FaceVisualizer", name="visualizer", vis_backends=[dict(type="LocalVisBackend")]
)

val_cfg = dict()
test_cfg = dict()
val_evaluator = [dict(type="LandmarkMetric", brief=True)]
test_evaluator = [dict(type="LandmarkMetric")]
