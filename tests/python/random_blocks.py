"""Random graphs that also have control flow, sizes from data, and the other layers and types.

A threshold or a rounding could turn the least difference into a large one, so those are applied
only to numbers that every path computes exactly.
"""

import numpy as np
from onnx import TensorProto, helper

import random_graphs as basic
from graphs import make_model
from random_graphs import RandomGraph, Tensor, is_fixed

PRIVATE = {"reusable": False}


def with_axis(x, axis, size):
    return (*x.shape[:axis], size, *x.shape[axis + 1 :])


def subgraph(g, ports, build):
    """`ports` has a type and a shape for each input, and build(*inputs) gives the outputs."""
    outer = g.nodes, g.tensors
    g.nodes, g.tensors = [], list(g.tensors)
    inputs = [Tensor(f"port{g.symbol()}", shape) for _, shape in ports]
    outputs = [g.add("Identity", y, **PRIVATE) for y in build(*inputs)]
    declared = [
        helper.make_tensor_value_info(x.name, dtype, None if x.shape else [])
        for x, (dtype, _) in zip(inputs, ports, strict=True)
    ]
    results = [helper.make_empty_tensor_value_info(y.name) for y in outputs]
    graph = helper.make_graph(g.nodes, "body", declared, results)
    g.nodes, g.tensors = outer
    return graph


def reshaping_nothing(g, x):
    """Any layer that keeps the shape."""
    y = g.pick(basic.activation, basic.spelt_activation, basic.layer_norm, basic.linear, branch)(
        g, x
    )
    return y if y and y.shape == x.shape else g.add("Tanh", x)


def branch(g, x):
    if g.chance(0.5) or x.rank == 0:
        condition = g.add("Greater", g.input(), 0.0, **PRIVATE)
    else:
        condition = g.add("Less", g.sizes_of(x, (0,)), g.integers(2), **PRIVATE)
    then, otherwise = (subgraph(g, [], lambda: [reshaping_nothing(g, x)]) for _ in range(2))
    return g.add("If", condition, shape=x.shape, then_branch=then, else_branch=otherwise)


def loop(g, x):
    grows = x.rank > 0 and g.chance(0.3)

    def turn(trip, goes_on, state):
        if grows:
            return goes_on, g.add("Concat", state, reshaping_nothing(g, x), shape=(), axis=0)
        count = g.add("Cast", trip, to=TensorProto.FLOAT, **PRIVATE)
        return goes_on, g.add("Add", reshaping_nothing(g, state), g.add("Mul", x, count))

    ports = [(TensorProto.INT64, ()), (TensorProto.BOOL, ()), (TensorProto.FLOAT, x.shape)]
    trips = g.constant(g.pick(0, 1, 3), np.int64)
    shape = with_axis(x, 0, g.symbol()) if grows else x.shape
    return g.add("Loop", trips, None, x, shape=shape, body=subgraph(g, ports, turn))


def scan(g, x):
    axes = [axis for axis, size in enumerate(x.shape) if is_fixed(size)]
    if not axes:
        return None
    axis, backwards = g.pick(*axes), g.pick(0, 1)
    rest = x.shape[:axis] + x.shape[axis + 1 :]
    first = g.add("ReduceMax", x, shape=rest, axes=[axis], keepdims=0)

    def step(state, part):
        return [g.add("Add", g.add("Tanh", state), part), reshaping_nothing(g, state)]

    attributes = {"scan_input_axes": [axis], "scan_output_axes": [axis], "num_scan_inputs": 1}
    body = subgraph(g, [(TensorProto.FLOAT, rest)] * 2, step)
    for port in body.output:  # ONNX Runtime needs their rank.
        port.type.CopyFrom(helper.make_tensor_type_proto(TensorProto.FLOAT, [None] * len(rest)))
    attributes |= {"scan_input_directions": [backwards], "body": body}
    return g.pick(*g.add_many("Scan", [first, x], [rest, x.shape], **attributes))


