"""Write ONNX graphs as arithmetic: an operation on a ``Value`` adds a node to the open graph."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

OPSET = 17

_open: ContextVar[onnx.GraphProto] = ContextVar("graph")
_numbers: ContextVar[Iterator[int]] = ContextVar("numbers")
_GIVE_BOOL = {"Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal"}


def _binary(kind: str, reflected: bool = False) -> Callable[[Value, Any], Value]:
    return lambda self, other: op(kind, other, self) if reflected else op(kind, self, other)


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor of the graph. Python's numbers and lists beside it take its type."""

    name: str
    dtype: np.dtype

    __array_ufunc__ = None  # NumPy's numbers then leave the arithmetic to us.
    __add__, __radd__ = _binary("Add"), _binary("Add", True)
    __sub__, __rsub__ = _binary("Sub"), _binary("Sub", True)
    __mul__, __rmul__ = _binary("Mul"), _binary("Mul", True)
    __truediv__, __rtruediv__ = _binary("Div"), _binary("Div", True)
    __matmul__, __rmatmul__ = _binary("MatMul"), _binary("MatMul", True)
    __mod__, __and__, __or__ = _binary("Mod"), _binary("And"), _binary("Or")
    __lt__, __le__ = _binary("Less"), _binary("LessOrEqual")
    __gt__, __ge__ = _binary("Greater"), _binary("GreaterOrEqual")

    def __neg__(self) -> Value:
        return op("Neg", self)

    def __abs__(self) -> Value:
        return op("Abs", self)

    def __invert__(self) -> Value:
        return op("Not", self)

    def to(self, dtype: DTypeLike) -> Value:
        """Cast. An integer is rounded toward 0."""
        return op("Cast", self, dtype=dtype, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def take(self, indices: Any, axis: int = 0) -> Value:
        return op("Gather", self, _integers(indices), axis=axis)

    def keep(self, wanted: Value) -> Value:
        """The rows for which a vector is true."""
        return op("Compress", self, wanted.reshape(-1), axis=0)

    def cut(self, starts: Sequence[Any], stops: Sequence[Any], axes: Sequence[int]) -> Value:
        return op("Slice", self, *map(_integers, (starts, stops, axes)))

    def reshape(self, *shape: Any) -> Value:
        return op("Reshape", self, _integers(shape))

    def transpose(self, *axes: int) -> Value:
        return op("Transpose", self, perm=axes)

    def expand(self, axis: int) -> Value:
        return op("Unsqueeze", self, _integers([axis]))

    def length(self, axis: int = 0) -> Value:
        return op("Shape", self, dtype=np.int64).take(axis)

    def reduce(self, kind: str, *axes: int) -> Value:
        """``Min``, ``Max`` or ``Mean`` along axes that are not empty."""
        return op(f"Reduce{kind}", self, axes=axes, keepdims=0)

    def any(self) -> Value:
        return op("Size", self.keep(self), dtype=np.int64) > 0

    def info(self, shape: Sequence[int | str] | None = None) -> onnx.ValueInfoProto:
        kind = helper.np_dtype_to_tensor_dtype(self.dtype)
        return helper.make_tensor_value_info(self.name, kind, shape)


def op(kind: str, *inputs: Any, dtype: DTypeLike | None = None, **attributes: Any) -> Value:
    """A node's output. By default it has the type of its first input that is not a condition."""
    types = (one.dtype for one in inputs if isinstance(one, Value) and one.dtype != bool)
    common = next(types, np.dtype(bool))
    values = [one if isinstance(one, Value) else constant(one, common) for one in inputs]
    output = _fresh(bool if kind in _GIVE_BOOL else dtype or common)
    _add(kind, values, [output], **attributes)
    return output


def constant(content: Any, dtype: DTypeLike = np.float64) -> Value:
    value = _fresh(dtype)
    _open.get().initializer.append(numpy_helper.from_array(np.array(content, dtype), value.name))
    return value


def einsum(equation: str, *inputs: Any) -> Value:
    """ONNX Runtime 1.15 fuses a transpose and a product into an operator that has no doubles."""
    return op("Einsum", *inputs, equation=equation)


def stack(*values: Any) -> Value:
    """Join along a new last axis."""
    expanded = (one.expand(-1) if isinstance(one, Value) else [one] for one in values)
    return op("Concat", *expanded, axis=-1)


def join(*values: Any) -> Value:
    """Join along the first axis."""
    return op("Concat", *values, axis=0)


def arange(count: Value) -> Value:
    return op("Range", 0, count, 1)


def descending(vector: Value, count: Any = None) -> Value:
    """The indices of a vector's largest entries, or of all. Ties keep their order."""
    outputs = _fresh(vector.dtype), _fresh(np.int64)
    _add("TopK", [vector, _integers([vector.length() if count is None else count])], outputs)
    return outputs[1]


def loop(
    body: Callable[..., Sequence[Any]], carried: Sequence[Value], most: Any, start: Any = True
) -> list[Value]:
    """If ``start``, repeat ``go_on, *carried = body(index, *carried)`` up to ``most`` times."""
    index, going, inner = _fresh(np.int64), _fresh(bool), [_fresh(one.dtype) for one in carried]
    with _nested() as graph:
        graph.input.extend([index.info([]), going.info([]), *(one.info() for one in inner)])
        go_on, *results = body(index, *inner)
        _finish(going if go_on is True else go_on, *results)
    outputs = [_fresh(one.dtype) for one in carried]
    start = constant(True, bool) if start is True else start
    _add("Loop", [_integers(most), start, *carried], outputs, body=graph)
    return outputs


def choose(
    condition: Value, then: Callable[[], Sequence[Value]], otherwise: Callable[[], Sequence[Value]]
) -> list[Value]:
    """The values of one of two functions. The other's nodes are not run."""
    branches = {}
    for name, make in (("then_branch", then), ("else_branch", otherwise)):
        with _nested() as branches[name]:
            _finish(*(results := make()))
    outputs = [_fresh(one.dtype) for one in results]
    _add("If", [condition], outputs, **branches)
    return outputs


def call(model: onnx.ModelProto, **feeds: Value) -> dict[str, Value]:
    """Copy a model into the open graph, and return its float outputs."""
    graph, outer, prefix = onnx.GraphProto(), _open.get(), f"{_fresh(bool).name}/"
    graph.CopyFrom(model.graph)
    names = [output.name for output in graph.output]
    weights = [tensor for tensor in graph.initializer if tensor.name not in feeds]
    _prefix(graph, prefix)
    for name, value in feeds.items():
        _add("Identity", [value], [Value(prefix + name, value.dtype)])
    outer.initializer.extend(weights)
    outer.node.extend(graph.node)
    outer.value_info.extend(graph.input)  # Convolutions are only fused where ranks are known.
    return {name: Value(prefix + name, np.dtype(np.float32)) for name in names}


def trace(
    make: Callable[..., Mapping[str, tuple[Value, Sequence[int | str]]]],
    inputs: Mapping[str, tuple[DTypeLike, Sequence[int | str]]],
) -> onnx.ModelProto:
    """The model of a function from its named inputs to named outputs, each with its shape."""
    _numbers.set(itertools.count())
    with _nested() as graph:
        values = {name: Value(name, np.dtype(dtype)) for name, (dtype, _) in inputs.items()}
        graph.input.extend(values[name].info(shape) for name, (_, shape) in inputs.items())
        for name, (value, shape) in make(**values).items():
            _add("Identity", [value], [named := Value(name, value.dtype)])
            graph.output.append(named.info(shape))
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", OPSET)])


def _fresh(dtype: DTypeLike) -> Value:
    return Value(f"v{next(_numbers.get())}", np.dtype(dtype))


def _add(kind: str, inputs: Sequence[Value], outputs: Sequence[Value], **attributes: Any) -> None:
    taken, given = ([one.name for one in values] for values in (inputs, outputs))
    _open.get().node.append(helper.make_node(kind, taken, given, given[0], **attributes))


def _integers(content: Any) -> Value:
    if isinstance(content, list | tuple) and any(isinstance(one, Value) for one in content):
        return stack(*content)
    return content if isinstance(content, Value) else constant(content, np.int64)


@contextmanager
def _nested() -> Iterator[onnx.GraphProto]:
    token = _open.set(graph := onnx.GraphProto(name=_fresh(bool).name))
    try:
        yield graph
    finally:
        _open.reset(token)


def _finish(*results: Value) -> None:
    """A subgraph's outputs must come from nodes of its own."""
    _open.get().output.extend([op("Identity", one).info() for one in results])


def _prefix(graph: onnx.GraphProto, prefix: str) -> None:
    """Rename everything. ``onnx.compose`` misses what a subgraph takes from around it."""
    for named in (*graph.node, *graph.initializer, *graph.input, *graph.output, *graph.value_info):
        named.name = named.name and prefix + named.name
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [name and prefix + name for name in names]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _prefix(attribute.g, prefix)
