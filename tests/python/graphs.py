"""Builds small ONNX models for tests."""

import numpy as np
from onnx import helper, numpy_helper


def node(op_type, inputs, outputs, **attributes):
    """A node. Names come as a list, or as one string with spaces between them."""
    return helper.make_node(op_type, _names(inputs), _names(outputs), **attributes)


def make_model(nodes, inputs, outputs, constants=None, *, opset=17, metadata=None):
    """A ModelProto.

    `inputs` maps each name to an example array or to (dtype, shape), where an axis is a size, a
    symbol or None. `outputs` is the same, or just the names. `constants` maps names to arrays.
    """
    if not isinstance(outputs, dict):
        outputs = dict.fromkeys(_names(outputs))
    graph = helper.make_graph(
        nodes,
        "test",
        [_declare(name, spec) for name, spec in inputs.items()],
        [_declare(name, spec) for name, spec in outputs.items()],
        [numpy_helper.from_array(np.asarray(v), name) for name, v in (constants or {}).items()],
    )
    opsets = [helper.make_opsetid("", opset)]
    ir_version = max(7, helper.find_min_ir_version_for(opsets))
    model = helper.make_model(graph, opset_imports=opsets, ir_version=ir_version)
    helper.set_model_props(model, metadata or {})
    return model


def importing(model, *domains):
    model.opset_import.extend(helper.make_opsetid(name, 1) for name in domains)
    return model


class Writer:
    """Collects nodes and constants, and makes up their names."""

    def __init__(self):
        self.nodes, self.constants = [], {}

    def op(self, operator, *operands, results=1, **attributes):
        names = [x if isinstance(x, str) else self.constant(x) for x in operands]
        outputs = [f"t{len(self.nodes)}_{i}" for i in range(results)]
        self.nodes.append(node(operator, names, outputs, **attributes))
        return outputs[0] if results == 1 else outputs

    def constant(self, value):
        self.constants[name := f"c{len(self.constants)}"] = value
        return name


def floats(*shape, seed=0):
    """Seeded float32 values from the standard normal distribution."""
    return np.random.default_rng([seed, *shape]).standard_normal(shape, dtype=np.float32)


def field(number, content):
    """A length-delimited protobuf field, for what the onnx package would not write."""
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _names(names):
    return names.split() if isinstance(names, str) else list(names)


def _declare(name, spec):
    if spec is None:
        return helper.make_empty_tensor_value_info(name)
    dtype, shape = spec if isinstance(spec, tuple) else (spec.dtype, spec.shape)
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, element, shape)
