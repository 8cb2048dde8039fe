"""A step whose work far exceeds its operands' sizes can be stopped in the middle."""

import numpy as np
import pytest
from onnx import numpy_helper

import sprat
from graphs import floats, make_model, node
from promptness import promptly
from single_node import Fixed, ints, single_node

SIDE = 2**10
MANY = 2**19


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def suppression(classes=1):
    """Boxes with no area hide none, so each is held against all before it."""
    return single_node("NonMaxSuppression", ones(1, MANY, 4), ones(1, classes, MANY), ints([MANY]))


def determinant():
    return single_node("Det", ones(4 * SIDE, 4 * SIDE))


def recurrence():
    return single_node("RNN", ones(SIDE, 1, 1), ones(1, 4 * SIDE, 1), ones(1, 4 * SIDE, 4 * SIDE))


def linear_attention():
    x = ones(1, SIDE, 4 * SIDE)
    heads = {"q_num_heads": 1, "kv_num_heads": 1}
    return single_node("LinearAttention", x, x, x, outputs=2, update_rule="linear", **heads)


def grouped_product():
    choices = ones(1, MANY, dtype=np.int64)
    return single_node("GroupedMatMul", ones(1, MANY), ones(2, MANY, 1), choices)


def pooling():
    return single_node("LpPool", ones(1, MANY, 1), kernel_shape=[2**15], pads=[2**14 + 15] * 2)


def transposed_convolution():
    x = ones(1, 4 * SIDE, 4 * SIDE)
    return single_node("ConvTranspose", x, x.reshape(4 * SIDE, 1, -1))


def aligned_regions():
    bins = {"output_height": 256, "output_width": 256, "sampling_ratio": SIDE}
    return single_node("RoiAlign", ones(1, 1, 2, 2), ones(1, 4), np.int64([0]), **bins)


def sampled_grid():
    axes = [1] * 9
    modes = {"mode": "cubic", "padding_mode": "border"}
    return single_node("GridSample", ones(1, MANY, *axes), ones(1, *axes, len(axes)), **modes)


def ngrams():
    pool = {"pool_int64s": [1, 1], "ngram_counts": [0, 0], "ngram_indexes": [0], "mode": "TF"}
    lengths = {"min_gram_length": 2, "max_gram_length": 2, "max_skip_count": MANY}
    return single_node("TfIdfVectorizer", ones(MANY, dtype=np.int64), **pool, **lengths)


def support_vectors():
    numbers = [1.0] * 2**15
    model = {"support_vectors": numbers, "coefficients": numbers, "n_supports": len(numbers)}
    return single_node("SVMRegressor", ones(2**22, 1), domain="ai.onnx.ml", rho=[0.0], **model)


def vast_regions():
    return single_node(
        "RoiAlign",
        ones(1, 1, 2, 2),
        np.float32([[0, 0, 2**23, 2**23]] * 2000),
        np.zeros(2000, np.int64),
    )


def replacement():
    """Each match reads to the end of the text."""
    texts = (np.array([text], object) for text in ("a" * MANY, "a*b|a", "x"))
    return single_node("StringRegexReplace", *texts, domain="ai.onnx.contrib")


def chain_of_whole_values():
    nodes = [node("Unique", f"v{i}", f"v{i + 1}") for i in range(2000)]
    inputs = {"v0": floats(MANY // 4)}
    return make_model(nodes, inputs, "v2000"), inputs


LONG_STEPS = [
    suppression,
    determinant,
    recurrence,
    linear_attention,
    grouped_product,
    pooling,
    transposed_convolution,
    aligned_regions,
    sampled_grid,
    ngrams,
    support_vectors,
    vast_regions,
    replacement,
    chain_of_whole_values,
]


@pytest.mark.parametrize("make", LONG_STEPS)
def test_a_timeout_stops_one_long_task(make):
    model, inputs = make()
    with promptly(), pytest.raises(sprat.Cancelled, match="timeout"):
        sprat.load(model, threads=1, optimize=False).run(inputs, timeout=0.05)


def grid_of_many_axes():
    axes = [1] * 10
    modes = {"mode": "cubic", "padding_mode": "border"}
    return single_node("GridSample", ones(1, 2**15, *axes), ones(1, *axes, len(axes)), **modes)


@pytest.mark.parametrize("make", [*LONG_STEPS, grid_of_many_axes])
def test_a_long_step_on_constants_is_left_to_the_run(make):
    model, inputs = make()
    model.graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in inputs.items())
    del model.graph.input[:]
    with promptly(), pytest.raises(sprat.Cancelled, match="timeout"):
        sprat.load(model, threads=1).run({}, timeout=0.01)


def wide_pooling():
    return single_node("AveragePool", ones(1, 1, 2 * MANY), kernel_shape=[MANY])


def long_row():
    return single_node("MaxPool", ones(1, 1, 2**24), kernel_shape=[2**14])


def wide_convolution():
    return single_node("Conv", ones(1, 2, 2 * MANY), Fixed(ones(3, 2, MANY // 4)))


def wide_plane():
    return single_node("MaxPool", ones(1, 2, SIDE, 4 * SIDE), kernel_shape=[SIDE // 2, SIDE // 2])


def wide_depthwise_convolution():
    return single_node("Conv", ones(1, 2, 2 * MANY), Fixed(ones(2, 1, MANY // 4)), group=2)


def long_lstm():
    weights = (Fixed(ones(1, 4 * SIDE, size)) for size in (1, SIDE))
    return single_node("LSTM", ones(2**13, 1, 1), *weights, hidden_size=SIDE)


@pytest.mark.parametrize(
    "make",
    [wide_pooling, long_row, wide_convolution, wide_plane, wide_depthwise_convolution, long_lstm],
)
def test_a_timeout_stops_a_tuned_step(make):
    model, inputs = make()
    with promptly(), pytest.raises(sprat.Cancelled, match="timeout"):
        sprat.load(model, threads=1).run(inputs, timeout=0.3)


def test_a_timeout_stops_the_long_tasks_of_other_threads():
    model, inputs = suppression(classes=2)
    with promptly(), pytest.raises(sprat.Cancelled, match="timeout"):
        sprat.load(model, threads=2).run(inputs, timeout=0.05)
