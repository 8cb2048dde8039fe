"""Integer products are exact on both paths, and quantised graphs reach the integer kernels."""

import numpy as np
import pytest
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator

import sprat
from graphs import floats, make_model, node
from oracle import assert_agrees, assert_same_bits, oracle
from single_node import Fixed, assert_gives, run_both_ways, single_node


def random_bytes(random, dtype, *shape):
    return random.integers(256, size=shape, dtype=np.uint8).view(dtype)


def through_bytes(x, y, scale="s z"):
    return [
        node("QuantizeLinear", f"{x} {scale}", f"{y}_q"),
        node("DequantizeLinear", f"{y}_q {scale}", y),
    ]


def steps_of(source, inputs):
    return [step.operator for step in sprat.load(source).profile(inputs).steps]


@pytest.mark.parametrize("constant", [np.asarray, Fixed])
def test_integer_products_do_not_saturate(constant):
    case = single_node("MatMulInteger", np.uint8([[255, 255]]), constant(np.int8([[127], [127]])))
    assert_gives(case, np.int32([[64770]]))


@pytest.mark.parametrize("seed", range(40))
def test_matmul_integer_is_exact(seed):
    random = np.random.default_rng(seed)
    left, right = random.choice([np.uint8, np.int8], 2)
    rows, depth, columns = (random.choice([0, 1, *random.integers(2, 150, 9)]) for _ in range(3))
    a, b = random_bytes(random, left, 2, rows, depth), random_bytes(random, right, depth, columns)
    a_zero = random_bytes(random, left, *([rows] if seed % 5 == 0 else [1]))
    b_zero = random_bytes(random, right, *([columns] if seed % 2 else [1]))
    expected = (a.astype(np.int32) - a_zero[:, None]) @ (b.astype(np.int32) - b_zero)
    assert_gives(single_node("MatMulInteger", a, Fixed(b), a_zero, Fixed(b_zero)), expected)


@pytest.mark.parametrize("zero", np.uint8([0, 9, 140]))
@pytest.mark.parametrize("share", [0, 0.003, 0.015, 0.05, 1])
def test_large_weights_are_exact_whatever_share_of_the_inputs_is_large(share, zero):
    random = np.random.default_rng(0)
    a = np.uint8(
        np.where(random.random((101, 300)) < share, 255, zero + random.integers(35, size=300))
    )
    b = random.choice(np.int8([-128, 127, 100]), (300, 70))
    assert_gives(
        single_node("MatMulInteger", a, Fixed(b), zero), (np.int32(a) - zero) @ np.int32(b)
    )


@pytest.mark.parametrize("seed", range(60))
def test_integer_convolutions_are_exact(seed):
    random = np.random.default_rng(seed)
    left, right = random.choice([np.uint8, np.int8], 2)
    axes, group = random.choice([1, 2, 2, 2, 3]), random.choice([1, 1, 3])
    channels, filters = random.choice([1, 3, 18]), group * random.choice([1, 7, 20])
    x = random_bytes(random, left, 2, group * channels, *random.integers(5, 9, axes))
    w = random_bytes(random, right, filters, channels, *random.integers(1, 4, axes))
    x_zero, w_zero = random_bytes(random, left, 1)[0], random_bytes(random, right, filters)
    window = {
        "group": group,
        "strides": random.integers(1, 3, axes),
        "dilations": random.integers(1, 3, axes),
        "pads": random.integers(0, 3, 2 * axes),
    }
    # These sums are small enough for float32 to hold.
    centred = np.float32(x) - x_zero, (np.float32(w).T - w_zero).T.copy()
    model, inputs = single_node("Conv", *centred, **window)
    sums = oracle(model)(inputs)["y0"].astype(np.int32)
    assert_gives(single_node("ConvInteger", x, Fixed(w), x_zero, Fixed(w_zero), **window), sums)

    bias = random.integers(-9999, 9999, filters, dtype=np.int32)
    x_scale, w_scale, y_scale = np.float32(0.02), np.abs(floats(filters)), np.float32(30)
    scaled = np.float32(np.moveaxis(sums, 1, -1) + bias) * (x_scale * w_scale / y_scale)
    limits = np.iinfo(left)
    expected = np.clip(np.rint(scaled) + x_zero, limits.min, limits.max).astype(left)
    fixed = map(Fixed, (x_scale, x_zero, w, w_scale, w_zero, y_scale, x_zero, bias))
    assert_gives(single_node("QLinearConv", x, *fixed, **window), np.moveaxis(expected, -1, 1))


