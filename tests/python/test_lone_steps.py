"""The steps for nodes that have no neighbour to fuse with, for signals, and for one sequence."""

import numpy as np
import pytest
from onnx import TensorProto

import sprat
from graphs import floats, make_model, node
from lone_step_cases import (
    KINDS,
    SPECIAL,
    batch_norm,
    on_bytes,
    on_two_of_bytes,
    weight,
    wide_signal,
)
from oracle import assert_agrees, assert_tuned_matches_plain, oracle
from random_nodes import Dice
from single_node import Fixed, ints, run_both_ways, single_node


def check(case):
    """Against the plain path and across threads. Returns the steps that were tuned."""
    source, feed = case
    assert_tuned_matches_plain(source, feed)
    return [step.operator for step in sprat.load(source).profile(feed).steps if not step.plain]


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
    assert step in check(on_bytes(op, dtype))


@pytest.mark.parametrize("op", ["Add", "Mul"])
@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_two_tensors_of_bytes_are_combined_in_one_step(op, dtype):
    assert check(on_two_of_bytes(op, dtype)) == [f"{op}Bytes"]


def test_a_lone_batch_norm_is_one_step():
    assert check(batch_norm()) == ["BatchNormalization"]


@pytest.mark.parametrize(("exclusive", "reverse"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_running_sums_of_many_lanes(exclusive, reverse):
    case = single_node("CumSum", floats(2, 40, 600), Fixed(1), exclusive=exclusive, reverse=reverse)
    assert_agrees(sprat.load(case[0]).run(case[1]), oracle(case[0])(case[1]))


def test_threads_share_the_columns_of_a_plain_reduction():
    case = single_node("ReduceL2", floats(70, 900), ints([0]))
    check(case)
    assert_agrees(sprat.load(case[0]).run(case[1]), oracle(case[0])(case[1]))


def test_transposed_weights_are_held_once_and_can_still_be_read():
    w, feed = floats(256, 128, 3, 4), {"x": floats(1, 256, 2, 2)}
    nodes = [node("ConvTranspose", "x w", "y", strides=[3, 2])]
    model = sprat.load(make_model(nodes, feed, "y", {"w": w}))
    assert model.statistics()["memory_bytes"] < 1.5 * w.nbytes
    nodes.append(node("ConvTranspose", "x w", "z", strides=[2, 3]))
    check((make_model(nodes, feed, "y z", {"w": w}), feed))


@pytest.mark.parametrize(("kernel", "bound"), [(3, 4.5e-7), (7, 8e-7)])
def test_a_deep_signal_convolution_keeps_nearly_the_digits_of_a_direct_one(kernel, bound):
    x, w = floats(1, 384, 200), floats(64, 384, kernel)
    y = sprat.load(single_node("Conv", x, Fixed(w))[0]).run(x)["y0"][0]
    windows = np.lib.stride_tricks.sliding_window_view(x[0].astype(np.float64), kernel, 1)
    exact = np.einsum("fck,ctk->ft", w, windows)
    assert np.std(y - exact) < bound * np.std(exact)
