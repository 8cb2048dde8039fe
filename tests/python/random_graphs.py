"""A seeded generator of valid graphs, rich in the forms that rewrites look for and near misses.

An axis is a size or a symbol. The inputs' symbols take a new size in each run, and an axis that an
operator derives from one gets a symbol of its own.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from graphs import make_model, node

SIZES = [1, 2, 3, 5, 8, 13, 16, 24, 33]


class Tensor(NamedTuple):
    name: str
    shape: tuple

    @property
    def rank(self):
        return len(self.shape)


def is_fixed(*axes):
    return all(isinstance(axis, int) for axis in axes)


class RandomGraph:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.nodes, self.inputs, self.constants, self.tensors = [], {}, {}, []
        self.symbols = 0
        self.numbers = itertools.count()

    def pick(self, *options):
        return options[self.random.integers(len(options))]

    def chance(self, probability):
        return self.random.random() < probability

    def symbol(self):
        self.symbols += 1
        return f"derived{self.symbols}"

    def input(self, *shape):
        name = f"input{len(self.inputs)}"
        self.inputs[name] = (np.float32, shape)
        return Tensor(name, shape)

    def constant(self, value, dtype=np.float32):
        name = f"constant{len(self.constants)}"
        self.constants[name] = np.asarray(value, dtype)
        return Tensor(name, self.constants[name].shape)

    def integers(self, *values):
        return self.constant(values, np.int64)

    def weights(self, *shape, depth=1):
        return self.constant(self.random.standard_normal(shape) / math.sqrt(depth))

    def add_many(self, op_type, operands, shapes, *, reusable=True, **attributes):
        names = [f"{op_type}{next(self.numbers)}" for _ in shapes]
        self.nodes.append(
            node(op_type, [x.name if x else "" for x in operands], names, **attributes)
        )
        results = [Tensor(name, tuple(shape)) for name, shape in zip(names, shapes, strict=True)]
        self.tensors += results if reusable else []
        return results

    def add(self, op_type, *operands, shape=None, **attributes):
        """Adds a node whose result has `shape`, or else that of its broadcast operands."""
        operands = [self.constant(x) if isinstance(x, float) else x for x in operands]
        if shape is None:
            rank = max(x.rank for x in operands if x)
            padded = [(1,) * (rank - x.rank) + x.shape for x in operands if x]
            shape = [next((a for a in axes if a != 1), 1) for axes in zip(*padded, strict=True)]
        if op_type in ("Add", "Mul") and self.chance(0.5):
            operands.reverse()
        return self.add_many(op_type, operands, [shape], **attributes)[0]

    def sizes_of(self, x, *axes):
        """A tensor of sizes, as exporters build one: numbers, and (index,) for an axis of x."""
        private = {"shape": (), "reusable": False}
        shape = self.add("Shape", x, **private)
        parts = [
            self.integers(axis)
            if isinstance(axis, int)
            else self.add("Gather", shape, self.integers(*axis), **private)
            for axis in axes
        ]
        return self.add("Concat", *parts, axis=0, **private)

    def transpose(self, x, axes):
        axes = [int(axis) for axis in axes]
        return self.add("Transpose", x, shape=[x.shape[axis] for axis in axes], perm=axes)

    def feed(self, sizes):
        """Seeded inputs, with `sizes` giving each symbol's."""
        return {
            name: np.asarray(self.random.standard_normal([sizes.get(a, a) for a in shape]), dtype)
            for name, (dtype, shape) in self.inputs.items()
        }


def activation(g, x):
    kind = g.pick("Relu", "Sigmoid", "Tanh", "HardSwish", "HardSigmoid", "LeakyRelu", "Clip")
    return g.add(kind, x, -0.5, 1.5) if kind == "Clip" else g.add(kind, x)