@pytest.mark.parametrize("x", [floats(3, 7), floats(300, 333), -np.abs(floats(5)), floats(9) * 0])
def test_dynamic_quantisation_is_that_of_onnx_runtime(x):
    model, inputs = single_node("DynamicQuantizeLinear", x, outputs=3)
    for outputs in run_both_ways(model, inputs):
        assert_same_bits(outputs, oracle(model)(inputs))


def test_a_nan_shows_in_the_dynamic_scale():
    for outputs in run_both_ways(
        *single_node("DynamicQuantizeLinear", np.float32([1, np.nan, 2]), outputs=3)
    ):
        assert np.isnan(outputs["y1"])


@pytest.mark.parametrize(
    ("shape", "attributes"),
    [
        ((), {}),
        ((37,), {"axis": 1}),
        ((45,), {"axis": -1}),
        ((3, 3, 45), {"axis": 1, "block_size": 16}),
        ((3, 37, 6), {"axis": 2, "block_size": 8}),
    ],
)
def test_scales_meet_their_elements(shape, attributes):
    scale = Fixed(np.abs(floats(*shape)) / 50)
    zero = Fixed(np.random.default_rng(0).integers(-9, 9, shape), np.int8)
    x = floats(3, 37, 45)
    for operator in ("QuantizeLinear", "DequantizeLinear"):
        model, inputs = single_node(operator, x, scale, zero, **attributes)
        (x,) = ReferenceEvaluator(model).run(None, inputs)
        assert_gives((model, inputs), x)


def test_a_scale_of_the_wrong_shape_is_refused():
    with pytest.raises(sprat.ModelError, match=r"scale has shape \[4\].*needs \[3\]"):
        run_both_ways(*single_node("QuantizeLinear", floats(2, 3), floats(4)))


def test_a_dynamic_layer_is_one_product_with_the_plain_bits():
    nodes = [
        node("DynamicQuantizeLinear", "x", "q scale zero"),
        node("Mul", "scale w_scale", "both"),
        node("MatMulInteger", "q w zero w_zero", "sums"),
        node("Cast", "sums", "real", to=TensorProto.FLOAT),
        node("Mul", "real both", "scaled"),
        node("Add", "bias scaled", "biased"),
        node("Add", "biased x", "y"),
    ]
    random = np.random.default_rng(0)
    constants = {
        "w": random_bytes(random, np.int8, 200, 200),
        "w_zero": random_bytes(random, np.int8, 200),
        "w_scale": floats(200, seed=1),
        "bias": floats(200),
    }
    inputs = {"x": floats(2, 70, 200)}
    source = make_model(nodes, inputs, "y", constants)
    assert steps_of(source, inputs) == ["DynamicQuantizeLinear", "Mul", "IntegerLinear"]
    plain = sprat.load(source, optimize=False).run(inputs)
    assert_agrees(plain, {"y": ReferenceEvaluator(source).run(None, inputs)[0]})
    for threads in (1, 2, 5):
        assert_same_bits(sprat.load(source, threads=threads).run(inputs), plain)


def test_a_qdq_residual_block_stays_in_bytes():
    nodes = [
        node("MaxPool", "x", "pooled", kernel_shape=[2, 2]),
        *through_bytes("pooled", "a"),
        node("DequantizeLinear", "w_q w_s", "w", axis=0),
        node("DequantizeLinear", "bias_q s", "bias"),
        node("Conv", "a w bias", "conv", pads=[1] * 4),
        node("Relu", "conv", "active"),
        *through_bytes("active", "b"),
        node("Add", "a b", "sum"),
        *through_bytes("sum", "y"),
    ]
    # With powers of two as scales, floats are exact too, and no rounding can differ.
    constants = {
        "s": np.float32(2**-4),
        "z": np.uint8(100),
        "w_q": random_bytes(np.random.default_rng(0), np.int8, 20, 20, 3, 3),
        "w_s": np.float32(2.0 ** -(9 + np.arange(20) % 3)),
        "bias_q": np.arange(20, dtype=np.int32),
    }
    inputs = {"x": floats(2, 20, 9, 9)}
    source = make_model(nodes, inputs, "y", constants)
    assert steps_of(source, inputs) == [
        *("Transpose", "MaxPoolNhwc", "QuantiseBytes", "IntegerConvNhwc", "AddBytes"),
        *("DequantiseBytes", "Transpose"),
    ]
    assert_gives((source, inputs), oracle(source)(inputs)["y"])


