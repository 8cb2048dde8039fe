"""Graphs of several shapes, each of about as many nodes as is asked for."""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper


class Writer:
    """Makes a model whose one input is "x"."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self._weights: list[TensorProto] = []
        self._random = np.random.default_rng(0)

    def __call__(self, operator: str, *operands: str, **attributes: Any) -> str:
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, operands, [name], **attributes))
        return name

    def constant(self, value: Any) -> str:
        name = f"c{len(self._weights)}"
        self._weights.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def weight(self, *shape: int) -> str:
        return self.constant(self._random.standard_normal(shape, np.float32) / 8)

    def file(self, *outputs: str) -> bytes:
        given = helper.make_tensor_value_info("x", TensorProto.FLOAT, None)
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "growth", [given], results, self._weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)])
        return bytes(model.SerializeToString())


def in_a_row(block: Callable[[Writer, str], str]) -> Callable[[int], bytes]:
    def make(nodes: int) -> bytes:
        op, x = Writer(), "x"
        while len(op.nodes) < nodes:
            x = block(op, x)
        return op.file(x)

    return make


def _dense(op: Writer, x: str) -> str:
    return op("Relu", op("Add", op("MatMul", x, op.weight(8, 8)), op.weight(8)))


def residual(op: Writer, x: str) -> str:
    return op("Relu", op("Add", x, op("Conv", x, op.weight(8, 8, 3, 3), pads=[1] * 4)))


def attention(op: Writer, x: str) -> str:
    query, key, value = (op("MatMul", x, op.weight(8, 8)) for _ in range(3))
    scores = op("Softmax", op("MatMul", query, op("Transpose", key, perm=[0, 1, 3, 2])))
    return op("LayerNormalization", op("Add", x, op("MatMul", scores, value)), op.weight(8))


def _views(op: Writer, x: str) -> str:
    return op("Transpose", op("Reshape", x, op("Shape", x)), perm=[0, 2, 1, 3])


def _cut(op: Writer, x: str) -> str:
    """The slice takes everything, but its end is data."""
    largest = op("ArgMax", op("Reshape", x, op.constant([-1])))
    return op("Slice", x, op.constant([0]), op("Add", largest, op.constant([8])))


def _branch(op: Writer, x: str) -> str:
    result = [helper.make_empty_tensor_value_info("r")]
    body = helper.make_graph([helper.make_node("Neg", [x], ["r"])], "branch", [], result)
    is_large = op("Greater", op("ReduceSum", x), op.weight())
    return op("If", is_large, then_branch=body, else_branch=body)


def _one_constant(nodes: int) -> bytes:
    op, x = Writer(), "x"
    shared = op.weight(8)
    while len(op.nodes) < nodes:
        x = op("Tanh", op("Mul", op("Add", x, op("Neg", shared)), shared))
    return op.file(x)


def _side_by_side(joins: bool) -> Callable[[int], bytes]:
    def make(nodes: int) -> bytes:
        op = Writer()
        branches = [op("Identity", _dense(op, "x")) for _ in range(nodes // 4)]
        return op.file(op("Concat", *branches, axis=0)) if joins else op.file(*branches)

    return make


GRAPHS = {
    "elementwise": in_a_row(lambda op, x: op("Tanh", op("Mul", x, op.weight(8)))),
    "dense layers": in_a_row(_dense),
    "convolutions": in_a_row(residual),
    "attention layers": in_a_row(attention),
    "views": in_a_row(_views),
    "one shared constant": _one_constant,
    "branches, joined": _side_by_side(joins=True),
    "branches, all outputs": _side_by_side(joins=False),
    "If": in_a_row(_branch),
    "sizes from data": in_a_row(_cut),
}
