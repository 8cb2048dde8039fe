"""Models of one node, for testing operators."""

import numpy as np

import sprat
from graphs import make_model, node


class Fixed:
    """Marks an operand as an initialiser."""

    def __init__(self, value, dtype=None):
        self.array = np.asarray(value, dtype)


def ints(values):
    return Fixed(values, np.int64)


def single_node(op_type, *operands, opset=21, outputs=1, **attributes):
    """A model and its inputs. An operand is an array to feed, a Fixed one, or None."""
    names = ["" if operand is None else f"x{i}" for i, operand in enumerate(operands)]
    named = {name: operand for name, operand in zip(names, operands, strict=True) if name}
    constants = {name: x.array for name, x in named.items() if isinstance(x, Fixed)}
    inputs = {name: np.asarray(x) for name, x in named.items() if name not in constants}
    results = [f"y{i}" for i in range(outputs)]
    nodes = [node(op_type, names, results, **attributes)]
    return make_model(nodes, inputs, results, constants, opset=opset), inputs


def run_both_ways(model, inputs):
    """The plain path's outputs, and the optimised one's."""
    return [sprat.load(model, optimize=optimize).run(inputs) for optimize in (False, True)]


def assert_gives(case, expected):
    """The first output is exactly `expected`, with and without optimisation."""
    for outputs in run_both_ways(*case):
        np.testing.assert_array_equal(next(iter(outputs.values())), expected, strict=True)