@pytest.mark.parametrize(
    ("product", "axis", "step"),
    [
        (node("MatMul", "a w", "y"), 1, "IntegerLinear"),
        (node("Gemm", "a w bias", "y", transB=1), 0, "IntegerLinear"),
        (node("Gemm", "a w bias", "y", alpha=2.0), 1, "Linear"),
        (node("MatMul", "a w", "y"), 0, "Linear"),
    ],
)
def test_qdq_products_use_integers_only_where_the_scales_allow(product, axis, step):
    random = np.random.default_rng(0)
    nodes = [
        node("DequantizeLinear", "x s z", "a"),
        node("DequantizeLinear", "w_q w_s w_z", "w", axis=axis),
        product,
    ]
    constants = {
        "s": np.float32(0.1),
        "z": np.int8(-3),
        "w_q": random_bytes(random, np.uint8, 21, 21),
        "w_s": floats(21, seed=1),
        "w_z": random_bytes(random, np.uint8, 21),
        "bias": floats(21),
    }
    inputs = {"x": random_bytes(random, np.int8, 5, 21)}
    source = make_model(nodes, inputs, "y", constants)
    assert step in steps_of(source, inputs)
    for outputs in run_both_ways(source, inputs):
        assert_agrees(outputs, oracle(source)(inputs))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_bytes_are_pooled_with_their_channels_last(dtype):
    x = random_bytes(np.random.default_rng(0), dtype, 2, 5, 7, 7)
    model, inputs = single_node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    assert "MaxPoolNhwc" in steps_of(model, inputs)
    assert_gives((model, inputs), oracle(model)(inputs)["y0"])


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_packed_weights_serve_other_zero_points_and_sizes(dtype):
    random = np.random.default_rng(1)
    w, zero = random_bytes(random, dtype, 22, 19), random_bytes(random, dtype, 19)
    nodes = [node("MatMulInteger", ["x", "w", "", "zero"], "y"), node("MatMulInteger", "x w", "z")]
    model = sprat.load(
        make_model(nodes, {"x": (np.uint8, ["n", 22])}, "y z", {"w": w, "zero": zero})
    )
    for rows in (5, 0, 1, 60, 5):
        x = random_bytes(random, np.uint8, rows, 22)
        expected = {"y": np.int32(x) @ (np.int32(w) - zero), "z": np.int32(x) @ np.int32(w)}
        assert_same_bits(model.run({"x": x}), expected)


def scales_of(dtype):
    zeros = np.array([100, 31], dtype)
    return {"s": np.float32(0.03), "z": zeros[0], "t": np.float32(0.017), "u": zeros[1]}


def assert_plain_bits(source, inputs):
    plain = sprat.load(source, optimize=False).run(inputs)
    assert len(np.unique(plain["y"])) > 20
    for threads in (1, 3):
        assert_same_bits(sprat.load(source, threads=threads).run(inputs), plain)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize("other", ["a", "b"])
def test_a_formula_of_one_tensor_of_bytes_is_one_table(dtype, other):
    nodes = [
        *through_bytes("x", "a"),
        *through_bytes("x", "b", "t u"),
        node("Sigmoid", "a", "gate"),
        *through_bytes("gate", "rounded", "t u"),
        node("Mul", f"{other} rounded", "product"),
        node("Sub", "half product", "rest"),
        *through_bytes("rest", "y"),
    ]
    inputs = {"x": floats(3, 70, 50)}
    source = make_model(nodes, inputs, "y", scales_of(dtype) | {"half": np.float32([[0.5]])})
    is_one = steps_of(source, inputs) == ["QuantiseBytes", "LookUpBytes", "DequantiseBytes"]
    assert is_one == (other == "a")
    assert_plain_bits(source, inputs)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_bytes_are_split_and_joined_as_bytes(dtype):
    nodes = [
        *through_bytes("x", "a"),
        node("Split", "a", "left right", axis=1, num_outputs=2),
        *through_bytes("left", "same"),
        *through_bytes("right", "finer", "t u"),
        node("Concat", "finer same a", "joined", axis=1),
        *through_bytes("joined", "y"),
    ]
    inputs = {"x": floats(3, 70, 50)}
    source = make_model(nodes, inputs, "y", scales_of(dtype))
    steps = ["QuantiseBytes", "Split", "LookUpBytes", "Concat", "DequantiseBytes"]
    assert steps_of(source, inputs) == steps
    assert_plain_bits(source, inputs)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_a_depthwise_convolution_of_bytes_holds_only_a_few_rows_of_floats(dtype):
    nodes = [
        node("Conv", "x mix", "mixed"),
        *through_bytes("mixed", "a"),
        node("Conv", "a w", "conv", group=44, strides=[2, 1], pads=[1] * 4),
        *through_bytes("conv", "b"),
        node("Conv", "b mix", "y"),
    ]
    # With these, floats are exact, and no rounding can differ.
    weights = {"w": np.rint(floats(44, 1, 3, 3)), "mix": np.rint(floats(44, 44, 1, 1) / 3)}
    constants = scales_of(dtype) | weights | {"s": np.float32(1)}
    inputs = {"x": np.rint(floats(2, 44, 150, 23) * 5)}
    source = make_model(nodes, inputs, "y", constants)
    assert "DequantiseBytes+ConvNhwc+QuantiseBytes" in steps_of(source, inputs)
    assert_plain_bits(source, inputs)


