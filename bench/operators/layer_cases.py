"""The operators that networks' layers are made of, in floats and in bytes."""

from collections.abc import Iterator

import numpy as np

from bench.operators.nodes import (
    MICROSOFT,
    Case,
    Fixed,
    Size,
    case,
    fixed,
    floats,
    image,
    integers,
    ints,
    tokens,
    weights,
)

_HEADS = 4


def windows(size: Size) -> Iterator[Case]:
    x, c, side = image(size), size.channels, size.side
    signal = x.reshape(1, c, -1)
    same, halving = {"pads": [1] * 4}, {"kernel_shape": [2, 2], "strides": [2, 2]}
    yield case("Conv", x, weights(c, c, 3, 3), variant="3x3", pads=[1] * 4)
    yield case("Conv", x, weights(c, c, 1, 1), variant="1x1")
    yield case("Conv", x, weights(c, 1, 3, 3), variant="depthwise", group=c, pads=same["pads"])
    yield case("Conv", signal, weights(c, c, 7), variant="1-D", pads=[9, 9], dilations=[3])
    yield case("Conv", x.reshape(1, c, 4, 4, -1), weights(c // 2, c, 3, 3, 3), variant="3-D")
    yield case("ConvTranspose", x, weights(c, c // 2, 2, 2), variant="2x2", strides=[2, 2])
    doubling = {"strides": [2, 2], "pads": [1] * 4}
    yield case("ConvTranspose", x, weights(c, c // 2, 3, 3), variant="3x3", **doubling)
    yield case("ConvTranspose", x, weights(c, c // 2, 4, 4), variant="4x4", **doubling)
    yield case("ConvTranspose", x, weights(c, 1, 4, 4), variant="depthwise", group=c, **doubling)
    yield case("ConvTranspose", x, weights(c, 3, 4, 4), variant="to RGB", **doubling)
    yield case("ConvTranspose", signal, weights(c, c // 2, 8), variant="1-D", strides=[4])
    yield case("DeformConv", x, weights(c, c, 3, 3), floats(1, 18, side, side), **same)
    yield case("Col2Im", signal, ints(side + 1, side + 1), ints(2, 2))
    for op in ("MaxPool", "AveragePool", "LpPool"):
        yield case(op, x, variant="2x2", **halving)
        yield case(op, x, variant="3x3", kernel_shape=[3, 3], **same)
        yield case(f"Global{op}", x, opset=21)
    yield case("MaxPool", x, variant="indices", outputs=2, **halving)
    yield case("MaxUnpool", x, 4 * np.arange(x.size).reshape(x.shape), **halving)


def sampling(size: Size) -> Iterator[Case]:
    x, side = image(size), size.side
    for mode in ("nearest", "linear", "cubic"):
        yield case("Resize", x, None, fixed([1, 1, 2, 2]), variant=mode, mode=mode)
    yield case("Resize", x, None, fixed([1, 1, 0.5, 0.5]), variant="halving", mode="linear")
    yield case("Upsample", x, fixed([1, 1, 2, 2]), opset=9)
    yield case("GridSample", x, np.tanh(floats(1, side, side, 2)))
    yield case("AffineGrid", floats(4, 2, 3), ints(4, 1, side, side))
    corners = np.sort(np.abs(np.tanh(floats(side, 2, 2))) * side, 1).reshape(-1, 4)
    bins = {"output_height": 7, "output_width": 7, "sampling_ratio": 2}
    yield case("RoiAlign", x, corners, np.zeros(side, np.int64), opset=21, **bins)
    yield case("MaxRoiPool", x, np.pad(corners, [(0, 0), (1, 0)]), opset=21, pooled_shape=[7, 7])
    yield case("DFT", floats(size.tokens, size.tokens, 2))
    signal = floats(1, size.tokens * size.side, 1)
    yield case("STFT", signal, fixed(side, np.int64), weights(size.tokens))


def normalisations(size: Size) -> Iterator[Case]:
    x, c, row = image(size), weights(size.channels), weights(size.width)
    yield case("BatchNormalization", x, c, c, c, Fixed(np.abs(c.array)))
    yield case("InstanceNormalization", x, c, c)
    yield case("GroupNormalization", x, c, c, num_groups=4)
    yield case("MeanVarianceNormalization", x)
    yield case("LRN", x, size=5)
    yield case("LayerNormalization", tokens(size), row, row)
    yield case("RMSNormalization", tokens(size), row)


def products(size: Size) -> Iterator[Case]:
    x, width = tokens(size), size.width
    heads = x.reshape(1, _HEADS, size.tokens, -1)
    yield case("MatMul", x, weights(width, width), variant="weights")
    yield case("MatMul", heads, heads.swapaxes(2, 3).copy(), variant="data")
    yield case("Gemm", x[0], weights(width, width), weights(width), transB=1)
    yield case("Einsum", heads, heads, equation="bhqd,bhkd->bhqk")
    yield case("Det", floats(size.channels, 8, 8))
    yield case("Attention", heads, heads, heads, is_causal=1)
    table = weights(size.tokens, width // _HEADS // 2)
    positions = np.arange(size.tokens)[None]
    yield case("RotaryEmbedding", heads, table, table, positions)
    yield case("RotaryEmbedding", heads, table, table, positions, variant="pairs", interleaved=1)
    hidden = 4 * size.channels
    steps = floats(size.side, 1, hidden)
    for op, gates in (("RNN", 1), ("GRU", 3), ("LSTM", 4)):
        square = weights(1, gates * hidden, hidden)
        yield case(op, steps, square, square, weights(1, 2 * gates * hidden), hidden_size=hidden)


def quantised(size: Size) -> Iterator[Case]:
    x, c, width = image(size), size.channels, size.width
    scale, zero = fixed(0.0625), fixed(100, np.uint8)
    signed = fixed(0.001), fixed(0, np.int8)
    pixels = integers(0, 256, *x.shape, dtype=np.uint8)
    rows = integers(0, 256, size.tokens, width, dtype=np.uint8)
    # Weights of seven bits, on which ONNX Runtime's sums cannot saturate.
    filters = Fixed(integers(-63, 64, c, c, 3, 3, dtype=np.int8))
    square = Fixed(integers(-63, 64, width, width, dtype=np.int8))
    per_channel = fixed(np.full(c, 0.0625)), fixed(np.full(c, 100), np.uint8)
    for variant, parameters in (("", (scale, zero)), ("per channel", per_channel)):
        yield case("QuantizeLinear", x, *parameters, variant=variant)
        yield case("DequantizeLinear", pixels, *parameters, variant=variant)
    yield case("DynamicQuantizeLinear", x, outputs=3)
    yield case("MatMulInteger", rows, square, zero)
    yield case("ConvInteger", pixels, filters, zero)
    yield case("QLinearMatMul", rows, scale, zero, square, *signed, scale, zero, opset=10)
    yield case("QLinearConv", pixels, scale, zero, filters, *signed, scale, zero)


def microsoft(size: Size) -> Iterator[Case]:
    x, width = tokens(size), size.width
    row, square = weights(width), Fixed(integers(-63, 64, width, width, dtype=np.int8))
    codes = Fixed(integers(0, 256, width, width // 32, 16, dtype=np.uint8))
    pixels = integers(0, 256, *image(size).shape, dtype=np.uint8)
    scale = fixed(0.0625), fixed(100, np.uint8)
    blocks = {"K": width, "N": width, "bits": 4, "block_size": 32}
    for own in [
        *(case(op, x) for op in ("Gelu", "QuickGelu")),
        *(case(op, x, row) for op in ("BiasGelu", "FastGelu")),
        case("SkipLayerNormalization", x, x, row, row),
        case("SkipSimplifiedLayerNormalization", x, x, row),
        case("FusedMatMul", x, weights(width, width), alpha=0.5),
        case("Attention", x, weights(width, 3 * width), weights(3 * width), num_heads=_HEADS),
        case("MultiHeadAttention", x, x, x, num_heads=_HEADS),
        case("MatMulNBits", x, codes, weights(width * width // 32), **blocks),
        case("DynamicQuantizeMatMul", x, square, fixed(0.01)),
        *(case(op, pixels, *scale, pixels, *scale, *scale) for op in ("QLinearAdd", "QLinearMul")),
        case("QLinearSigmoid", pixels, *scale, *scale),
        case("QLinearGlobalAveragePool", pixels, *scale, *scale),
    ]:
        yield own._replace(domain=MICROSOFT)
