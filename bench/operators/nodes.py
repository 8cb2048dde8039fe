"""Models of one node, and the operands that the cases give them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import DTypeLike, NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]

ML = "ai.onnx.ml"
MICROSOFT = "com.microsoft"
_OPSETS = {"": 24, ML: 4, MICROSOFT: 1}


class Size(NamedTuple):
    name: str
    channels: int
    side: int  # Of a square image.
    tokens: int
    width: int  # Of a token.


SIZES = [Size("small", 8, 8, 8, 32), Size("large", 64, 96, 512, 768)]


class Fixed(NamedTuple):
    """An operand that is part of the model."""

    array: Array


class Case(NamedTuple):
    """An operand is an array, a list or a dict to feed, a Fixed one, or None."""

    op: str
    operands: Sequence[Any]
    attributes: dict[str, Any]
    variant: str
    outputs: int
    domain: str
    opset: int | None

    @property
    def name(self) -> str:
        prefix = "ms." if self.domain == MICROSOFT else ""
        return f"{prefix}{self.op} {self.variant}".strip()

    def inputs(self) -> dict[str, Any]:
        named = {f"x{i}": operand for i, operand in enumerate(self.operands)}
        return {name: x for name, x in named.items() if not isinstance(x, Fixed | None)}

    def model(self) -> bytes:
        names = ["" if x is None else f"x{i}" for i, x in enumerate(self.operands)]
        results = [f"y{i}" for i in range(self.outputs)]
        graph = helper.make_graph(
            [helper.make_node(self.op, names, results, domain=self.domain, **self.attributes)],
            self.op,
            [helper.make_value_info(name, _type_of(x)) for name, x in self.inputs().items()],
            [helper.make_empty_tensor_value_info(name) for name in results],
            [
                numpy_helper.from_array(x.array, name)
                for name, x in zip(names, self.operands, strict=True)
                if isinstance(x, Fixed)
            ],
        )
        opsets = _OPSETS | ({self.domain: self.opset} if self.opset else {})
        imports = [helper.make_opsetid(*opset) for opset in opsets.items()]
        model = helper.make_model(graph, opset_imports=imports, ir_version=10)
        return bytes(model.SerializeToString())


def case(op: str, *operands: Any, **attributes: Any) -> Case:
    """A keyword that names a field of Case sets that field, and the others are the node's."""
    usual = {"variant": "", "outputs": 1, "domain": "", "opset": None}
    fields: dict[str, Any] = {name: attributes.pop(name, value) for name, value in usual.items()}
    return Case(op, operands, attributes, **fields)


def _type_of(value: Any) -> onnx.TypeProto:
    if isinstance(value, list):
        return helper.make_sequence_type_proto(_type_of(value[0]))
    if isinstance(value, dict):
        number = helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, [])
        return helper.make_map_type_proto(onnx.TensorProto.INT64, number)
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)


def floats(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def integers(low: int, high: int, *shape: int, dtype: DTypeLike = np.int64) -> Array:
    return np.random.default_rng([high, *shape]).integers(low, high, shape).astype(dtype)


def fixed(value: Any, dtype: DTypeLike = np.float32) -> Fixed:
    return Fixed(np.asarray(value, dtype))


def ints(*values: int) -> Fixed:
    return fixed(values, np.int64)


def weights(*shape: int) -> Fixed:
    return Fixed(floats(*shape, seed=2) / 16)


def image(size: Size, seed: int = 0) -> Array:
    return floats(1, size.channels, size.side, size.side, seed=seed)


def tokens(size: Size, seed: int = 0) -> Array:
    return floats(1, size.tokens, size.width, seed=seed)