@pytest.mark.parametrize("seed", range(150))
def test_random_graphs_of_bytes_give_the_plain_bits(seed):
    random = np.random.default_rng(seed)
    constants = scales_of(random.choice([np.uint8, np.int8])) | {"number": np.float32(0.7)}
    constants |= {"start": np.int64([2]), "end": np.int64([8]), "axis": np.int64([1])}
    nodes, values = through_bytes("x", "v"), ["v"]
    for i in range(random.integers(2, 9)):
        a, b, y = values[-1], random.choice(values), f"v{i}"

        def rounded(x, y):
            scale = random.choice(["s z", "t u", ""], p=[0.5, 0.35, 0.15])
            return through_bytes(x, y, scale) if scale else [node("Identity", x, y)]

        # Each keeps the shape, and is exact in floats.
        choices = [
            [node(random.choice(["Relu", "Neg", "Abs"]), a, f"{y}f")],
            [node(random.choice(["Add", "Mul", "Sub", "Max"]), [a, b], f"{y}f")],
            [node(random.choice(["Add", "Div"]), [a, "number"], f"{y}f")],
            [node("Transpose", a, f"{y}f", perm=[0, 1, 3, 2])],
            [node("MaxPool", a, f"{y}f", kernel_shape=[3, 3], pads=[1] * 4)],
            [
                node("Split", a, f"{y}l {y}r", axis=1, num_outputs=2),
                *rounded(f"{y}l", f"{y}ll"),
                *rounded(f"{y}r", f"{y}rr"),
                node("Concat", f"{y}rr {y}ll", f"{y}f", axis=1),
            ],
            [
                node("Concat", [a, b], f"{y}c", axis=1),
                *rounded(f"{y}c", f"{y}cc"),
                node("Slice", f"{y}cc start end axis", f"{y}f"),
            ],
        ]
        nodes += choices[random.integers(len(choices))] + rounded(f"{y}f", y)
        values.append(y)
    inputs = {"x": floats(2, 6, 9, 9, seed=seed)}
    source = make_model(nodes, inputs, sorted({values[-1], str(random.choice(values))}), constants)
    assert_same_bits(sprat.load(source).run(inputs), sprat.load(source, optimize=False).run(inputs))


@pytest.mark.parametrize("scale", [0, 1e-40, 1e-37, -0.25])
def test_a_product_is_quantised_as_written_whatever_the_scale(scale):
    random = np.random.default_rng(0)
    nodes = [
        node("MatMulInteger", "x w", "sums"),
        node("Cast", "sums", "numbers", to=TensorProto.FLOAT),
        node("Mul", "numbers factor", "scaled"),
        node("QuantizeLinear", "scaled s z", "y"),
    ]
    constants = {"w": random.integers(-1, 2, (8, 70), np.int8), "factor": np.float32(64)}
    inputs = {"x": random.integers(0, 2, (30, 8), np.uint8)}
    source = make_model(nodes, inputs, "y", constants | {"s": np.float32(scale), "z": np.uint8(9)})
    assert_same_bits(sprat.load(source).run(inputs), sprat.load(source, optimize=False).run(inputs))


def test_a_bound_from_bytes_stays_a_scalar():
    nodes = [*through_bytes("x", "a"), node("Clip", "half a", "c"), *through_bytes("c", "y")]
    inputs = {"x": np.array(2, np.float32)}
    source = make_model(nodes, inputs, "y", scales_of(np.uint8) | {"half": np.float32(0.5)})
    assert_gives((source, inputs), oracle(source)(inputs)["y"])