def spelt_activation(g, x):
    form = g.pick("gelu", "gelu_tanh", "swish", "hard_swish")
    half = g.pick(0.5, 0.5, 0.5, 0.51)
    if form == "swish":
        return g.add("Mul", x, g.add("Sigmoid", g.add("Mul", x, 1.702) if g.chance(0.5) else x))
    if form == "hard_swish":
        return g.add("Div", g.add("Mul", x, g.add("Clip", g.add("Add", x, 3.0), 0.0, 6.0)), 6.0)
    if form == "gelu":
        gate = g.add("Erf", g.add("Div", x, math.sqrt(2)))
    else:
        cubic = g.add("Mul", g.add("Pow", x, 3.0, reusable=False), 0.044715, reusable=False)
        gate = g.add("Tanh", g.add("Mul", g.add("Add", x, cubic), math.sqrt(2 / math.pi)))
    factors = [x, g.add("Add", gate, 1.0), half]
    first, second, third = (factors[i] for i in g.random.permutation(3))
    return g.add("Mul", g.add("Mul", first, second), third)


def arithmetic(g, x):
    twins = [other for other in g.tensors if other.shape == x.shape and other != x]
    if twins and g.chance(0.6):
        return g.add(g.pick("Add", "Add", "Mul", "Max"), x, g.pick(*twins))
    shape = [axis if is_fixed(axis) and g.chance(0.5) else 1 for axis in x.shape]
    shape = shape[g.random.integers(x.rank + 1) :]
    if g.chance(0.15) and x.rank < 4:
        shape = [2] + [1] * (x.rank - len(shape)) + shape
    return g.add(g.pick("Add", "Add", "Sub", "Mul"), x, g.weights(*shape))


def linear(g, x):
    if x.rank == 0 or not is_fixed(x.shape[-1]):
        return None
    depth, width = x.shape[-1], g.pick(*SIZES)
    shape = (*x.shape[:-1], width)
    if x.rank == 2 and g.chance(0.5):
        flipped = g.pick(0, 1)
        weights = g.weights(*((width, depth) if flipped else (depth, width)), depth=depth)
        bias = g.pick(None, g.weights(width), g.weights(1, width), g.weights())
        scales = {"alpha": g.pick(1.0, 1.0, 0.5), "beta": g.pick(1.0, 1.0, 2.0)}
        return g.add("Gemm", x, weights, bias, shape=shape, transB=flipped, **scales)
    y = g.add("MatMul", x, g.weights(depth, width, depth=depth), shape=shape)
    return g.add("Add", y, g.weights(width)) if g.chance(0.7) else y