def selection(g, x):
    """Keeps as many places on an axis as another input says."""
    axes = [axis for axis, size in enumerate(x.shape) if not str(size).startswith("derived")]
    if not axes:
        return None
    axis = g.pick(*axes)
    wanted = g.add("Greater", g.input(x.shape[axis]), -1.0, **PRIVATE)
    shape = with_axis(x, axis, g.symbol())
    form = g.pick("compress", "gather", "slice")
    if form == "compress":
        return g.add("Compress", x, wanted, shape=shape, axis=axis)
    if form == "gather":
        places = g.add("Squeeze", g.add("NonZero", wanted, **PRIVATE), g.integers(0), **PRIVATE)
        return g.add("Gather", x, places, shape=shape, axis=axis)
    count = g.add("ReduceSum", g.add("Cast", wanted, to=TensorProto.INT64, **PRIVATE), **PRIVATE)
    return g.add("Slice", x, g.integers(0), count, g.integers(axis), shape=shape)


def recurrent(g, x):
    if x.rank != 3 or not is_fixed(x.shape[2]):
        return None
    op, gates = g.pick(("RNN", 1), ("GRU", 3), ("LSTM", 4), ("LSTM", 4))
    direction, ways = g.pick(("forward", 1), ("reverse", 1), ("bidirectional", 2))
    batch, steps, width = x.shape
    hidden = g.pick(*basic.SIZES)
    weights = [g.weights(ways, gates * hidden, size, depth=4 * size) for size in (width, hidden)]
    attributes = {"hidden_size": hidden, "direction": direction}
    attributes |= {"linear_before_reset": g.pick(0, 1)} if op == "GRU" else {}
    operands = (
        g.transpose(x, (1, 0, 2)),
        *weights,
        g.pick(None, g.weights(ways, 2 * gates * hidden)),
    )
    y = g.add(op, *operands, shape=(steps, ways, batch, hidden), **attributes)
    sizes = g.sizes_of(x, (0,), (1,), ways * hidden)
    shape = (batch, steps, ways * hidden)
    return g.add("Reshape", g.transpose(y, (2, 0, 1, 3)), sizes, shape=shape, allowzero=1)


