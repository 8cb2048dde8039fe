"""Recurrent layers, unusual convolutions, resampling and reductions, large enough for threads."""

import numpy as np

from graphs import floats, make_model, node
from single_node import Fixed, ints, single_node


def weight(*shape):
    return Fixed(floats(*shape) / 8)


def layer(op, gates, batch, recurrent, **attributes):
    x, lengths = floats(9, batch, 20), np.int32(np.arange(batch) * 7 % 10)[::-1].copy()
    operands = x, weight(2, gates * 50, 20), recurrent, weight(2, gates * 100), lengths
    attributes |= {"hidden_size": 50, "direction": "bidirectional"}
    return single_node(op, *operands, outputs=2, **attributes)


def transposed(x, w, **attributes):
    bias = weight(w[1] * attributes.get("group", 1))
    return single_node("ConvTranspose", floats(*x), weight(*w), bias, **attributes)


def reduction(op, shape, *axes):
    return single_node(op, floats(*shape), ints(axes))


def between_convolutions(op, *operands, shape=(2, 8, 30, 31), **attributes):
    names = ["" if operand is None else f"k{i}" for i, operand in enumerate(operands)]
    constants = {name: x for name, x in zip(names, operands, strict=True) if name}
    nodes = [node("Conv", "x w", "a"), node(op, ["a", *names], "b", **attributes)]
    nodes += [node("Relu", "b", "c"), node("Conv", "c w", "y")]
    inputs = {"x": floats(*shape)}
    return make_model(nodes, inputs, "y", constants | {"w": floats(8, 8, 1, 1)}, opset=19), inputs


IMAGE = floats(2, 12, 40, 41)
TUNED = {
    "lstm": layer("LSTM", 4, 15, weight(2, 200, 50)),
    "gru": layer("GRU", 3, 7, weight(2, 150, 50), linear_before_reset=1),
    "recurrent weights as data": layer("GRU", 3, 2, floats(2, 150, 50) / 8),
    "one wide sequence": single_node(
        "RNN", floats(3, 1, 4), weight(1, 270, 4), weight(1, 270, 270), hidden_size=270
    ),
    "3-d convolution": single_node(
        "Conv", floats(2, 6, 5, 9, 21), weight(10, 3, 3, 3, 3), weight(10), group=2, pads=[1] * 6
    ),
    "weights as data": single_node("Conv", IMAGE, floats(7, 12, 3, 2), strides=[1, 2]),
    "instance norm": single_node("InstanceNormalization", IMAGE, weight(12), floats(12)),
    "group norm": single_node("GroupNormalization", IMAGE, floats(12), weight(12), num_groups=3),
    "sum of rows": reduction("ReduceSum", (50, 9, 111), 1, 2),
    "mean of columns": reduction("ReduceMean", (3, 600, 530), 1),
    "mean of one image's channels": reduction("ReduceMean", (1, 9, 30, 31), 0, 2, 3),
    "wide product": single_node("MatMul", floats(2, 50, 70), floats(70, 1001)),
    "least of rows": reduction("ReduceMin", (300, 111), 1),
    "largest of columns": reduction("ReduceMax", (3, 50, 530), 1),
    "exp": single_node("Exp", IMAGE),
    "sin": single_node("Sin", IMAGE * 20000),
    "einsum": single_node("Einsum", IMAGE, weight(50, 41), equation="abcd,ed->abce"),
}
CHANNELS_LAST = {
    "nearest": between_convolutions("Resize", None, np.float32([1, 1, 2, 3])),
    "linear": between_convolutions("Resize", None, None, [70, 20], mode="linear", axes=[-1, 2]),
    "pad": between_convolutions("Pad", [0, 0, 1, 2, 0, 0, 3, 0], mode="reflect"),
    "slice": between_convolutions("Slice", [1, 0, 2], [2, 8, -3]),
    "transposed": between_convolutions(
        "ConvTranspose", floats(8, 4, 3, 3), group=2, strides=[2, 2], pads=[1, 1, 0, 0]
    ),
}
SHARED = {
    "upsampling": transposed((2, 20, 30, 31), (20, 12, 2, 2), strides=[2, 2]),
    "arg max": single_node("ArgMax", floats(30, 2001).round(), axis=1, select_last_index=1),
    "vocoder": transposed((1, 40, 300), (40, 20, 16), strides=[8], pads=[4, 4]),
    "depthwise transposed": transposed((1, 40, 300), (40, 1, 3), strides=[2], group=40),
    "scattered axes": reduction("ReduceL2", (70, 30, 5, 9), 1, 3),
    "top k": single_node("TopK", floats(30, 2000), ints([9]), outputs=2),
    "gather": single_node("Gather", floats(300, 200), np.arange(-99, 200, 2), axis=1),
    "gather elements": single_node("GatherElements", IMAGE, np.argsort(IMAGE, 2), axis=2),
    "doubled rows": single_node("Resize", IMAGE, None, Fixed([1, 1, 2, 2], np.float32)),
    "repeated rows": single_node("Resize", IMAGE, None, None, ints([2, 12, 130, 97])),
}
CASES = TUNED | CHANNELS_LAST | SHARED
