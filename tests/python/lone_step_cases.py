"""Nodes that have a tuned step of their own."""

import numpy as np

from graphs import floats, make_model, node
from single_node import Fixed, single_node

SPECIAL = np.float32([np.nan, np.inf, -np.inf, 0, -0.0, 3e9, -3e9, 65519, 65520, 1e-7, 2.5, -99.5])


def weight(*shape):
    return Fixed(floats(*shape, seed=1) / 8)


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


# Makers of random nodes, and the steps that each should get.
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


def on_bytes(op, dtype):
    nodes = [node("DequantizeLinear", "x scale zero", "a"), node(op, "a", "b")]
    nodes.append(node("QuantizeLinear", "b scale zero", "y"))
    feed = {"x": np.arange(2 * 3 * 9 * 13).reshape(2, 3, 9, 13).astype(dtype)}
    source = make_model(nodes, feed, "y", {"scale": np.float32(0.02), "zero": dtype(70)})
    return source, feed


def on_two_of_bytes(op, dtype):
    nodes = [node("DequantizeLinear", f"{x} scale zero", f"real_{x}") for x in "ab"]
    nodes += [node(op, "real_a real_b", "c"), node("QuantizeLinear", "c scale zero", "y")]
    feed = dict(zip("ab", np.mgrid[:259, :257].astype(dtype), strict=True))
    source = make_model(nodes, feed, "y", {"scale": np.float32(0.02), "zero": dtype(71)})
    return source, feed


def batch_norm():
    variance = Fixed(np.abs(floats(5)))
    return single_node("BatchNormalization", floats(2, 5, 9, 7), *[weight(5)] * 3, variance)
