"""The steps for nodes that have no neighbour to fuse with, for signals, and for one sequence."""

import numpy as np
import pytest
from onnx import TensorProto

import sprat
from graphs import floats, make_model, node
from oracle import assert_agrees, assert_same_bits, oracle
from random_nodes import Dice
from single_node import Fixed, assert_gives, ints, run_both_ways, single_node

SPECIAL = np.float32([np.nan, np.inf, -np.inf, 0, -0.0, 3e9, -3e9, 65519, 65520, 1e-7, 2.5, -99.5])


def weight(*shape):
    return Fixed(floats(*shape, seed=1) / 8)


def check(case):
    """Against the plain path and across threads. Returns the steps that were tuned."""
    source, feed = case
    model = sprat.load(source, threads=3)
    actual = model.run(feed)
    assert_agrees(actual, sprat.load(source, optimize=False).run(feed))
    assert_same_bits(sprat.load(source, threads=1).run(feed), actual)
    return [step.operator for step in model.profile(feed).steps if not step.plain]


def signal(d):
    channels, filters, kernel = d.pick(32, 35, 64), d.pick(1, 32, 45, 140), d.int(2, 13)
    dilation, pads = d.pick(1, 1, 2, 5), d.ints(2, 0, 20)
    x = d.data([d.int(1, 2), channels, dilation * d.int(32 + kernel, 250) + d.int(0, 4)])
    for _ in range(d.pick(0, 0, 3)):
        x[0, d.int(0, channels - 1), d.int(0, x.shape[2] - 1)] = d.pick(np.nan, np.inf)
    operands = x, weight(filters, channels, kernel), d.pick(None, weight(filters))
    return single_node("Conv", *operands, pads=pads, dilations=[dilation])


def wide_signal(d):
    """Its weights are too many to keep as points."""
    channels, filters, kernel = d.pick(200, 333), d.pick(300, 391), d.pick(3, 4, 5, 7, 9, 10)
    x = d.data([1, channels, d.int(32 + kernel, 60)])
    return single_node("Conv", x, weight(filters, channels, kernel), pads=d.ints(2, 0, 4))


def lstm(d):
    hidden, steps = d.pick(1, 17, 64, 130, 170), d.int(1, 40)
    direction, ways = d.pick(("forward", 1), ("reverse", 1), ("bidirectional", 2))
    weights = [weight(ways, 4 * hidden, size) for size in (5, hidden)]
    optional = weight(ways, 8 * hidden), None, *d.data([2, ways, 1, hidden])
    operands = d.data([steps, 1, 5]), *weights, *(d.pick(x, None) for x in optional)
    return single_node("LSTM", *operands, outputs=3, hidden_size=hidden, direction=direction)


def plane_window(d):
    channels, kernel = d.int(2, 9), d.ints(2, 1, 4)
    x = d.data([d.int(1, 2), channels, d.int(9, 40), d.int(45, 90)])
    x[0, 0, 3, 4] = d.pick(0, np.nan)
    window = {"kernel_shape": kernel, "strides": d.ints(2, 1, 2), "dilations": d.ints(2, 1, 2)}
    window["pads"] = [d.int(0, size - 1) for size in kernel * 2]
    operands = x, weight(channels, 1, *kernel), d.pick(None, weight(channels))
    rounding = {"ceil_mode": d.int(0, 1)}
    return d.pick(
        single_node("Conv", *operands, group=channels, **window),
        single_node("MaxPool", x, **window, **rounding),
        single_node("AveragePool", x, count_include_pad=d.int(0, 1), **window, **rounding),
    )


def softmax(d):
    x = 9 * d.data(d.pick([2, d.int(1, 70), d.int(8, 300)], [300, d.int(1, 7)], [9, d.int(8, 99)]))
    x.flat[d.int(0, x.size - 1)] = d.pick(np.nan, np.inf, -np.inf)
    return single_node(d.pick("Softmax", "LogSoftmax"), x, axis=1)


