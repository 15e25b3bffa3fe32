"""A stand-in for faces whose answers are known exactly.

A "face" is a dim disc with a red, a green and a blue dot. The model finds the three dots, and
each of its points is a fixed mix of them, so any slip in the geometry shows in the result.
"""

from dataclasses import replace

import cv2
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from mmdvln.geometry import Placement, tight_box, width_height
from mmdvln.markups import Markup, get_markup
from mmdvln.runtime.detection.pyramid import Detection
from mmdvln.runtime.fitted import fitted
from mmdvln.runtime.metadata import METADATA_KEY, ModelInfo

SIZE = 64
DOTS = np.array([[-0.2, -0.15], [0.2, -0.15], [0.0, 0.2]])  # Red, green, blue.
HAND = Markup("hand", 21)
ONE_SIDED = 0.05  # A standardized markup's points lie this far to the right in the crop.


def shape(markup):
    """A markup's points on a face whose 68-point box has side 1 about the origin."""
    if markup.name in ("ibug68", "merl68"):
        points = fitted("pose_shape")[:, :2]
    elif markup.name == "mtfl5":
        face = get_markup("ibug68")
        return np.array([shape(face)[list(group)].mean(axis=0) for group in face.five])
    elif markup.name in ("wflw98", "cfp30"):
        points = fitted(f"mean_{markup.name}")
    else:
        points = np.random.default_rng(0).random((markup.num_points, 2))
    box = tight_box(points)
    return (points - (box[:2] + box[2:]) / 2) / (box[2:] - box[:2]).max()


def place(points, x, y, side, roll=0.0, mirror=False):
    turned = (points * (-1 if mirror else 1, 1)) @ (1, 1j) * side * np.exp(1j * np.radians(roll))
    return np.column_stack([turned.real + x, turned.imag + y])


def truth(x, y, side, roll=0.0, markup="ibug68"):
    return place(shape(get_markup(markup)), x, y, side, roll)


def scene(*faces, width=320, height=240):
    """A BGR image of faces, each ``(x, y, side[, roll[, mirror]])``."""
    image = np.zeros((height, width, 3), np.uint8)
    ys, xs = np.ogrid[:height, :width]
    for face in faces:
        cv2.circle(image, (round(face[0]), round(face[1])), round(face[2] / 2), (30, 30, 30), -1)
        for channel, (x, y) in zip((2, 1, 0), place(DOTS, *face), strict=True):
            spread = 2 * (0.05 * face[2]) ** 2
            dot = 220 * np.exp(-((xs - x) ** 2) / spread) * np.exp(-((ys - y) ** 2) / spread)
            image[..., channel] += dot.round().astype(np.uint8)
    return image


def find_discs(image):
    """Stands in for the detector's network, and like it sees only faces of 10 to 96 pixels."""
    mask, found = (image.min(axis=2) > 15).astype(np.uint8), []
    for x, y, w, h, _ in cv2.connectedComponentsWithStats(mask)[2][1:].tolist():
        if 10 <= max(w, h) <= 96:
            found.append(Detection(0.95, Placement(x + (w - 1) / 2, y + (h - 1) / 2, max(w, h))))
    return found


def as_detector(monkeypatch, network):
    """Detectors made during the test run this in place of their network."""
    monkeypatch.setattr("mmdvln.runtime.detection.detector.DetectorNetwork", lambda **_: network)


def info(markups=("mtfl5", "ibug68", "wflw98", "cfp30"), **changes):
    markups = [get_markup(markup) for markup in markups]
    names = [markup.name for markup in markups]
    base = ModelInfo(
        name="dots",
        licence="none",
        markups=markups,
        default_markup="ibug68" if "ibug68" in names else names[0],
        input_size=SIZE,
        padding=1.25,
        colour="rgb",
        mean=(10, 20, 30),
        std=(50, 60, 70),
        score_distance=0.02,
        standardized={markup.name: "right" for markup in markups if markup.profile},
        decision="caller",
    )
    return replace(base, **changes)


def write_model(path, about=None):
    """Write the model. Its scores fall as the red-to-green line tilts, like a real one's."""
    about = about or info()
    points = np.concatenate([shape(markup) for markup in about.markups])
    mix = np.c_[points, np.ones(len(points))] @ np.linalg.inv(np.c_[DOTS, np.ones(3)])
    offset = np.zeros_like(points)
    for name in about.standardized:
        offset[about.rows(name), 0] = ONE_SIDED
    width, height = width_height(about.input_size)
    order = [2, 1, 0] if about.colour == "bgr" else [0, 1, 2]
    floats = {
        "std": np.reshape(about.std, (-1, 1, 1)),
        "floor": np.reshape(about.mean, (-1, 1, 1)) - 40.0,
        "tiny": 1e-4,
        "grid": np.mgrid[:height, :width][::-1].reshape(2, -1).T / (width, height),
        "mix": mix[:, order],
        "offset": offset,
        "ones": np.ones((len(points),)),
        "across": np.array([-1, 1, 0])[order],
        "x": [[1.0], [0.0]],
        "steep": 8.0,
        "back": -100.0,
        "little": 1e-3,
    }
    constants = {name: np.array(value, np.float32) for name, value in floats.items()}
    constants |= {"flat": np.array([0, 0, -1]), "last": np.array([-1])}
    steps = [
        ("Mul", "input std", "scaled"),
        ("Add", "scaled floor", "levels"),
        ("Relu", "levels", "lit"),
        ("Add", "lit tiny", "maps"),
        ("Reshape", "maps flat", "pixels"),
        ("ReduceSum", "pixels last", "mass"),
        ("Div", "pixels mass", "weights"),
        ("MatMul", "weights grid", "dots"),
        ("Gather", "mix rows", "mixes"),
        ("Gather", "offset rows", "offsets"),
        ("MatMul", "mixes dots", "mixed"),
        ("Add", "mixed offsets", "points"),
        ("MatMul", "across dots", "line"),
        ("MatMul", "line x", "run"),
        ("Sub", "run little", "level"),
        ("Mul", "level steep", "logit"),
        ("Relu", "logit", "positive"),
        ("Tanh", "positive", "score"),
        ("Gather", "ones rows", "each"),
        ("Mul", "score each", "scores"),
        ("Mul", "run back", "against"),
        ("Sigmoid", "against", "chance"),
        ("Reshape", "chance last", "mirror"),
    ]
    outputs = {"points": ["N", "R", 2], "scores": ["N", "R"]}
    outputs |= {"mirror": ["N"]} if about.decision else {}
    value = helper.make_tensor_value_info
    graph = helper.make_graph(
        [helper.make_node(op, inputs.split(), [output]) for op, inputs, output in steps],
        "dots",
        [
            value("input", TensorProto.FLOAT, ["N", about.channels, height, width]),
            value("rows", TensorProto.INT64, ["R"]),
        ],
        [value(name, TensorProto.FLOAT, dims) for name, dims in outputs.items()],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, {METADATA_KEY: about.to_json()})
    onnx.save(model, str(path))
    return path