def upsampling(g, x):
    if x.rank not in (3, 4) or not is_fixed(x.shape[1]):
        return None
    axes, channels = x.rank - 2, x.shape[1]
    spatial = [g.symbol() for _ in range(axes)]
    if g.chance(0.4):
        scales = g.constant([1, 1] + [g.pick(2, 2, 1.5)] * axes)
        mode = g.pick("nearest", "linear")
        return g.add("Resize", x, None, scales, shape=(*x.shape[:2], *spatial), mode=mode)
    stride, kernel, pad = g.pick((2, 2, 0), (2, 4, 1), (2, 3, 1), (1, 3, 1), (3, 2, 0))
    group, filters = g.pick((1, g.pick(*basic.SIZES)), (channels, 1))
    weights = g.weights(channels, filters, *[kernel] * axes, depth=channels // group * kernel)
    operands = x, weights, g.pick(None, g.weights(group * filters))
    window = {"strides": [stride] * axes, "pads": [pad] * 2 * axes, "group": group}
    return g.add(
        "ConvTranspose", *operands, shape=(x.shape[0], group * filters, *spatial), **window
    )


def signal_convolution(g, x):
    if x.rank != 3 or not is_fixed(x.shape[2]):
        return None
    kernel, dilation, filters = g.pick(2, 3, 5, 7, 9, 11), g.pick(1, 1, 3), g.pick(16, 24, 33)
    reach = (kernel - 1) * dilation
    before = g.pick(reach // 2, reach, 0)
    weights = g.weights(filters, x.shape[2], kernel, depth=kernel * x.shape[2])
    window = {"dilations": [dilation], "pads": [before, reach - before]}
    shape = (x.shape[0], filters, x.shape[1])
    y = g.add("Conv", g.transpose(x, (0, 2, 1)), weights, g.weights(filters), shape=shape, **window)
    return g.transpose(y, (0, 2, 1))


def other_values(g, x):
    if g.chance(0.5):
        wide = g.add("Cast", x, to=TensorProto.DOUBLE, **PRIVATE)
        product = g.add("Mul", wide, g.add("Tanh", wide, **PRIVATE), **PRIVATE)
        return g.add("Cast", product, to=TensorProto.FLOAT)
    parts = g.add("SequenceConstruct", x, basic.activation(g, x), **PRIVATE)
    if x.rank < 4 and g.chance(0.5):
        return g.add("ConcatFromSequence", parts, shape=(*x.shape, 2), axis=-1, new_axis=1)
    return g.add("SequenceAt", parts, g.constant(-1, np.int64), shape=x.shape)


def function(g, x):
    op = g.pick(
        "Elu", "Softplus", "Softsign", "Atan", "Erf", "LogSoftmax", "PRelu", "Pow", "CumSum"
    )
    if op in ("PRelu", "Pow"):
        return g.add(op, g.add("Tanh", x), g.pick(2.0, 3.0))
    if op not in ("LogSoftmax", "CumSum"):
        return g.add(op, x)
    if x.rank == 0:
        return None
    axis = int(g.random.integers(x.rank))
    return g.add(op, x, g.constant(axis, np.int64)) if op == "CumSum" else g.add(op, x, axis=axis)


def requantised(g, x, scale):
    dtype, zero_point = g.pick((np.uint8, 0), (np.uint8, 120), (np.int8, -3))
    parameters = g.constant(scale), g.constant(zero_point, dtype)
    return g.add(
        "DequantizeLinear", g.add("QuantizeLinear", x, *parameters, **PRIVATE), *parameters
    )


def quantised_layer(g, x):
    """The scales are powers of two, so even the float32 sums are exact."""
    is_image, filters = x.rank == 4, g.pick(*basic.SIZES)
    filters = x.shape[1 if is_image else -1] if g.chance(0.5) else filters
    attributes, spatial = basic.window(g, x, pads_within_kernel=False) if is_image else ({}, [])
    sizes = (
        (filters, x.shape[1], *attributes["kernel_shape"]) if is_image else (x.shape[-1], filters)
    )
    codes = g.constant(g.random.integers(-128, 128, sizes), np.int8)
    scales = g.constant(2.0 ** g.random.integers(-10, -8, g.pick((), filters)))
    weights = g.add("DequantizeLinear", codes, scales, axis=0 if is_image else 1, **PRIVATE)
    shape = (x.shape[0], filters, *spatial) if is_image else (*x.shape[:-1], filters)
    y = g.add("Conv" if is_image else "MatMul", x, weights, shape=shape, **attributes)
    y = requantised(g, g.add("Relu", y) if g.chance(0.5) else y, 1 / 32)
    return requantised(g, g.add("Add", x, y), 1 / 16) if y.shape == x.shape else y


def rounded_start(g, x):
    form = g.pick("quantised", "quantised", "half", "integer")
    if form == "quantised":
        x = requantised(g, x, 1 / 32)
        for _ in range(g.pick(1, 2, 3)):
            x = quantised_layer(g, x)
        return x
    if form == "half":
        narrow = g.add("Cast", x, to=TensorProto.FLOAT16, **PRIVATE)
        return g.add("Cast", g.add("Identity", narrow, **PRIVATE), to=TensorProto.FLOAT)
    whole = g.add("Cast", g.add("Mul", x, 4.0), to=TensorProto.INT32, **PRIVATE)
    rest = g.add("Mod", whole, g.constant(3, np.int32), **PRIVATE)
    return g.add("Cast", rest, to=TensorProto.FLOAT)


BLOCKS = [branch, loop, scan, selection, recurrent, upsampling, signal_convolution, other_values]
BLOCKS += [selection, recurrent, function, function]


def random_graph(seed):
    g = RandomGraph([seed, 1])
    width = g.pick(*basic.SIZES)
    x = g.input(*g.pick(("batch", width, "rows", "columns"), ("batch", "rows", width)))
    g.tensors.append(x)
    x = rounded_start(g, x) if g.chance(0.4) else x
    for _ in range(g.random.integers(2, 7)):
        source = g.pick(*g.tensors) if g.chance(0.1) else x
        x = g.pick(*g.pick(BLOCKS, BLOCKS, basic.LAYERS))(g, source) or x
    outputs = [x, *(g.pick(*g.tensors) for _ in range(g.pick(0, 0, 2)))]
    model = make_model(g.nodes, g.inputs, list(dict.fromkeys(y.name for y in outputs)), g.constants)
    return model, [g.feed(sizes) for sizes in basic.SHAPE_SERIES]
