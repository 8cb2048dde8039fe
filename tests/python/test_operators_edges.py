"""Corners where engines go wrong. The expected values follow from the specification."""

import numpy as np
import pytest
from onnx import TensorProto

import sprat
from graphs import floats, make_model, node
from oracle import assert_same_bits
from single_node import Fixed, assert_gives, ints, run_both_ways, single_node

INT64 = np.iinfo(np.int64)
f32 = np.float32


@pytest.mark.parametrize(
    ("pool", "x", "expected"),
    [("MaxPool", [-1, -2, -3, -4], [0, 0, 0, 0]), ("AveragePool", [4, 8, 12, 16], [1, 2, 3, 4])],
)
def test_zero_padding_is_not_folded_into_pooling(pool, x, expected):
    inputs = {"x": f32(x).reshape(1, 1, 2, 2)}
    nodes = [node("Pad", "x pads", "p"), node(pool, "p", "y", kernel_shape=[2, 2], strides=[2, 2])]
    model = make_model(nodes, inputs, "y", {"pads": [0, 0, 1, 1] * 2})
    assert_gives((model, inputs), f32(expected).reshape(1, 1, 2, 2))


def test_no_window_starts_in_the_padding():
    window = {"kernel_shape": [3, 3], "strides": [3, 3], "pads": [1] * 4, "ceil_mode": 1}
    assert_gives(single_node("MaxPool", f32([[[[1, 2], [3, 4]]]]), **window), f32([[[[4]]]]))


@pytest.mark.parametrize("fed", ["left", "column"])
def test_an_add_may_widen_a_product(fed):
    constants = {"left": np.eye(3, dtype=f32), "column": f32([[1], [2], [3]])}
    inputs = {fed: constants.pop(fed)}
    nodes = [node("MatMul", "left column", "p"), node("Add", "p row", "y")]
    model = make_model(nodes, inputs, "y", constants | {"row": f32([10, 20, 30, 40])})
    assert_gives((model, inputs), f32([[11, 21, 31, 41], [12, 22, 32, 42], [13, 23, 33, 43]]))


def test_merged_reshapes_keep_allowzero():
    inputs = {"x": floats(0, 6, 2)}
    nodes = [node("Reshape", "x first", "r"), node("Reshape", "r second", "y", allowzero=1)]
    model = make_model(nodes, inputs, "y", {"first": [3, 2, -1], "second": [0, 0, 3]})
    assert_gives((model, inputs), floats(0, 0, 3))


def test_layer_norm_of_equal_elements_is_zero():
    ones = np.ones(256, f32)
    assert_gives(
        single_node("LayerNormalization", ones * 1234, Fixed(ones), Fixed(ones * 0)), ones * 0
    )


@pytest.mark.parametrize("wrap", [np.asarray, Fixed])
def test_empty_products(wrap):
    assert_gives(single_node("MatMul", floats(0, 2), wrap(floats(2))), floats(0))
    assert_gives(single_node("MatMul", floats(2, 0), wrap(floats(0, 2))), np.zeros((2, 2), f32))


@pytest.mark.parametrize("wrap", [np.asarray, Fixed])
@pytest.mark.parametrize("shape", [(3,), (2, 4, 3, 5)])
def test_gemm_takes_a_left_operand_of_any_rank(shape, wrap):
    a, b = np.round(floats(*shape) * 4), np.round(floats(3, 6) * 4)
    product = (a.swapaxes(-1, -2) if a.ndim > 1 else a) @ b
    c = np.round(floats(*product.shape[1:]) * 4)
    assert_gives(single_node("Gemm", a, wrap(b), wrap(c), transA=1, opset=29), product + c)


@pytest.mark.parametrize(("kind", "value"), [("Sum", 0), ("Prod", 1), ("Max", -np.inf)])
def test_reducing_nothing_gives_the_identity(kind, value):
    assert_gives(single_node("Reduce" + kind, floats(0)), f32([value]))


def test_long_sums_do_not_stall():
    x = f32([2**24] + [1] * 4096)
    assert_gives(single_node("ReduceSum", x), f32([2**24 + 4096]))


@pytest.mark.parametrize(
    ("start", "end", "step", "expected"),
    [
        (-1, INT64.max, -1, [3, 2, 1, 0]),
        (INT64.max, INT64.min, -1, [3, 2, 1, 0]),
        (INT64.min, INT64.max, INT64.max, [0]),
        (2, INT64.min, INT64.min, [2]),
    ],
)
def test_slices_with_extreme_bounds(start, end, step, expected):
    operands = [ints([number]) for number in (start, end, 0, step)]
    assert_gives(single_node("Slice", f32([0, 1, 2, 3]), *operands), f32(expected))


def test_softmax_before_opset_13_flattens():
    x = np.zeros((2, 2, 4), f32)
    assert_gives(single_node("Softmax", x, axis=1, opset=11), x + f32(1 / 8))
    assert_gives(single_node("Softmax", x, axis=1, opset=13), x + f32(1 / 2))


