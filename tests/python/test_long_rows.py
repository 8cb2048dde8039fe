"""Plain operators on operands large enough for their quick loops."""

import numpy as np
import pytest
from onnx import TensorProto

import sprat
from graphs import floats
from lone_step_cases import SPECIAL
from oracle import assert_agrees, oracle
from promptness import promptly
from single_node import assert_gives, ints, run_both_ways, single_node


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
@promptly()
def test_top_k_of_a_whole_row_sorts_it(length):
    # Exporters write a sort so. Inserting each element in its place would take minutes here.
    x = np.arange(length, dtype=np.float32) // 3
    source, feed = single_node("TopK", x, ints([length]), outputs=2)
    expected = np.argsort(-x, kind="stable")
    np.testing.assert_array_equal(sprat.load(source).run(feed)["y1"], expected)
