"""Inputs on which a fast way to sum loses more digits than a careful one."""

import numpy as np
import pytest

import sprat
from graphs import floats, make_model, node
from oracle import assert_same_bits, assert_tuned_matches_plain


def assert_tuned_agrees(nodes, inputs, constants=None):
    assert_tuned_matches_plain(make_model(nodes, inputs, "y", constants), inputs)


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


@pytest.mark.parametrize(
    "window", [{"strides": [2, 2]}, {"dilations": [2, 3]}, {"group": 16}, {"group": 2}], ids=str
)
@pytest.mark.parametrize("outlier", [-9999, np.nan])
def test_an_outlier_stays_in_its_own_windows_and_group(outlier, window):
    x = floats(2, 64, 30, 33)
    x[1, 5, 3, 4] = outlier
    nodes = [node("Conv", "x w", "c", pads=[1] * 4, **window), node("Tanh", "c", "y")]
    assert_tuned_agrees(
        nodes, {"x": x}, {"w": floats(160, 64 // window.get("group", 1), 3, 3) / 25}
    )


@pytest.mark.parametrize("outlier", [-9999, 1e9, np.inf])
def test_an_outlier_does_not_reach_a_column_that_ignores_it(outlier):
    x, weights = floats(40, 256), floats(256, 160) / 16
    x[::3, 7], weights[7, ::2] = outlier, 0
    nodes = [node("MatMul", "x w", "p"), node("Tanh", "p", "y")]
    assert_tuned_agrees(nodes, {"x": x}, {"w": weights})


@pytest.mark.parametrize("spread", [1e2, 1e4, 1e8])
def test_features_on_very_different_scales(spread):
    scales = np.geomspace(1, spread, 256, dtype=np.float32)
    inputs, weights = {"x": floats(40, 256) * scales}, floats(256, 160) / scales[:, None]
    assert_tuned_agrees([node("MatMul", "x w", "y")], inputs, {"w": weights})


def test_weights_come_back_whole_after_they_were_balanced():
    weights = floats(128, 160) * np.geomspace(1e-9, 9, 160, dtype=np.float32)
    nodes = [node("MatMul", "x w", "p"), node("NonZero", "p", "at"), node("Add", "w z", "y")]
    inputs = {"x": floats(30, 128), "z": np.zeros(1, np.float32)}
    model = sprat.load(make_model(nodes, inputs, "at y", {"w": weights}))
    assert_same_bits({"y": model.run(inputs)["y"]}, {"y": weights})


@pytest.mark.parametrize("depth", [128, 768, 3072])
@pytest.mark.parametrize("unit", [10, 30, 100, 300, 3000])
@pytest.mark.parametrize("features", [1, 2, 16])
def test_neighbouring_features_in_small_units(features, unit, depth):
    x, weights = floats(24, depth), floats(depth, 128) / np.float32(depth**0.5)
    x[:, :features] /= unit
    weights[:features] *= unit
    assert_tuned_agrees([node("MatMul", "x w", "y")], {"x": x}, {"w": weights})


@pytest.mark.parametrize(("x", "w"), [(5e37, 1e-10), (1e-34, 1e20), (1e-25, 1e-3), (1e15, 1e15)])
def test_a_product_keeps_the_range_of_floats(x, w):
    inputs, weights = {"x": floats(24, 768) * np.float32(x)}, floats(768, 128) * np.float32(w)
    assert_tuned_agrees([node("MatMul", "x w", "y")], inputs, {"w": weights})


@pytest.mark.parametrize("garbage", [np.nan, np.inf, 1e38])
def test_a_fill_hides_whatever_a_masked_key_holds(garbage):
    inputs = {"q": floats(1, 2, 5, 8), "k": floats(1, 2, 8, 6), "v": floats(1, 2, 6, 8)}
    inputs["k"][..., -1] = garbage
    nodes = [node("MatMul", "q k", "s"), node("Where", "shown s fill", "t")]
    nodes += [node("Softmax", "t", "p"), node("MatMul", "p v", "y")]
    assert_tuned_agrees(nodes, inputs, {"shown": np.arange(6) < 5, "fill": np.float32(-3.4e38)})