def rotation(d):
    pairs, tokens = d.pick(2, 8, 19), d.int(2, 130)
    x = d.data(d.pick([2, 3, tokens, 2 * pairs], [2, tokens, 6 * pairs]))
    operands = x, *d.data([2, 9, pairs]), d.rng.integers(0, 9, [2, tokens])
    return single_node("RotaryEmbedding", *operands, opset=23, num_heads=3, interleaved=d.int(0, 1))


def rms_norm(d):
    width = d.int(2, 99)
    x = d.data([d.int(1, 99), width]) * np.float32(d.pick(1, 1e-3, 3e18))
    return single_node("RMSNormalization", x, d.pick(weight(width), d.data([width])), opset=23)


def one_channel(d):
    x = d.data([d.int(1, 2), d.int(1, 9), 5, d.int(4, 30)])
    return single_node("LRN", x, size=d.pick(1, 3, 4), alpha=0.5)


def bytes_by_channel(d):
    dtype, scales = d.pick(np.uint8, np.int8), np.abs(d.data([5])) / 9
    x, zero_points = 9 * d.data([2, 5, d.int(16, 999)]), d.pick(None, d.data([5], dtype))
    op, x = d.pick(("QuantizeLinear", x), ("DequantizeLinear", x.astype(int).astype(dtype)))
    return single_node(op, x, scales, zero_points)


def integer_image(d):
    dtype, channels, filters = d.pick(np.uint8, np.int8), d.pick(32, 96, 256), d.int(1, 40)
    x = d.rng.choice([0, 255, 127, 128, 40], [d.int(1, 2), channels, *d.ints(2, 14, 25)]).astype(
        dtype
    )
    # The largest weights make sums that Winograd's form cannot hold.
    w = d.pick(
        d.rng.integers(-128, 128, [filters, channels, 3, 3]), np.full([3, channels, 3, 3], -128)
    )
    zero_points = np.array(d.pick(0, 127), dtype), d.pick(None, None, Fixed(9, np.int8))
    return single_node("ConvInteger", x, Fixed(w, np.int8), *zero_points, pads=d.ints(4, 0, 1))


KINDS = {
    signal: {"ConvNhwc"},
    lstm: {"Recurrence"},
    plane_window: {"Conv", "MaxPool", "AveragePool"},
    softmax: {"Softmax", "LogSoftmax"},
    rotation: {"RotatePairs"},
    rms_norm: {"RmsNorm"},
    one_channel: {"AveragePool"},
    bytes_by_channel: {"QuantizeLinear", "DequantizeLinear"},
    integer_image: {"IntegerConvNhwc"},
}


@pytest.mark.parametrize("make", KINDS)
def test_random_nodes_run_on_tuned_steps_that_agree_with_the_plain_ones(make):
    for seed in range(30):
        assert KINDS[make] & set(check(make(Dice(seed)))), seed


@pytest.mark.parametrize("seed", range(8))
def test_a_wide_signal_s_weights_are_held_once(seed):
    source, feed = case = wide_signal(Dice(seed))
    assert "ConvNhwc" in check(case)
    model = sprat.load(source, threads=1)
    model.run(feed)
    assert model.statistics()["memory_bytes"] < 1.7 * source.ByteSize()


@pytest.mark.parametrize("special", [np.inf, np.nan])
def test_an_lstm_that_starts_from_zeros_still_meets_weights_that_are_not_finite(special):
    recurrent = floats(1, 32, 8)
    recurrent[0, 3, 2] = special
    operands = floats(1, 1, 5), weight(1, 32, 5), Fixed(recurrent)
    plain, tuned = run_both_ways(*single_node("LSTM", *operands, hidden_size=8))
    assert np.isnan(tuned["y0"]).any()
    assert_agrees(tuned, plain)


def test_log_sum_exp_of_rows_with_special_values():
    x = 30 * floats(6, 70)
    x[1, 5], x[2, 69], x[3, 0], x[4] = np.nan, np.inf, -np.inf, -np.inf
    assert check(single_node("ReduceLogSumExp", x, ints([1]))) == ["ReduceLogSumExp"]


def test_a_marker_in_a_signal_changes_only_the_outputs_that_see_it():
    x = floats(1, 32, 400)
    x[0, 3, 201] = -3e38
    plain, tuned = run_both_ways(*single_node("Conv", x, weight(32, 32, 7)))
    assert_agrees(*({"y": np.delete(y["y0"], np.s_[195:202], 2)} for y in (tuned, plain)))