def window(g, x, *, pads_within_kernel):
    """The attributes of a window that fits any x but an empty one, and its result's sizes."""
    count = x.rank - 2
    kernel = [g.pick(1, 2, 3, 5) for _ in range(count)] if g.chance(0.5) else [3] * count
    strides = [g.pick(1, 1, 2)] * count
    dilations = [1 if pads_within_kernel else g.pick(1, 1, 1, 2)] * count
    pads = [g.pick(k // 2, k // 2, 0, k - 1) for k in kernel * 2]
    shape = []
    for i, size in enumerate(x.shape[2:]):
        spare = pads[i] + pads[count + i] - (kernel[i] - 1) * dilations[i] - 1
        if (size if is_fixed(size) else 1) + spare < 0:
            return window(g, x, pads_within_kernel=pads_within_kernel)
        keeps_size = spare == -1 and strides[i] == 1
        fixed = (size + spare) // strides[i] + 1 if is_fixed(size) else None
        shape.append(size if keeps_size else fixed or g.symbol())
    attributes = {"kernel_shape": kernel, "strides": strides, "pads": pads}
    return attributes | ({} if pads_within_kernel else {"dilations": dilations}), shape


def batch_norm(g, x):
    if x.rank < 2 or not is_fixed(x.shape[1]):
        return None
    scale, shift, mean = (g.weights(x.shape[1]) for _ in range(3))
    variance = g.constant(g.random.uniform(0.5, 2, x.shape[1]))
    return g.add("BatchNormalization", x, scale, shift, mean, variance, shape=x.shape)


def convolution(g, x):
    if x.rank not in (3, 4) or not is_fixed(x.shape[1]):
        return None
    attributes, spatial = window(g, x, pads_within_kernel=False)
    channels = x.shape[1]
    group = g.pick(1, 1, channels, math.gcd(channels, 4))
    filters = channels if g.chance(0.4) else group * g.pick(1, 2, 7, 40 // group + 1)
    filter_shape = (channels // group, *attributes["kernel_shape"])
    weights = g.weights(filters, *filter_shape, depth=math.prod(filter_shape))
    bias = g.pick(None, g.weights(filters))
    shape = (x.shape[0], filters, *spatial)
    y = g.add("Conv", x, weights, bias, shape=shape, group=group, **attributes)
    return batch_norm(g, y) if g.chance(0.3) else y


def pooling(g, x):
    if x.rank not in (3, 4):
        return None
    if g.chance(0.3):
        means = g.add("GlobalAveragePool", x, shape=x.shape[:2] + (1,) * (x.rank - 2))
        return g.add("Mul", x, g.add("Sigmoid", means))
    attributes, spatial = window(g, x, pads_within_kernel=True)
    if g.chance(0.3):
        attributes["ceil_mode"], spatial = 1, [g.symbol() for _ in spatial]
    shape = (*x.shape[:2], *spatial)
    if g.chance(0.5):
        return g.add("MaxPool", x, shape=shape, **attributes)
    return g.add("AveragePool", x, shape=shape, count_include_pad=g.pick(0, 1), **attributes)


def layer_norm(g, x):
    if x.rank == 0 or not is_fixed(x.shape[-1]):
        return None
    scale, bias = g.weights(x.shape[-1]), g.weights(x.shape[-1])
    if g.chance(0.3):
        return g.add("LayerNormalization", x, scale, g.pick(bias, None), epsilon=0.01)
    axis = g.pick(-1, -1, -1, 0) % x.rank
    reduced = {"shape": (*x.shape[:axis], 1, *x.shape[axis + 1 :]), "axes": [axis]}
    centred = g.add("Sub", x, g.add("ReduceMean", x, **reduced))
    variance = g.add("ReduceMean", g.add("Pow", centred, 2.0), **reduced)
    normal = g.add("Div", centred, g.add("Sqrt", g.add("Add", variance, 0.01)))
    return g.add("Add", g.add("Mul", normal, scale), bias)


def attention_mask(g, x):
    """Silences keys, or pairs of a query and a key, as x happens to have it."""
    batch, tokens, _ = x.shape
    signs = g.add("ReduceMax", x, shape=(batch, tokens), axes=[2], keepdims=0)
    axes = g.pick((1, 2), (1, 2), (1, 3))
    shape = (batch, 1, 1, tokens) if axes == (1, 2) else (batch, 1, tokens, 1)
    signs = g.add("Unsqueeze", signs, g.integers(*axes), shape=shape)
    if g.chance(0.3):
        signs = g.add("Add", signs, g.add("Tanh", g.transpose(signs, (0, 1, 3, 2))))
    hidden = g.add("Less", signs, g.pick(0.5, 1.5), reusable=False)
    return g.add("Where", hidden, g.pick(-3.0, -3.4e38), 0.0, reusable=False)


def attention(g, x):
    if x.rank != 3 or not is_fixed(x.shape[2]):
        return None
    batch, tokens, width = x.shape
    heads, depth = g.pick(1, 2, 3), g.pick(1, 4, 8, 19)

    def project():
        weights = g.weights(width, heads * depth, depth=width)
        y = g.add("MatMul", x, weights, shape=(batch, tokens, heads * depth))
        y = g.add("Add", y, g.weights(heads * depth)) if g.chance(0.7) else y
        sizes = g.sizes_of(y, (0,), (1,), heads, depth)
        return g.add("Reshape", y, sizes, shape=(batch, tokens, heads, depth), allowzero=1)

    q, k = g.transpose(project(), (0, 2, 1, 3)), g.transpose(project(), (0, 2, 3, 1))
    v = g.transpose(project(), (0, 2, 1, 3))
    q = g.add("Mul", q, 0.7) if g.chance(0.3) else q
    scores = g.add("MatMul", q, k, shape=(batch, heads, tokens, tokens))
    scores = g.add("Div", scores, math.sqrt(depth)) if g.chance(0.8) else scores
    scores = g.add("Add", scores, attention_mask(g, x), reusable=False) if g.chance(0.7) else scores
    weights = g.add("Softmax", scores, axis=g.pick(-1, -1, -1, 2))
    if g.chance(0.3):
        weights = g.add("Where", g.add("IsNaN", weights, reusable=False), 0.0, weights)
    y = g.transpose(g.add("MatMul", weights, v, shape=v.shape), (0, 2, 1, 3))
    sizes = g.sizes_of(y, (0,), (1,), heads * depth)
    return g.add("Reshape", y, sizes, shape=(batch, tokens, heads * depth), allowzero=1)


def movement(g, x):
    if x.rank == 0:
        return g.add("Unsqueeze", x, g.integers(0), shape=(1,))
    axis = int(g.random.integers(x.rank))
    size = x.shape[axis]

    def resized(new):
        return (*x.shape[:axis], new, *x.shape[axis + 1 :])

    form = g.pick("transpose", "transpose", "concat", "split", "slice", "softmax", "gram", "row")
    if form == "concat":
        shape = resized(2 * size if is_fixed(size) else g.symbol())
        return g.add("Concat", x, activation(g, x), shape=shape, axis=axis)
    if form == "split" and is_fixed(size) and size > 1:
        shapes = [resized(size // 2), resized(size - size // 2)]
        sizes = g.integers(size // 2, size - size // 2)
        return g.pick(*g.add_many("Split", [x, sizes], shapes, axis=axis))
    if form == "slice":
        bounds = [g.integers(n) for n in (g.pick(0, -3), 1000, axis, g.pick(1, 2))]
        return g.add("Slice", x, *bounds, shape=resized(g.symbol()))
    if form == "row":
        index = g.constant(g.pick(0, -1), np.int64)
        return g.add("Gather", x, index, shape=x.shape[:axis] + x.shape[axis + 1 :], axis=axis)
    if form == "softmax":
        return g.add("Softmax", x, axis=axis)
    if form == "gram" and x.rank >= 2:
        flipped = g.transpose(g.add("Tanh", x), [*range(x.rank - 2), x.rank - 1, x.rank - 2])
        gram = g.add("MatMul", x, flipped, shape=(*x.shape[:-1], x.shape[-2]), reusable=False)
        return g.add("Mul", gram, 0.1)
    return g.transpose(x, g.random.permutation(x.rank))


def classifier(g, x):
    """A transformer's last layer, of which one token is read."""
    mixed = attention(g, x)
    if mixed is None:
        return None
    y = layer_norm(g, arithmetic(g, linear(g, mixed)))
    if y.rank != 3:
        return y
    index = g.constant(g.pick(0, -1), np.int64)
    return g.add("Gather", y, index, shape=(y.shape[0], y.shape[2]), axis=1)


LAYERS = [
    *[activation, arithmetic, convolution, linear, movement] * 2,
    *[spelt_activation, batch_norm, pooling, layer_norm, attention, attention, classifier],
]

# The sizes that the inputs' symbols take, in turn, in one model.
SHAPE_SERIES = [
    {"batch": 2, "rows": 9, "columns": 14},
    {"batch": 1, "rows": 1, "columns": 1},
    {"batch": 3, "rows": 21, "columns": 17},
    {"batch": 0, "rows": 6, "columns": 6},
    {"batch": 1, "rows": 8, "columns": 8},
    {"batch": 2, "rows": 0, "columns": 5},
]


def random_graph(seed):
    """A model, and a list of inputs for it. An empty one may not fit its windows."""
    g = RandomGraph(seed)
    width = g.pick(*SIZES)
    image, sequence = ("batch", width, "rows", "columns"), ("batch", "rows", width)
    others = [("batch", width, 7, 10), ("batch", width), (2, 5, width), (width,), ()]
    x = g.input(*g.pick(image, image, sequence, sequence, g.pick(*others)))
    g.tensors.append(x)
    for _ in range(g.random.integers(3, 12)):
        source = g.pick(*g.tensors) if g.chance(0.15) else x
        x = g.pick(*LAYERS)(g, source) or x
    outputs = [x, *(g.pick(*g.tensors) for _ in range(g.pick(0, 0, 1, 3)))]
    model = make_model(g.nodes, g.inputs, list(dict.fromkeys(y.name for y in outputs)), g.constants)
    return model, [g.feed(sizes) for sizes in SHAPE_SERIES]
