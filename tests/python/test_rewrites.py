"""Each rewrite fires where it should, declines where it must, and keeps the result either way."""

import math

import numpy as np
import pytest

import sprat
from graphs import floats, make_model, node
from oracle import assert_agrees, oracle


def steps(nodes, inputs, constants=None, outputs="y"):
    """The operators that run, once the result has been held against ONNX Runtime's."""
    source = make_model(nodes, inputs, outputs, constants)
    model = sprat.load(source)
    assert_agrees(model.run(inputs), oracle(source)(inputs))
    return [step.operator for step in model.profile(inputs).steps]


def batch_norm(x, y, channels):
    statistics = {name: floats(channels, seed=i) for i, name in enumerate(["g", "b", "mean"])}
    statistics["var"] = np.abs(floats(channels)) + 0.5
    return node("BatchNormalization", [x, *statistics], y), statistics


def test_a_residual_block_is_two_convolutions():
    norm, statistics = batch_norm("c1", "n1", 8)
    nodes = [
        node("Conv", "x w", "c1", pads=[1] * 4),
        norm,
        node("Relu", "n1", "r1"),
        node("Conv", "r1 w", "c2", pads=[1] * 4),
        node("Add", "x c2", "sum"),
        node("Relu", "sum", "y"),
    ]
    assert steps(nodes, {"x": floats(2, 8, 9, 9)}, {"w": floats(8, 8, 3, 3)} | statistics) == [
        *("Transpose", "ConvNhwc", "ConvNhwc", "Transpose")
    ]


def test_branches_stay_channels_last_through_a_split_and_a_concat():
    nodes = [
        node("Conv", "x w", "c"),
        node("Split", "c", "a b", axis=1),
        node("MaxPool", "b", "p", kernel_shape=[3, 3], pads=[1] * 4),
        node("Concat", "a p", "both", axis=1),
        node("Conv", "both w", "y"),
    ]
    assert (
        steps(nodes, {"x": floats(1, 8, 5, 6)}, {"w": floats(8, 8, 1, 1)}).count("Transpose") == 2
    )


def test_a_convolution_that_is_also_an_output_is_not_overwritten_by_its_activation():
    nodes = [node("Conv", "x w", "c"), node("Relu", "c", "y")]
    assert "Relu" in steps(nodes, {"x": floats(1, 4, 5, 5)}, {"w": floats(6, 4, 1, 1)}, "y c")


def test_a_factor_along_the_width_is_not_folded_as_one_along_the_channels():
    nodes = [node("Conv", "x w", "c"), node("Mul", "c s", "y")]
    constants = {"w": floats(5, 4, 1, 1), "s": floats(5)}
    assert "Mul" in steps(nodes, {"x": floats(1, 4, 5, 5)}, constants)


def test_an_add_after_the_activation_is_not_moved_before_it():
    nodes = [node("MatMul", "x w", "p"), node("Relu", "p", "r"), node("Add", "r x", "y")]
    assert steps(nodes, {"x": floats(3, 4)}, {"w": floats(4, 4)}) == ["Linear", "Add"]


def test_an_add_that_widens_the_product_is_not_fused():
    nodes = [node("MatMul", "x w", "p"), node("Add", "p b", "y")]
    assert steps(nodes, {"x": floats(3, 3)}, {"w": floats(3, 1), "b": floats(4)}) == [
        "Linear",
        "Add",
    ]


@pytest.mark.parametrize(
    ("half", "fused"), [(0.5, True), (0.501, False), (np.full((1, 1, 1), 0.5), False)]
)
def test_gelu_needs_its_constants_and_must_not_gain_axes(half, fused):
    nodes = [
        node("Div", "x root", "d"),
        node("Erf", "d", "e"),
        node("Add", "one e", "gate"),
        node("Mul", "half gate", "m"),
        node("Mul", "m x", "y"),
    ]
    constants = {"root": np.float32(math.sqrt(2)), "one": np.float32(1), "half": np.float32(half)}
    assert (steps(nodes, {"x": floats(4, 9)}, constants) == ["Gelu"]) == fused


