"""Add a mixed markup's rows to an exported graph. The old rows take the path that they took."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from mmdvln.runtime.cropping import Cropper
from mmdvln.runtime.metadata import METADATA_KEY, ModelInfo


class MixedRows(NamedTuple):
    """The new points and score logits, as linear in those of the table's ``sources`` ``(S,)``.

    Attributes:
        weights: ``(K, S)`` complex.
        score_weights: ``(K, S)``.
        score_bias: ``(K,)``.
    """

    sources: np.ndarray
    weights: np.ndarray
    score_weights: np.ndarray
    score_bias: np.ndarray


class _Nodes(list[onnx.NodeProto]):
    """Builds nodes whose names cannot clash with the graph's own."""

    def __init__(self, graph: onnx.GraphProto, prefix: str) -> None:
        self.graph, self.prefix = graph, prefix

    def __call__(self, kind: str, *inputs: str | np.ndarray, **attributes: object) -> str:
        name = f"{self.prefix}/{len(self)}"
        names = [self._named(value, f"{name}/{i}") for i, value in enumerate(inputs)]
        self.append(helper.make_node(kind, names, [name], name, **attributes))  # type: ignore[arg-type]
        return name

    def _named(self, value: str | np.ndarray, name: str) -> str:
        if isinstance(value, str):
            return value
        array = value.astype(np.int64 if value.dtype.kind == "i" else np.float32)
        self.graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def branch(self, names: Iterable[str]) -> onnx.GraphProto:
        outputs = [helper.make_tensor_value_info(n, TensorProto.FLOAT, None) for n in names]
        return helper.make_graph(self, self.prefix, [], outputs)


def add_rows(content: bytes, added: MixedRows, info: ModelInfo) -> bytes:
    """A model file with ``info``'s last markup added to the one in ``content``."""
    model = onnx.load_from_string(content)
    graph, name = model.graph, info.markups[-1].name
    first, (count, used) = info.rows(name).start, added.weights.shape
    prefix, ints = f"derived/{name}", np.array

    # Before the network: ask for the old rows that are wanted, and for the sources if need be.
    before = _Nodes(graph, f"{prefix}/before")
    old = before("Less", "rows", ints(first))
    new = before("Not", old)
    any_new = before("ReduceMax", before("Cast", new, to=TensorProto.INT64))
    extra = before("Slice", added.sources, ints([0]), before("Mul", any_new, ints(used)))
    asked = before("Concat", before("Compress", "rows", old), extra, axis=0)
    condition = before("Cast", any_new, to=TensorProto.BOOL)
    points, scores = f"{prefix}/points", f"{prefix}/scores"
    inner = {"points": points, "scores": scores}
    inner |= {"depth": f"{prefix}/depth"} if info.depth else {}
    _rename(graph, {"rows": asked, **inner})

    # After it: mix the sources, and put old and new points in the order that they were asked in.
    mix = _Nodes(graph, f"{prefix}/mix")
    last = ints([-used]), ints([2**31]), ints([1])
    flat = mix("Reshape", mix("Slice", points, *last), ints([-1, 2 * used]))
    weights = _real(added.weights, Cropper(info).aspect)
    mixed = mix("Reshape", mix("MatMul", flat, weights), ints([-1, count, 2]))
    logits = mix("Gemm", mix("Slice", scores, *last), added.score_weights.T, added.score_bias)
    place = mix("CumSum", mix("Cast", old, to=TensorProto.INT64), ints(0))
    order = mix("Where", old, mix("Add", place, ints(count - 1)), mix("Sub", "rows", ints(first)))
    own = [mixed, mix("Sigmoid", logits)]
    own += [mix("Mul", logits, np.zeros(1))] if info.depth else []  # The new points have none.
    answers = [
        mix("Gather", mix("Concat", *pair, axis=1), order, axis=1)
        for pair in zip(own, inner.values(), strict=True)
    ]
    keep = _Nodes(graph, f"{prefix}/keep")
    branches = {
        "then_branch": mix.branch(answers),
        "else_branch": keep.branch([keep("Identity", output) for output in inner.values()]),
    }
    choice = helper.make_node("If", [condition], list(inner), prefix, **branches)  # type: ignore[arg-type]
    nodes = [*before, *graph.node, choice]
    del graph.node[:]
    graph.node.extend(nodes)

    # Earlier exports gave `rows` a default, which hides that input from JavaScript.
    for default in [tensor for tensor in graph.initializer if tensor.name == "rows"]:
        graph.initializer.remove(default)
    properties = {entry.key: entry.value for entry in model.metadata_props}
    helper.set_model_props(model, {**properties, METADATA_KEY: info.to_json()})
    return model.SerializeToString()


def _rename(graph: onnx.GraphProto, names: dict[str, str]) -> None:
    for node in graph.node:
        for values in (node.input, node.output):
            values[:] = [names.get(value, value) for value in values]
        for attribute in node.attribute:
            _rename(attribute.g, names)


def _real(weights: np.ndarray, aspect: float) -> np.ndarray:
    """``(2S, 2K)``: complex weights, for points laid out as x, y, x, y in fractions of a crop."""
    quarter_turn = [[0, aspect], [-1 / aspect, 0]]
    return np.kron(weights.real.T, np.eye(2)) + np.kron(weights.imag.T, quarter_turn)