@pytest.mark.parametrize("op", ["Elu", "Selu", "Celu"])
def test_exponential_units_keep_their_digits_near_zero(op):
    x = np.concatenate([SPECIAL, floats(999) * np.float32(np.logspace(-9, 2, 999))])
    plain, tuned = run_both_ways(*single_node(op, x, alpha=0.7))
    np.testing.assert_allclose(tuned["y0"], plain["y0"], rtol=1e-6)


def test_log_softmax_keeps_its_digits_near_zero():
    x = np.where(np.eye(20), np.float32(0), np.float32(-22))
    for axis in (0, 1):
        for outputs in run_both_ways(*single_node("LogSoftmax", x, axis=axis)):
            np.testing.assert_allclose(outputs["y0"].diagonal(), -19 * np.exp(-22), rtol=1e-5)


def test_casts_give_the_plain_path_s_numbers():
    x = np.concatenate([SPECIAL, floats(999) * 999, SPECIAL])
    every_half = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    for given, to in [(x, "INT32"), (x, "FLOAT16"), (every_half, "FLOAT")]:
        plain, tuned = run_both_ways(*single_node("Cast", given, to=getattr(TensorProto, to)))
        np.testing.assert_array_equal(tuned["y0"], plain["y0"], strict=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize(
    ("op", "step"), [("Tanh", "LookUpBytes"), ("GlobalAveragePool", "MeanOfBytes")]
)
def test_bytes_need_not_become_floats(dtype, op, step):
    nodes = [node("DequantizeLinear", "x scale zero", "a"), node(op, "a", "b")]
    nodes.append(node("QuantizeLinear", "b scale zero", "y"))
    feed = {"x": np.arange(2 * 3 * 9 * 13).reshape(2, 3, 9, 13).astype(dtype)}
    source = make_model(nodes, feed, "y", {"scale": np.float32(0.02), "zero": dtype(70)})
    assert step in check((source, feed))


@pytest.mark.parametrize("op", ["Add", "Mul"])
@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_two_tensors_of_bytes_are_combined_in_one_step(op, dtype):
    nodes = [node("DequantizeLinear", f"{x} scale zero", f"real_{x}") for x in "ab"]
    nodes += [node(op, "real_a real_b", "c"), node("QuantizeLinear", "c scale zero", "y")]
    feed = dict(zip("ab", np.mgrid[:259, :257].astype(dtype), strict=True))
    source = make_model(nodes, feed, "y", {"scale": np.float32(0.02), "zero": dtype(71)})
    assert check((source, feed)) == [f"{op}Bytes"]


def test_a_lone_batch_norm_is_one_step():
    variance = Fixed(np.abs(floats(5)))
    case = single_node("BatchNormalization", floats(2, 5, 9, 7), *[weight(5)] * 3, variance)
    assert check(case) == ["BatchNormalization"]


@pytest.mark.parametrize(("exclusive", "reverse"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_running_sums_of_many_lanes(exclusive, reverse):
    case = single_node("CumSum", floats(2, 40, 600), Fixed(1), exclusive=exclusive, reverse=reverse)
    assert_agrees(sprat.load(case[0]).run(case[1]), oracle(case[0])(case[1]))


def test_threads_share_the_columns_of_a_plain_reduction():
    case = single_node("ReduceL2", floats(70, 900), ints([0]))
    check(case)
    assert_agrees(sprat.load(case[0]).run(case[1]), oracle(case[0])(case[1]))


def test_a_large_result_that_is_still_held_is_never_given_out_again():
    model = sprat.load(single_node("Neg", np.zeros(1 << 20, np.float32))[0])
    kept = []
    for number in range(6):
        result = model.run(np.full(1 << 20, number, np.float32))["y0"]
        kept += [result] if number % 2 == 0 else []
    assert [np.unique(result).tolist() for result in kept] == [[0], [-2], [-4]]


def test_transposed_weights_are_held_once_and_can_still_be_read():
    w, feed = floats(256, 128, 3, 4), {"x": floats(1, 256, 2, 2)}
    nodes = [node("ConvTranspose", "x w", "y", strides=[3, 2])]
    model = sprat.load(make_model(nodes, feed, "y", {"w": w}))
    assert model.statistics()["memory_bytes"] < 1.5 * w.nbytes
    nodes.append(node("ConvTranspose", "x w", "z", strides=[2, 3]))
    check((make_model(nodes, feed, "y z", {"w": w}), feed))


@pytest.mark.parametrize("k", [-9, -2, 0, 3, 2**62])
def test_a_diagonal_may_lie_anywhere(k):
    for outputs in run_both_ways(
        *single_node("EyeLike", floats(4, 6), k=k, dtype=TensorProto.BOOL)
    ):
        np.testing.assert_array_equal(outputs["y0"], np.eye(4, 6, k, bool), strict=True)


@pytest.mark.parametrize(("op", "function"), [("And", np.logical_and), ("Xor", np.logical_xor)])
def test_long_rows_of_truth_values(op, function):
    a, b = floats(5, 43) > 0, floats(5, 43, seed=1) > 0
    for left, right in [(a, b), (a[:, :1], b), (a, b[:, :1])]:
        assert_gives(single_node(op, left, right), function(left, right))
    assert_gives(single_node("Not", a), ~a)


@pytest.mark.parametrize("place", [0, 63, 127, 130])
def test_any_byte_but_zero_is_true_wherever_it_lies(place):
    x = np.where(np.arange(131) == place, 2, 0).astype(np.uint8)
    assert_gives(single_node("Not", x.view(bool)), x == 0)


def test_sampling_takes_any_number_of_planes():
    case = single_node("GridSample", floats(2, 9, 6, 7), floats(2, 30, 11, 2))
    assert_agrees(sprat.load(case[0]).run(case[1]), oracle(case[0])(case[1]))


@pytest.mark.parametrize(("kernel", "bound"), [(3, 4.5e-7), (7, 8e-7)])
def test_a_deep_signal_convolution_keeps_nearly_the_digits_of_a_direct_one(kernel, bound):
    x, w = floats(1, 384, 200), floats(64, 384, kernel)
    y = sprat.load(single_node("Conv", x, Fixed(w))[0]).run(x)["y0"][0]
    windows = np.lib.stride_tricks.sliding_window_view(x[0].astype(np.float64), kernel, 1)
    exact = np.einsum("fck,ctk->ft", w, windows)
    assert np.std(y - exact) < bound * np.std(exact)


def test_any_byte_but_zero_is_true_in_a_large_input():
    odd, ones = np.ones((2, 600_000), np.uint8)
    odd[-1] = 2
    source, feed = single_node("And", odd.view(bool), ones.view(bool))
    assert sprat.load(source, threads=2).run(feed)["y0"].view(np.uint8).min() == 1


@pytest.mark.parametrize("largest", [0, 1])
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_the_best_few_of_long_rows_with_ties_and_special_values(dtype, largest):
    x = (floats(60, 301) * np.linspace(0, 50, 60)[:, None]).round().astype(dtype)
    if dtype == np.float32:
        x[40:] = np.where(floats(20, 301, seed=1) > 1, np.resize(SPECIAL, (20, 301)), x[40:])
        x[-1, 3:] = np.nan
    # NaN is above every number, and of equal elements the first comes first.
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    for k in (1, 5, 16):
        expected = np.argsort(-ranks if largest else ranks, kind="stable")[:, :k]
        source, feed = single_node("TopK", x, ints([k]), outputs=2, largest=largest)
        np.testing.assert_array_equal(sprat.load(source).run(feed)["y1"], expected)


@pytest.mark.parametrize("length", [16, 17, 1 << 20])
def test_top_k_of_a_whole_row_sorts_it(length):
    # Exporters write a sort so. Inserting each element in its place would take minutes here.
    x = np.arange(length, dtype=np.float32) // 3
    source, feed = single_node("TopK", x, ints([length]), outputs=2)
    expected = np.argsort(-x, kind="stable")
    np.testing.assert_array_equal(sprat.load(source).run(feed)["y1"], expected)