def attention(mask_shape, outputs="y"):
    nodes, constants = [], {"heads": [2, 5, 3, 4], "flat": [2, 5, 12], "root": np.float32(2)}
    for i, (name, axes) in enumerate(
        [("q", (0, 2, 1, 3)), ("k", (0, 2, 3, 1)), ("v", (0, 2, 1, 3))]
    ):
        constants |= {f"w{name}": floats(6, 12, seed=i), f"b{name}": floats(12, seed=i)}
        nodes += [
            node("MatMul", f"x w{name}", f"{name}0"),
            node("Add", f"{name}0 b{name}", f"{name}1"),
            node("Reshape", f"{name}1 heads", f"{name}2"),
            node("Transpose", f"{name}2", name, perm=axes),
        ]
    nodes += [
        node("MatMul", "q k", "raw"),
        node("Div", "raw root", "scaled"),
        node("Add", "scaled mask", "scores"),
        node("Softmax", "scores", "weights"),
        node("MatMul", "weights v", "mixed"),
        node("Transpose", "mixed", "joined", perm=[0, 2, 1, 3]),
        node("Reshape", "joined flat", "y"),
    ]
    return steps(nodes, {"x": floats(2, 5, 6), "mask": floats(*mask_shape)}, constants, outputs)


@pytest.mark.parametrize("mask_shape", [(2, 1, 1, 5), (5, 5), (1, 3, 5, 5), (5,)])
def test_self_attention_is_one_product_and_one_step(mask_shape):
    assert attention(mask_shape) == ["Linear", "FusedAttention"]


def test_a_mask_along_the_queries_is_not_read_along_the_keys():
    assert "FusedAttention" not in attention((2, 1, 5, 1))


def test_attention_weights_that_are_asked_for_are_computed():
    assert "Softmax" in attention((5, 5), outputs="y weights")


def test_packed_projections_and_the_guard_for_fully_masked_rows_are_fused():
    nodes = [node("Transpose", "x", "parts", perm=[2, 0, 3, 1, 4])]
    nodes += [node("Gather", f"parts i{i}", name) for i, name in enumerate("qkv")]
    nodes += [
        node("Transpose", "k", "flipped", perm=[0, 1, 3, 2]),
        node("MatMul", "q flipped", "raw"),
        node("Add", "raw mask", "scores"),
        node("Softmax", "scores", "weights"),
        node("IsNaN", "weights", "is_nan"),
        node("Where", "is_nan zero weights", "guarded"),
        node("MatMul", "guarded v", "mixed"),
        node("Transpose", "mixed", "y", perm=[0, 2, 1, 3]),
    ]
    constants = {f"i{i}": np.int64(i) for i in range(3)} | {"zero": np.float32(0)}
    mask = np.zeros((5, 5), np.float32)
    mask[1, :] = mask[2, 3:] = -np.inf
    assert steps(nodes, {"x": floats(2, 5, 3, 4, 6), "mask": mask}, constants) == ["FusedAttention"]


@pytest.mark.parametrize(("outputs", "rows"), [("y", [1, 1]), ("y h", [7, 1]), ("y sum", [7, 7])])
def test_only_the_token_that_is_read_is_computed(outputs, rows):
    nodes = [
        node("MatMul", "x w", "h"),
        node("Tanh", "h", "t"),
        node("MatMul", "t w", "back"),
        node("Add", "back h", "sum"),
        node("Gather", "sum last", "y", axis=1),
    ]
    inputs = {"x": floats(2, 7, 5)}
    source = make_model(nodes, inputs, outputs, {"w": floats(5, 5), "last": np.int64(-1)})
    model = sprat.load(source)
    assert_agrees(model.run(inputs), oracle(source)(inputs))
    products = [step for step in model.profile(inputs).steps if step.operator == "Linear"]
    assert [step.shape[1] for step in products] == rows


def test_a_fused_step_names_the_nodes_that_it_replaced():
    nodes = [node("MatMul", "x w", "p"), node("Add", "p b", "s"), node("Relu", "s", "y")]
    for each, name in zip(nodes, ["product", "bias", "relu"], strict=True):
        each.name = name
    inputs = {"x": floats(3, 4)}
    model = sprat.load(make_model(nodes, inputs, "y", {"w": floats(4, 5), "b": floats(5)}))
    assert [list(step.nodes) for step in model.profile(inputs).steps] == [
        ["product", "bias", "relu"]
    ]


