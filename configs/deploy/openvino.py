# Any of our models for OpenVINO 2023.3, the last that MMDeploy 1.3 can run. One face at a time.
custom_imports = dict(imports=["mmdvln.plugin"])  # first, so that a model config can say mmdvln::
codebase_config = dict(type="mmpose", task="PoseDetection", module=["mmdvln.deploy.rewriters"])
backend_config = dict(
    type="openvino",
    model_inputs=[dict(opt_shapes=dict())],  # none, so the model's own input size is kept
    mo_options=dict(args={"--compress_to_fp16": False}),
)
onnx_config = dict(
    type="onnx",
    opset_version=11,
    save_file="end2end.onnx",
    keep_initializers_as_inputs=False,
    input_shape=None,
    input_names=["input"],
    output_names=["points", "scores"],
)
