# Any of our models for ONNX Runtime, at any batch size.
custom_imports = dict(imports=["mmdvln.plugin"])  # first, so that a model config can say mmdvln::
codebase_config = dict(type="mmpose", task="PoseDetection", module=["mmdvln.deploy.rewriters"])
backend_config = dict(type="onnxruntime")
onnx_config = dict(
    type="onnx",
    opset_version=17,
    save_file="end2end.onnx",
    keep_initializers_as_inputs=False,
    input_shape=None,
    input_names=["input"],
    output_names=["points", "scores"],
    dynamic_axes=dict(input={0: "faces"}, points={0: "faces"}, scores={0: "faces"}),
)