@pytest.mark.parametrize(
    ("pads", "fill", "is_folded"),
    [
        ([0, 0, 0, 1, 0, 0, 2, 4], 0, True),
        ([0, 0, 0, 1, 0, 0, 2, 4], 1, False),
        ([0, 0, -1, 1, 0, 0, 1, 1], 0, False),
        ([1, 0, 1, 1, 0, 0, 1, 1], 0, False),
    ],
)
def test_only_zeros_round_an_image_become_a_convolutions_padding(pads, fill, is_folded):
    nodes = [node("Pad", "x pads fill", "p"), node("Conv", "p w", "y", pads=[1, 0, 0, 1])]
    constants = {"pads": np.int64(pads), "fill": np.float32(fill), "w": floats(5, 4, 3, 3)}
    assert ("Pad" not in steps(nodes, {"x": floats(2, 4, 6, 7)}, constants)) == is_folded


@pytest.mark.parametrize(("start", "end", "step"), [(0, 9, 1), (-1, -9, -1)])
def test_a_slice_of_everything_is_dropped_unless_it_reverses(start, end, step):
    bounds = {name: np.int64([x]) for name, x in zip("abcd", (start, end, 1, step), strict=True)}
    nodes = [node("Slice", "x a b c d", "s"), node("Relu", "s", "y")]
    assert ("Slice" in steps(nodes, {"x": floats(2, 5)}, bounds)) == (step < 0)


def test_a_batch_norm_before_a_convolution_is_one_step_with_its_relu():
    norm, statistics = batch_norm("p", "n", 19)
    nodes = [node("MaxPool", "x", "p", kernel_shape=[2, 2]), norm, node("Relu", "n", "r")]
    nodes.append(node("Conv", "r w", "y"))
    found = steps(nodes, {"x": floats(2, 19, 9, 9)}, {"w": floats(8, 19, 1, 1)} | statistics)
    assert found == ["Transpose", "MaxPoolNhwc", "ConvNhwc", "ConvNhwc", "Transpose"]


def test_an_activation_joins_a_one_dimensional_convolution():
    nodes = [node("Conv", "x w", "c"), node("Relu", "c", "r"), node("Conv", "r w", "y")]
    assert "Relu" not in steps(nodes, {"x": floats(1, 32, 9)}, {"w": floats(32, 32, 3)})


@pytest.mark.parametrize("last_differs", [False, True])
def test_a_table_of_embeddings_serves_as_the_weights_that_it_equals(last_differs):
    table = floats(700, 128)
    weights = table.T.copy()
    weights[-1, -1] += 100 * last_differs
    nodes = [node("Gather", "table ids", "rows"), node("MatMul", "rows weights", "y")]
    found = steps(nodes, {"ids": np.arange(30)[None]}, {"table": table, "weights": weights})
    assert found == ["Gather", "Linear"]


def test_a_transposed_copy_of_the_embeddings_is_dropped_before_it_would_be_packed():
    table = floats(2000, 256)
    nodes = [node("Gather", "table ids", "rows"), node("MatMul", "rows weights", "y")]
    constants = {"table": table, "weights": table.T.copy()}
    model = sprat.load(
        make_model(nodes, {"ids": (np.int64, ["b", "n"])}, "y", constants), threads=1
    )
    model.run(np.arange(3)[None])
    assert model.statistics()["peak_memory_bytes"] < 2.5 * table.nbytes


@pytest.mark.parametrize(("second", "count"), [(2.0, 1), (-2.0, 2)])
def test_a_repeated_node_is_computed_once(second, count):
    nodes = [node("Max", "x one", "a"), node("Max", "x other", "b"), node("Mul", "a b", "y")]
    constants = {"one": np.float32(2), "other": np.float32(second)}
    assert steps(nodes, {"x": floats(5, 9) * 3}, constants).count("Max") == count


@pytest.mark.parametrize(
    ("operator", "left", "right"),
    [("Conv", (1, 64, 32, 32), (64, 64, 1, 1)), ("MatMul", (300, 256), (256, 200))],
)
def test_a_product_of_constants_is_folded(operator, left, right):
    nodes = [node(operator, "a b", "c"), node("Add", "c x", "y")]
    assert steps(nodes, {"x": floats(1)}, {"a": floats(*left), "b": floats(*right)}) == ["Add"]


def test_a_vast_convolution_of_constants_is_left_to_a_run_that_can_be_stopped():
    nodes = [node("ConstantOfShape", "shape", "a"), node("Conv", "a a", "y", auto_pad="SAME_UPPER")]
    model = sprat.load(make_model(nodes, {}, "y", {"shape": np.int64([1, 1, 512, 512])}))
    with pytest.raises(sprat.Cancelled):
        model.run({}, timeout=0.01)
