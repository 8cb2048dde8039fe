"""Makes random valid nodes, in the forms of every opset."""

import numpy as np
from onnx import helper

from single_node import Fixed, ints, single_node

MAKERS = []


def maker(function):
    MAKERS.append(function)
    return function


class Dice:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def int(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def ints(self, count, low, high):
        return [self.int(low, high) for _ in range(count)]

    def pick(self, *choices):
        return choices[self.int(0, len(choices) - 1)]

    def opset(self, least=7, most=22):
        return self.int(least, most)

    def shape(self, least_rank=0, most_rank=4, smallest=1):
        return self.ints(self.int(least_rank, most_rank), smallest, 5)

    def narrowed(self, shape):
        """A shape that broadcasts to `shape`."""
        return [self.pick(size, size, 1) for size in shape[self.int(0, len(shape)) :]]

    def axes(self, rank, least=1, negative=False):
        axes = self.rng.permutation(rank)[: self.int(least, rank)]
        return [int(axis) - (self.pick(0, rank) if negative else 0) for axis in axes]

    def data(self, shape, dtype=np.float32):
        if np.dtype(dtype).kind == "f":
            return self.rng.standard_normal(shape).astype(dtype)
        return self.rng.integers(-9, 10, shape).astype(dtype)

    def window(self, pooling):
        """An input's spatial sizes, and attributes that fit them."""
        rank = self.int(1, 3)
        kernel = self.ints(rank, 1, 4)
        attributes = {"kernel_shape": kernel, "strides": self.ints(rank, 1, 3)}
        if self.int(0, 2) == 0:
            attributes["auto_pad"] = self.pick("VALID", "SAME_UPPER", "SAME_LOWER")
            if pooling:
                # With a stride beyond the kernel, ONNX Runtime's SAME padding is negative.
                attributes["strides"] = [self.int(1, size) for size in kernel]
        else:
            attributes["pads"] = [self.int(0, size - 1) for size in kernel * 2]
            attributes["dilations"] = self.ints(rank, 1, 2)
        return self.ints(rank, 7, 11), attributes


def with_axes(op_type, x, axes, opset, since, **attributes):
    if opset >= since:
        return single_node(op_type, x, ints(axes), opset=opset, **attributes)
    return single_node(op_type, x, opset=opset, axes=axes, **attributes)


@maker
def broadcasting(d):
    shape = d.shape(smallest=0)
    dtype = d.pick(np.float32, np.float64, np.int32, np.int64)
    op = d.pick("Add", "Sub", "Mul", "Div", "Mod", "Min", "Max", "Equal", "Less", "GreaterOrEqual")
    a, b = (d.data(d.narrowed(shape), dtype) for _ in range(2))
    fmod = {"fmod": 1 if a.dtype.kind == "f" else d.int(0, 1)} if op == "Mod" else {}
    return single_node(op, a, np.where(b == 0, dtype(3), b), opset=d.opset(13), **fmod)


@maker
def several_operands(d):
    shape = d.shape()
    operands = [d.data(d.narrowed(shape)) for _ in range(d.int(3, 5))]
    if d.int(0, 1):
        return single_node("Where", operands[0] > 0, *operands[1:3], opset=d.opset(9))
    return single_node(d.pick("Sum", "Min", "Max"), *operands, opset=d.opset(8))


@maker
def cast(d):
    types = [np.float32, np.float64, np.int64, np.int32, np.int16, np.int8, np.uint8, np.bool_]
    to = helper.np_dtype_to_tensor_dtype(np.dtype(d.pick(*types)))
    x = np.abs(d.data(d.shape()) * 9).astype(d.pick(*types))
    return single_node("Cast", x, opset=d.opset(), to=to)


@maker
def clip(d):
    x, opset = d.data(d.shape()), d.opset(7, 14)
    bounds = d.pick({"min": -0.5}, {"max": 0.25}, {"min": -0.5, "max": 0.25})
    if opset < 11:
        return single_node("Clip", x, opset=opset, **bounds)
    wrap = d.pick(Fixed, np.asarray)
    operands = [wrap(bounds[k], np.float32) if k in bounds else None for k in ("min", "max")]
    return single_node("Clip", x, *operands, opset=opset)


@maker
def softmax(d):
    x = d.data(d.shape(2)) * 5
    axis = d.pick({}, {"axis": d.int(-x.ndim, x.ndim - 1)})
    return single_node(d.pick("Softmax", "LogSoftmax"), x, opset=d.opset(7, 15), **axis)


@maker
def reduction(d):
    kind = d.pick("Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSumExp")
    x, opset = d.data(d.shape(1)), d.opset()
    axes = d.axes(x.ndim, negative=opset >= 11)
    since = 13 if kind == "Sum" else 18
    return with_axes("Reduce" + kind, x, axes, opset, since, keepdims=d.int(0, 1))


@maker
def along_an_axis(d):
    x = d.data(d.shape(1), d.pick(np.float32, np.int32))
    axis, first, second = d.int(-x.ndim, x.ndim - 1), d.int(0, 1), d.int(0, 1)
    if d.int(0, 1):
        return single_node("CumSum", x, ints(axis), exclusive=first, reverse=second)
    op = d.pick("ArgMax", "ArgMin")
    return single_node(op, x, axis=axis, keepdims=first, select_last_index=second)


@maker
def squeezing(d):
    x, opset = d.data(d.shape()), d.opset(7, 15)
    axes = [int(axis) for axis in d.rng.permutation(x.ndim + 2)[:2]]
    if d.int(0, 1):
        return with_axes("Unsqueeze", x, axes, opset, 13)
    return with_axes("Squeeze", np.expand_dims(x, axes), axes, opset, 13)


@maker
def slicing(d):
    x, opset = d.data(d.shape(1, smallest=0), d.pick(np.float32, np.int64)), d.opset(7, 18)
    axes = d.axes(x.ndim, negative=opset >= 11)
    starts = d.ints(len(axes), -6, 6)
    ends = [d.pick(d.int(-6, 6), 2**63 - 1, -(2**63), 2**31 - 1) for _ in axes]
    if opset < 10:
        return single_node("Slice", x, opset=opset, starts=starts, ends=ends, axes=axes)
    steps = [d.pick(1, 1, 2, 3, -1, -2) for _ in axes]
    return single_node("Slice", x, *map(ints, (starts, ends, axes, steps)), opset=opset)


@maker
def splitting_and_joining(d):
    shape, opset = d.shape(1), d.opset()
    axis, sizes = d.int(0, len(shape) - 1), d.ints(d.int(1, 4), 0, 3)
    parts = [d.data([*shape[:axis], size, *shape[axis + 1 :]]) for size in sizes]
    if d.int(0, 1):
        return single_node("Concat", *parts, opset=opset, axis=axis)
    x, common = np.concatenate(parts, axis), {"opset": opset, "outputs": len(sizes), "axis": axis}
    if opset < 13:
        return single_node("Split", x, split=sizes, **common)
    return single_node("Split", x, ints(sizes), **common)


@maker
def rearranging(d):
    shape = d.shape(1, 5)
    x = d.data(shape, d.pick(np.float32, np.float64, np.uint8, np.bool_))
    return d.pick(
        single_node("Transpose", x, perm=d.axes(x.ndim, least=x.ndim)),
        single_node("Tile", x, ints(d.ints(x.ndim, 0, 3))),
        single_node("Flatten", x, axis=d.int(-x.ndim, x.ndim)),
        single_node("Expand", d.data(d.narrowed(shape)), ints(d.narrowed(shape))),
        single_node("Trilu", d.data(d.shape(2)), np.int64(d.int(-6, 6)), upper=d.int(0, 1)),
    )


@maker
def gathering(d):
    x = d.data(d.shape(2), d.pick(np.float32, np.int8))
    axis = d.int(-x.ndim, x.ndim - 1)

    def indices(shape, size):
        return d.rng.integers(-size, size, shape)

    batch = d.int(0, x.ndim - 1)
    indexed = x.shape[batch : d.int(batch + 1, x.ndim)]
    tuples = np.stack([indices([*x.shape[:batch], 2, 3], size) for size in indexed], -1)
    inside = [d.int(1, size) for size in x.shape]
    return d.pick(
        single_node("Gather", x, indices(d.shape(0, 2), x.shape[axis]), axis=axis),
        single_node("GatherElements", x, indices(inside, x.shape[axis]), axis=axis),
        single_node("GatherND", x, tuples, batch_dims=batch),
    )


@maker
def padding(d):
    x, opset = d.data(d.ints(d.int(1, 4), 5, 7)), d.opset()
    mode = d.pick("constant", "reflect", "edge", *["wrap"] * (opset >= 19))
    pads = d.ints(2 * x.ndim, -1, 2)
    if opset < 11:
        return single_node("Pad", x, opset=opset, mode=mode, pads=pads, value=1.5)
    return single_node("Pad", x, ints(pads), np.float32(1.5), opset=opset, mode=mode)


@maker
def matmul(d):
    batch, (m, k, n) = d.shape(0, 2), [d.pick(d.int(1, 9), d.int(30, 140)) for _ in range(3)]
    dtype = d.pick(np.float32, np.float32, np.float64, np.int64)
    a = d.data(d.pick([k], *[[*d.narrowed(batch), m, k]] * 3), dtype)
    b = d.data(d.pick([k], *[[*d.narrowed(batch), k, n]] * 3), dtype)
    return single_node("MatMul", a, d.pick(b, Fixed(b)))


@maker
def gemm(d):
    m, k, n = (d.pick(d.int(1, 9), d.int(30, 140)) for _ in range(3))
    flips, wrap = {"transA": d.int(0, 1), "transB": d.int(0, 1)}, d.pick(Fixed, np.asarray)
    a = d.data([k, m] if flips["transA"] else [m, k])
    b = wrap(d.data([n, k] if flips["transB"] else [k, n]))
    c = d.pick(None, wrap(d.data(d.narrowed([m, n]))))
    return single_node("Gemm", a, b, c, alpha=d.pick(1.0, 0.5), beta=d.pick(1.0, -2.0), **flips)


@maker
def conv(d):
    sizes, attributes = d.window(pooling=False)
    group, channels, filters = d.int(1, 3), d.pick(1, 3, 9), d.pick(1, 4, 130)
    wrap = d.pick(Fixed, Fixed, np.asarray)
    x = d.data([d.int(1, 2), group * channels, *sizes])
    weights = wrap(d.data([group * filters, channels, *attributes["kernel_shape"]]))
    bias = d.pick(None, wrap(d.data([group * filters])))
    return single_node("Conv", x, weights, bias, opset=d.opset(), group=group, **attributes)


@maker
def pooling(d):
    sizes, attributes = d.window(pooling=True)
    x = d.data([d.int(1, 2), d.int(1, 9), *sizes])
    attributes |= {"ceil_mode": d.int(0, 1), "opset": d.opset(19)}
    return d.pick(
        single_node("AveragePool", x, count_include_pad=d.int(0, 1), **attributes),
        single_node("MaxPool", x, **attributes),
        single_node("MaxPool", x, outputs=2, storage_order=d.int(0, 1), **attributes),
        single_node(d.pick("GlobalAveragePool", "GlobalMaxPool"), x),
    )


@maker
def normalization(d):
    x, wrap = d.data(d.shape(2, smallest=2)), d.pick(Fixed, np.asarray)
    if d.int(0, 1):
        parameters = [wrap(np.abs(d.data([x.shape[1]]))) for _ in range(4)]
        return single_node("BatchNormalization", x, *parameters, opset=d.opset(), epsilon=0.01)
    axis = d.int(-x.ndim, x.ndim - 1)
    parameters = [wrap(d.data(x.shape[axis:])) for _ in range(d.int(1, 2))]
    return single_node("LayerNormalization", x, *parameters, axis=axis, outputs=d.pick(1, 3))


@maker
def resize(d):
    x, opset = d.data([1, 2, *d.ints(2, 4, 9)]), d.pick(7, 9, 10, 11, 13, 18, 19)
    choices = [1, 1.5, 2, 4] + [0.5, 0.75] * (opset >= 10)
    scales = Fixed([1, 1, d.pick(*choices[1:]), d.pick(*choices)], np.float32)
    attributes = {"opset": opset, "mode": d.pick("nearest", "linear", *["cubic"] * (opset >= 11))}
    if opset < 9:
        return single_node("Upsample", x, scales=scales.array.tolist(), **attributes)
    if opset < 11:
        return single_node("Upsample" if opset == 9 else "Resize", x, scales, **attributes)
    attributes["coordinate_transformation_mode"] = d.pick(
        "half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"
    )
    attributes["nearest_mode"] = d.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    absent = Fixed([], np.float32) if opset == 11 else None
    # Ratios that float32 holds exactly: ONNX Runtime rounds others off their ties.
    sizes = ints([1, 2, x.shape[2] * d.pick(2, 4), x.shape[3] * d.pick(1, 2)])
    return single_node("Resize", x, absent, *d.pick([scales], [absent, sizes]), **attributes)