def test_old_attributes_apply_to_float64():
    x = np.float64([-2, 0.1, 2])
    assert_gives(single_node("Clip", x, opset=9, min=-1.0, max=1.0), np.float64([-1, 0.1, 1]))
    assert_gives(single_node("Pad", x, opset=9, pads=[0, 1], value=5.0), np.append(x, 5))


def test_resize_rounds_the_scaled_size_to_float32():
    assert_gives(single_node("Resize", np.ones(10, f32), None, Fixed([0.7], f32)), np.ones(7, f32))


def test_integers_wrap_round():
    x = np.int64([INT64.min, INT64.max])
    assert_gives(single_node("Div", x, np.int64(-1)), np.int64([INT64.min, -INT64.max]))
    assert_gives(single_node("Mod", x, np.int64(-1)), np.int64([0, 0]))
    assert_gives(single_node("Add", x, np.int64(1)), np.int64([INT64.min + 1, INT64.min]))
    assert_gives(single_node("Abs", x), x)


def test_integer_powers_are_exact():
    assert_gives(single_node("Pow", np.int64([3, -3]), np.int64(39)), np.int64([3**39, -(3**39)]))


def test_casts_to_integers_saturate():
    x = f32([np.nan, np.inf, -1e30, 2.0**63, -1.9])
    expected = np.int64([0, INT64.max, INT64.min, INT64.max, -1])
    assert_gives(single_node("Cast", x, to=TensorProto.INT64), expected)


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(
    ("op", "operands", "attributes"),
    [
        ("Relu", [], {}),
        ("Sign", [], {}),
        ("HardSigmoid", [], {}),
        ("Softplus", [], {}),
        ("Clip", [Fixed(0, f32), Fixed(6, f32)], {}),
        ("Min", [f32(0)], {}),
        ("Max", [f32(0)], {}),
        ("ReduceMax", [], {}),
        ("ReduceMin", [], {}),
        ("ReduceLogSumExp", [], {}),
        ("MaxPool", [], {"kernel_shape": [1, 3]}),
    ],
)
def test_nan_is_never_lost(op, operands, attributes, place):
    x = floats(1, 1, 1, 3)
    x[..., place] = np.nan
    for outputs in run_both_ways(*single_node(op, x, *operands, **attributes)):
        assert np.isnan(outputs["y0"]).sum() == 1


@pytest.mark.parametrize("op", ["Add", "Sub", "Mul", "Div", "Mod", "Min", "Max", "Less", "Equal"])
def test_arithmetic_on_sizes_matches_arithmetic_on_data(op):
    others = np.int64([-7, -2, -1, 1, 3])
    nodes = [node("Shape", "x", "size"), node("Sub", "size four", "a"), node(op, "a others", "y")]
    graph = make_model(nodes, {"x": (f32, ["n"])}, "y", {"four": [4], "others": others})
    model = sprat.load(graph)
    for size in [9, 0, 4, 1, 7, 11]:
        expected = run_both_ways(*single_node(op, np.int64([size - 4]), others))[0]["y0"]
        np.testing.assert_array_equal(model.run(floats(size))["y"], expected, strict=True)


def test_a_float_range_may_count_up_to_a_size():
    nodes = [
        node("Size", "x", "size"),
        node("Cast", "size", "limit", to=TensorProto.FLOAT),
        node("Range", "start limit delta", "y"),
    ]
    model = sprat.load(
        make_model(nodes, {"x": (f32, ["n"])}, "y", {"start": f32(1), "delta": f32(2)})
    )
    for size in [6, 0, 9]:
        np.testing.assert_array_equal(model.run(floats(size))["y"], np.arange(1, size, 2))


@pytest.mark.parametrize(
    "case",
    [
        single_node("MatMul", floats(3, 150, 200), floats(200, 70)),
        single_node("Conv", floats(2, 9, 20, 20), floats(140, 9, 3, 3)),
        single_node("Softmax", floats(300, 333)),
        single_node("LayerNormalization", floats(300, 333), floats(333)),
        single_node("Add", floats(300, 1, 33), floats(11, 1)),
    ],
    ids=lambda case: case[0].graph.node[0].op_type,
)
def test_plain_results_do_not_depend_on_threads(case):
    model, inputs = case
    one, *others = (sprat.load(model, optimize=False, threads=n).run(inputs) for n in (1, 2, 3, 7))
    for other in others:
        assert_same_bits(other, one)


@pytest.mark.parametrize("is_training", [0, 1])
def test_a_batch_of_numbers_is_normalised_as_one_channel(is_training):
    x = np.arange(40, dtype=np.float32)
    scale, bias, mean, variance = np.float32([[2], [3], [4], [25]])
    operands = x, *map(Fixed, (scale, bias, mean, variance))
    case = single_node(
        "BatchNormalization", *operands, training_mode=is_training, outputs=1 + 2 * is_training
    )
    if is_training:
        mean, variance = x.mean(), x.var()
    for outputs in run_both_ways(*case):
        expected = (x - mean) / np.sqrt(variance + 1e-5) * scale + bias
        np.testing.assert_allclose(outputs["y0"], expected, atol=1e-5)
