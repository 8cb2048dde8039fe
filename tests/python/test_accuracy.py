"""Inputs on which a fast way to sum loses more digits than a careful one."""

import numpy as np
import pytest

import sprat
from graphs import floats, make_model, node
from oracle import assert_agrees, assert_same_bits


def assert_tuned_agrees(nodes, inputs, constants=None):
    source = make_model(nodes, inputs, "y", constants)
    results = sprat.load(source, threads=1).run(inputs)
    assert_agrees(results, sprat.load(source, optimize=False).run(inputs))
    assert_same_bits(sprat.load(source, threads=3).run(inputs), results)


@pytest.mark.parametrize("rows", [1, 7])
def test_a_long_sum_of_equal_terms(rows):
    weights = np.full((200_000, 3), 0.1, np.float32)
    inputs = {"x": np.full((rows, len(weights)), 0.7, np.float32)}
    assert_tuned_agrees([node("MatMul", "x w", "y")], inputs, {"w": weights})


def test_a_large_bias_costs_the_sum_one_rounding():
    nodes = [node("Gemm", "x w b", "logits"), node("Softmax", "logits", "y")]
    constants = {"w": floats(768, 10) / 28, "b": np.full(10, 300, np.float32)}
    assert_tuned_agrees(nodes, {"x": floats(8, 768)}, constants)


@pytest.mark.parametrize("size", [7, 30])
@pytest.mark.parametrize("outlier", [-9999, 1e6, -3.4e38, np.nan])
def test_an_outlier_reaches_only_the_windows_that_hold_it(outlier, size):
    x = floats(2, 70, size, size)
    x[1, 5, 3, 4] = outlier
    nodes = [node("Conv", "x w", "c", pads=[1] * 4), node("Tanh", "c", "y")]
    assert_tuned_agrees(nodes, {"x": x}, {"w": floats(130, 70, 3, 3) / 25})
