"""Products, convolutions and their like, large enough to be shared among threads."""

import numpy as np

from graphs import floats, node


def conv(x, w, **attributes):
    nodes = [node("Conv", "x w b", "c", **attributes), node("Relu", "c", "y")]
    return nodes, {"x": floats(*x)}, {"w": floats(*w), "b": floats(w[0])}


def single(op_type, *shapes, **attributes):
    inputs = {f"x{i}": floats(*shape, seed=i) for i, shape in enumerate(shapes)}
    return [node(op_type, list(inputs), "y", **attributes)], inputs, {}


def linear(rows, depth, columns):
    return [node("MatMul", "x w", "y")], {"x": floats(rows, depth)}, {"w": floats(depth, columns)}


def rectified(case):
    """The same case with zeros for most of its input, as a ReLU leaves them."""
    nodes, inputs, constants = case
    return nodes, {"x": np.maximum(inputs["x"] - 1, 0)}, constants


def four_bits(rows, depth, columns):
    codes = np.random.default_rng(0).integers(256, size=(columns, depth // 32, 16), dtype=np.uint8)
    scales = (np.abs(floats(columns, depth // 32)) + 1) / 64
    sizes = {"K": depth, "N": columns, "bits": 4, "block_size": 32}
    nodes = [node("MatMulNBits", "x codes scales", "y", domain="com.microsoft", **sizes)]
    return nodes, {"x": floats(rows, depth)}, {"codes": codes, "scales": scales}


def attention(heads, queries, keys, depth):
    nodes = [node("MatMul", "q k", "s"), node("Softmax", "s", "p"), node("MatMul", "p v", "o")]
    nodes.append(node("Transpose", "o", "y", perm=[0, 2, 1, 3]))
    shapes = {"q": (queries, depth), "k": (depth, keys), "v": (keys, depth + 1)}
    return nodes, {name: floats(1, heads, *shape) for name, shape in shapes.items()}, {}


def chain(size, taps, stride):
    """An inverted residual block, with tensors too large for any cache, and then a pooling."""
    same = {"pads": [taps // 2] * 4}
    nodes = [
        node("Mul", "x gate", "gated"),
        node("Conv", "gated expand", "product"),
        node("Relu", "product", "positive"),
        node("Div", "positive divisors", "ratio"),
        node("Sigmoid", "ratio", "wide"),
        node("Conv", "wide each", "mixed", group=52, strides=[stride] * 2, **same),
        node("Tanh", "mixed", "bent"),
        node("Conv", "bent project", "narrow", strides=[1, 2], pads=[0, 1, 2, 1]),
        node("MaxPool", "narrow", "y", kernel_shape=[3, 2], strides=[2, 1], pads=[1, 0, 1, 0]),
    ]
    shapes = {"expand": (52, 9, 1, 1), "each": (52, 1, taps, taps), "project": (44, 52, 2, 2)}
    weights = {name: floats(*shape) / 4 for name, shape in shapes.items()}
    weights["divisors"] = np.abs(floats(52, 1, 1)) + 0.5
    nodes.insert(0, node("Conv", "image stem", "x", pads=[1] * 4))
    nodes.insert(1, node("GlobalAveragePool", "x", "gate"))
    return nodes, {"image": floats(*size) + 1}, weights | {"stem": floats(9, 3, 3, 3) / 4}


def neck(size, channels):
    """Enlarges an image and joins it to others, as detectors do."""
    nodes = [
        node("Conv", "image stem", "fine", strides=[2, 2], pads=[1] * 4),
        node("MaxPool", "fine", "coarse", kernel_shape=[2, 3], strides=[2, 3]),
        node("Relu", "fine", "other"),
        node("Resize", ["coarse", "", "scales"], "enlarged", mode="nearest"),
        node("Concat", "enlarged fine other", "joined", axis=1),
        node("Conv", "joined mix", "y"),
    ]
    weights = {"stem": floats(channels, 3, 3, 3), "mix": floats(136, 3 * channels, 1, 1)}
    return nodes, {"image": floats(*size)}, weights | {"scales": np.float32([1, 1, 2, 3])}


SAME = {"pads": [1] * 4}
CASES = {
    "one row": linear(1, 700, 1001),
    "two deep rows": linear(2, 1300, 203),
    **{f"{rows} rows by pairs": linear(rows, 776, 203) for rows in (24, 49, 50, 51, 333)},
    **{f"{rows} rows of four bits": four_bits(rows, 416, 203) for rows in (17, 50, 333)},
    **{f"{rows} rows with zeros": rectified(linear(rows, 777, 203)) for rows in (13, 333)},
    "balanced weights with zeros": rectified(linear(99, 776, 400)),
    "pixels with zeros": rectified(conv([2, 70, 21, 19], [200, 70, 1, 1])),
    "zeros in place of winograd": rectified(conv([1, 200, 7, 7], [210, 200, 3, 3], **SAME)),
    "patches by pairs": conv([2, 24, 21, 19], [136, 24, 2, 3], strides=[1, 2]),
    "winograd with a stride": conv([2, 67, 39, 32], [130, 67, 3, 3], strides=[2, 2], **SAME),
    "winograd with a dilation": conv([2, 35, 23, 30], [70, 35, 3, 3], dilations=[2, 3], **SAME),
    **{
        f"winograd in groups of {width}": conv(
            [2, 12 * width, 17, 22],
            [12 * filters, width, 3, 3],
            group=12,
            strides=[step] * 2,
            **SAME,
        )
        for width, filters, step in [(1, 2, 1), (4, 4, 1), (3, 5, 1), (24, 24, 2), (20, 72, 1)]
    },
    "mostly padding": conv([2, 40, 20, 17], [150, 40, 3, 3], dilations=[12, 18], pads=[12, 18] * 2),
    "tiny images": conv([30, 64, 2, 1], [70, 64, 3, 3], **SAME),
    "small neck": neck([2, 3, 12, 18], 9),
    "chained neck": neck([2, 3, 160, 180], 32),
    "few rows": linear(17, 1100, 333),
    "many rows": linear(1001, 37, 45),
    "batched product": single("MatMul", (2, 1, 50, 70), (3, 70, 90)),
    "deep product": single("MatMul", (20, 3000), (3000, 150)),
    "winograd 4x4": conv((2, 33, 30, 27), (70, 33, 3, 3), **SAME),
    "winograd 2x2": conv((1, 130, 7, 7), (150, 130, 3, 3), **SAME),
    "winograd unpadded": conv((1, 40, 19, 18), (24, 40, 3, 3)),
    "stem": conv((2, 3, 61, 59), (20, 3, 7, 7), strides=[2, 2], pads=[3] * 4),
    "strided": conv((1, 60, 11, 11), (130, 60, 3, 3), strides=[2, 2], **SAME),
    "dilated": conv((1, 12, 30, 30), (20, 12, 3, 3), dilations=[2, 3], pads=[2, 0, 1, 3]),
    "pointwise": conv((2, 50, 20, 21), (35, 50, 1, 1)),
    "strided pointwise": conv((1, 50, 20, 21), (135, 50, 1, 1), strides=[2, 2]),
    "grouped": conv((1, 36, 20, 21), (30, 12, 3, 3), group=3, **SAME),
    "depthwise": conv((2, 43, 30, 31), (43, 1, 5, 5), group=43, strides=[2, 2], pads=[2] * 4),
    "one-dimensional": conv((2, 20, 500), (30, 20, 5), pads=[2, 2]),
    "chain": chain((2, 3, 121, 133), 3, 1),
    "strided chain": chain((3, 3, 150, 131), 5, 2),
    "max pool": single("MaxPool", (2, 19, 40, 41), kernel_shape=[3, 3], strides=[2, 2], **SAME),
    "average pool": single("AveragePool", (2, 19, 40, 41), kernel_shape=[3, 3], **SAME),
    "pool in stretches": single(
        "AveragePool", (1, 33, 9000), kernel_shape=[201], pads=[150, 99], count_include_pad=1
    ),
    "depthwise in stretches": conv(
        (1, 35, 9001), (35, 1, 251), group=35, strides=[2], pads=[9, 125]
    ),
    "global pool": single("GlobalAveragePool", (2, 19, 70, 71)),
    "attention": attention(3, 70, 90, 20),
    "long attention": attention(1, 1100, 600, 8),
    "softmax": single("Softmax", (100, 333)),
    "layer norm": single("LayerNormalization", (100, 333), (333,), (333,)),
    "activation": single("Tanh", (33333,)),
    "broadcast": single("Div", (30, 1, 45), (40, 1)),
    "transpose": single("Transpose", (3, 70, 5, 130), perm=[2, 3, 0, 1]),
}
