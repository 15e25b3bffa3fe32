"""`mmdvln bundle`: what ``Landmarker`` does to a photo, as one graph of standard ONNX operators.

Each function here names the runtime's function that it repeats. An int8 network turns a change of
one grey level into a visible shift, so pixels are computed exactly as OpenCV 4 computes them, and
geometry in double precision.
"""
