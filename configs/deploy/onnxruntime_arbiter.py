# A FlipArbiter, which also gives the chance that a face needs mirroring.
_base_ = "onnxruntime.py"

onnx_config = dict(
    output_names=["points", "scores", "mirror"], dynamic_axes=dict(mirror={0: "faces"})
)
