"""Operands and attributes that an operator must refuse, by the node's name and the cause."""

import numpy as np
import pytest

import sprat
from graphs import floats, make_model, node
from single_node import Fixed, ints, single_node

X = floats(2, 3)
IMAGE = floats(1, 2, 4, 4)

BAD_INPUT = [
    ("Add", [X, floats(2)], {}, r"\[2, 3\] and \[2\] cannot be broadcast"),
    ("MatMul", [X, X], {}, "cannot multiply"),
    ("Gemm", [X, floats(3, 4), floats(3)], {}, "cannot be broadcast"),
    ("Conv", [IMAGE, floats(1, 3, 1, 1)], {}, "does not fit weights"),
    ("Conv", [IMAGE, floats(1, 2, 5, 5)], {}, "too small"),
    ("Reshape", [X, ints([4, -1])], {}, "cannot reshape"),
    ("Reshape", [X, ints([-1, -1])], {}, "cannot reshape"),
    ("Squeeze", [X, ints([0])], {}, "cannot squeeze"),
    ("Concat", [X, floats(3, 2)], {"axis": 0}, "cannot join"),
    ("Split", [X], {"axis": 1, "outputs": 2, "opset": 13}, "cannot split"),
    ("Expand", [X, ints([-1, 3])], {}, "must hold sizes"),
    ("Pad", [floats(0), ints([1, 1])], {"mode": "edge"}, "cannot pad"),
    ("ArgMax", [floats(0)], {}, "nothing to pick"),
    ("Gather", [X, np.int64([2])], {}, "index 2 is out of range"),
    ("Gather", [X, np.int32([-3])], {}, "index -3 is out of range"),
    ("GatherElements", [X, np.int64([[0, 2]])], {}, "index 2 is out of range"),
    ("GatherND", [X, np.int64([[1, 3]])], {}, "index 3 is out of range"),
    ("Div", [np.int32([1]), np.int32([0])], {}, "divided by zero"),
    ("Mod", [np.uint8([1]), np.uint8([0])], {}, "divided by zero"),
]

BAD_MODEL = [
    ("Add", [X, np.int64(1)], {}, "float32 and int64"),
    ("Sqrt", [np.int32([4])], {}, "int32"),
    ("Softmax", [X], {"axis": 2}, "no axis 2"),
    ("Softmax", [X], {"axis": 1.0}, "wrong type"),
    ("Transpose", [X], {"perm": [0, 0]}, "named twice"),
    ("Concat", [X], {}, '"axis" is missing'),
    ("Slice", [X, *map(ints, ([0], [1], [0], [0]))], {}, "step is 0"),
    ("MaxPool", [IMAGE], {"kernel_shape": [2, 2], "strides": [0, 1]}, "strides"),
    ("Gelu", [X], {"approximate": "quick"}, '"quick" is not supported'),
    ("Range", [ints(0), ints(1), ints(0)], {}, "delta is 0"),
    ("Resize", [X, None, Fixed([1, -1], np.float32)], {}, "scale is -1"),
]


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize(("op", "operands", "attributes", "cause"), BAD_INPUT)
def test_input_that_does_not_fit_is_an_input_error(op, operands, attributes, cause, optimize):
    _, inputs = case = single_node(op, *operands, **attributes)
    # With no declared sizes the fault is the input's, and shows only in a run.
    for port in case[0].graph.input:
        port.type.tensor_type.ClearField("shape")
    model = sprat.load(case[0], optimize=optimize)
    with pytest.raises(sprat.InputError, match=f'"y0".*{cause}'):
        model.run(inputs)


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize(("op", "operands", "attributes", "cause"), BAD_MODEL)
def test_an_invalid_node_is_a_model_error(op, operands, attributes, cause, optimize):
    model, inputs = single_node(op, *operands, **attributes)
    with pytest.raises(sprat.ModelError, match=f'"y0".*{cause}'):
        sprat.load(model, optimize=optimize).run(inputs)


def test_a_window_past_the_limit_is_refused():
    model, inputs = single_node("MaxPool", IMAGE, kernel_shape=[1, 1], strides=[1, 2**62])
    with pytest.raises(sprat.LimitError, match=r"strides.*limit is 16777216"):
        sprat.load(model).run(inputs)


def test_a_model_works_after_a_bad_index():
    nodes = [node("Gather", "table i", "y")]
    model = sprat.load(make_model(nodes, {"i": (np.int64, [1])}, "y", {"table": X}))
    with pytest.raises(sprat.InputError):
        model.run(np.int64([5]))
    np.testing.assert_array_equal(model.run(np.int64([-1]))["y"], X[1:])
