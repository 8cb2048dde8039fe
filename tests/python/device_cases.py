"""Small models that between them reach every kernel, and each of its variants."""

from dataclasses import dataclass, field

import numpy as np
from onnx import TensorProto, numpy_helper

from graphs import floats, make_model, node

SPECIAL = np.float32([np.nan, np.inf, -np.inf, 0, -0.0, 0.5, -1.5, 2.5, 30, -90, 1e-20, 3e9])


@dataclass
class Case:
    nodes: list
    inputs: dict
    constants: dict = field(default_factory=dict)
    opset: int = 18
    on_cpu: tuple = ()

    def model(self):
        """Every tensor that no node reads is an output."""
        read = {name for step in self.nodes for name in step.input}
        outputs = [name for step in self.nodes for name in step.output if name not in read]
        return make_model(self.nodes, self.inputs, outputs, self.constants, opset=self.opset)


def ints(*values):
    return np.array(values, np.int64)


def spoiled(array, value=np.nan):
    array.flat[array.size // 3] = value
    return array


def conv(x, filters, kernel, *, activation=None, residual=False, bias=True, **attributes):
    depth = x.shape[1] // attributes.get("group", 1)
    weights = floats(filters, depth, *kernel) / np.float32(np.sqrt(depth * np.prod(kernel)))
    nodes = [node("Conv", "x w b" if bias else "x w", "sum", **attributes)]
    if residual:
        nodes.append(node("Add", "sum x", "joined"))
    if activation:
        nodes.append(node(activation, nodes[-1].output, "y"))
    return Case(nodes, {"x": x}, {"w": weights, "b": floats(filters)})


def linear(x, columns, *, activation=None, residual=False):
    nodes = [node("MatMul", "x w", "product"), node("Add", "product b", "sum")]
    inputs = {"x": x}
    if residual:
        nodes.append(node("Add", "sum r", "joined"))
        inputs["r"] = floats(*x.shape[:-1], columns, seed=1)
    if activation:
        nodes.append(node(activation, nodes[-1].output, "y"))
    weights = floats(x.shape[-1], columns) / np.float32(np.sqrt(max(x.shape[-1], 1)))
    return Case(nodes, inputs, {"w": weights, "b": floats(columns)}, opset=20)


def matmul(left, right):
    return Case([node("MatMul", "a b", "y")], {"a": floats(*left), "b": floats(*right, seed=1)})


def attention(batch, heads, queries, keys, depth, mask=None, value_depth=None, guarded=False):
    inputs = {
        "q": floats(batch, queries, heads, depth),
        "k": floats(batch, keys, heads, depth, seed=1),
        "v": floats(batch, keys, heads, value_depth or depth, seed=2),
    }
    nodes = [
        node("Transpose", "q", "qt", perm=[0, 2, 1, 3]),
        node("Transpose", "k", "kt", perm=[0, 2, 3, 1]),
        node("Transpose", "v", "vt", perm=[0, 2, 1, 3]),
        node("MatMul", "qt kt", "dots"),
        node("Mul", "dots scale", "scores"),
    ]
    if mask is not None:
        inputs["mask"] = np.float32(mask)
        nodes.append(node("Add", "scores mask", "masked"))
    nodes.append(node("Softmax", nodes[-1].output, "weights", axis=-1))
    if guarded:
        nodes += [node("IsNaN", "weights", "bad"), node("Where", "bad zero weights", "kept")]
        spoiled(inputs["v"])
    nodes += [
        node("MatMul", [*nodes[-1].output, "vt"], "mixed"),
        node("Transpose", "mixed", "y", perm=[0, 2, 1, 3]),
    ]
    return Case(nodes, inputs, {"scale": np.float32(depth**-0.5), "zero": np.float32(0)})


def padding_mask(lengths, keys, fill):
    return np.where(np.arange(keys) < np.reshape(lengths, (-1, 1, 1, 1)), 0, fill)


def ruinous_mask(keys):
    """Rows that are sound, wholly masked out, and NaN or infinite in the first tile or the last."""
    mask = np.zeros((6, keys))
    mask[1] = -np.inf
    mask[[2, 3, 4, 5], [0, -1, 0, -1]] = [np.nan, np.nan, np.inf, np.inf]
    return mask


def each(operators, inputs, constants=None, opset=18):
    """One node for each (operator, operands, attributes), all on the same inputs."""
    nodes = [
        node(operator, operands, f"{operator}{number}", **dict(*attributes))
        for number, (operator, operands, *attributes) in enumerate(operators)
    ]
    return Case(nodes, inputs, constants or {}, opset)


def selected(operators, inputs, constants=None, opset=18):
    """Like each(), but as one kernel: row i of the one output is that of operator i."""
    case = each(operators, inputs, constants, opset)
    case.constants["row"] = np.arange(len(operators)).reshape(-1, 1)
    chosen, *others = [step.output[0] for step in case.nodes]
    for row, name in enumerate(others, 1):
        case.constants[f"is{row}"] = case.constants["row"] == row
        case.nodes.append(node("Where", [f"is{row}", name, chosen], [chosen := f"upto{row}"]))
    case.constants["rows"] = ints(*[1] * len(operators))
    # Split again, so that each row is held to its own scale.
    case.nodes.append(node("Split", [chosen, "rows"], [f"y{i}" for i in range(len(operators))]))
    case.nodes.append(node("Identity", [chosen], "all"))
    return case


def unary(*operators, x=SPECIAL[:-1], opset=20):
    return selected([(operator, "x") for operator in operators], {"x": x}, opset=opset)


def binary(dtype, a, b, *operators):
    a, b = (array.ravel() for array in np.meshgrid(np.array(a, dtype), np.array(b, dtype)))
    return selected([(name, "a b", *rest) for name, *rest in operators], {"a": a, "b": b})


def integer_arithmetic(dtype):
    limits = np.iinfo(dtype)
    edges = [limits.max, 1, 7, *([limits.min, -1, -7] if limits.min else [])]
    names = [[name] for name in ("Add", "Sub", "Mul", "Div", "Max", "Min", "Mod")]
    return binary(dtype, [0, *edges], edges, *names, ["Mod", {"fmod": 1}])


def reductions(x, axes, *operators):
    return each([(name, "x axes") for name in operators], {"x": x}, {"axes": ints(*axes)})


def pool(operator, x, **attributes):
    return Case([node(operator, "x", "y", **attributes)], {"x": x}, opset=19)


def resize(x, scales, **attributes):
    nodes = [node("Resize", ["x", "", "scales"], "y", **attributes)]
    return Case(nodes, {"x": x}, {"scales": np.float32(scales)})


def layer_norm(x, *, bias=True):
    nodes = [node("LayerNormalization", "x s b" if bias else "x s", "y")]
    return Case(nodes, {"x": x}, {"s": floats(x.shape[-1]), "b": floats(x.shape[-1], seed=1)})


PADDED = {"pads": [1, 1, 1, 1]}
LOWEST = np.finfo(np.float32).min

# Those that the precision changes.
PRODUCTS = {
    "linear_of_one_row": linear(floats(1, 512), 40),
    "linear_with_gelu": linear(floats(2, 150, 96), 264, activation="Gelu"),
    "linear_of_odd_sizes": linear(floats(67, 33), 65, activation="Relu", residual=True),
    "linear_keeps_nan": linear(spoiled(floats(64, 64)), 64, activation="Relu"),
    "linear_of_no_depth": linear(floats(3, 0), 4),
    "matmul_of_batches": matmul((2, 3, 17, 20), (2, 3, 20, 9)),
    "matmul_broadcast_both_ways": matmul((2, 1, 5, 7), (3, 7, 6)),
    "matmul_of_vectors": matmul((19,), (19,)),
    "conv_stem": conv(floats(2, 3, 33, 31), 16, (7, 7), strides=[2, 2], pads=[3] * 4),
    "conv_block": conv(
        floats(2, 32, 14, 14), 32, (3, 3), activation="Relu", residual=True, **PADDED
    ),
    "conv_keeps_nan": conv(spoiled(floats(1, 32, 9, 9)), 64, (3, 3), activation="Relu", **PADDED),
    "conv_pointwise": conv(floats(1, 24, 9, 7), 40, (1, 1), activation="HardSwish"),
    "conv_uneven": conv(floats(1, 5, 11, 13), 7, (2, 3), pads=[0, 3, 2, 1], dilations=[2, 1]),
    "conv_grouped": conv(floats(2, 24, 8, 8), 12, (3, 3), group=3, bias=False, strides=[1, 2]),
    "conv_depthwise": conv(floats(2, 16, 9, 9), 16, (3, 3), group=16, residual=True, **PADDED),
    "conv_depthwise_doubling": conv(floats(1, 3, 8, 7), 6, (3, 3), group=3, strides=[2, 2]),
    "conv_1d": conv(floats(2, 8, 30), 12, (5,), pads=[2, 2]),
    "attention_padded": attention(3, 2, 70, 70, 64, padding_mask([70, 5, 0], 70, LOWEST)),
    "attention_causal": attention(1, 3, 130, 130, 32, np.triu(np.full((130, 130), -np.inf), 1)),
    "attention_left_padded": attention(1, 1, 3, 90, 16, np.where(np.arange(90) < 70, -np.inf, 0)),
    "attention_of_deep_heads": attention(1, 2, 65, 200, 128),
    "attention_of_odd_depths": attention(2, 2, 5, 9, 7, value_depth=70),
    "attention_keeps_nan": attention(1, 2, 6, 70, 16, ruinous_mask(70)),
    "attention_guarded_against_nan": attention(1, 2, 6, 70, 16, ruinous_mask(70), guarded=True),
}

OTHERS = {
    "rounding": unary("Abs", "Neg", "Sign", "Floor", "Ceil", "Round", "Relu", x=SPECIAL),
    "functions": unary("Sqrt", "Reciprocal", "Exp", "Log", "Erf", "Sin", "Cos", "Softplus"),
    "activations": unary("Sigmoid", "Tanh", "LeakyRelu", "HardSigmoid", "HardSwish", "Gelu"),
    "float_arithmetic": binary(
        np.float32,
        SPECIAL[:9],
        SPECIAL[:8],
        ["Add"],
        ["Sub"],
        ["Mul"],
        ["Div"],
        ["Max"],
        ["Min"],
        ["PRelu"],
        ["Pow"],
        ["Mod", {"fmod": 1}],
    ),
    "comparisons": binary(
        np.float32,
        SPECIAL,
        SPECIAL,
        ["Equal"],
        ["Less"],
        ["LessOrEqual"],
        ["Greater"],
        ["GreaterOrEqual"],
    ),
    "logic": binary(bool, [0, 1], [0, 1], ["And"], ["Or"], ["Xor"]),
    "tests": selected([("IsNaN", "x"), ("IsInf", "x", {"detect_negative": 0})], {"x": SPECIAL}),
    **{
        f"{dtype.__name__}_arithmetic": integer_arithmetic(dtype)
        for dtype in (np.int64, np.int8, np.uint32)
    },
    "casts": each(
        [
            ("Cast", "x", {"to": to})
            for to in (TensorProto.INT32, TensorProto.UINT8, TensorProto.BOOL)
        ],
        {"x": SPECIAL},
    ),
    "clip_by_inputs": each(
        [("Clip", "x low high")], {"x": SPECIAL, "low": np.float32(-1), "high": np.float32(2)}
    ),
    "chain_with_broadcasts": Case(
        [
            node("Transpose", "a", "t", perm=[2, 0, 1]),
            node("Slice", "t starts ends axes steps", "s"),
            node("Sum", "s b c", "sum"),
            node("Sigmoid", "sum", "gate"),
            node("Mul", "sum gate", "y"),
        ],
        {"a": floats(3, 8, 5), "b": floats(3, 1), "c": floats(8)},
        {"starts": ints(4), "ends": ints(0), "axes": ints(0), "steps": ints(-2)},
    ),
    "generators": Case(
        [
            node("Shape", "x", "shape"),
            node("Gather", "shape one", "length"),
            node("Range", "one length one", "range"),
            node(
                "ConstantOfShape",
                "shape",
                "filled",
                value=numpy_helper.from_array(np.float32([2.5])),
            ),
            node("Trilu", "filled one", "upper"),
            node("Expand", "range pair", "expanded"),
        ],
        {"x": floats(40, 300)},
        {"one": np.int64(1), "pair": ints(2, 1)},
    ),
    "joining": each(
        [("Concat", "a none b", {"axis": 1}), ("Tile", "a repeats")],
        {"a": floats(2, 3, 4), "none": floats(2, 0, 4), "b": floats(2, 5, 4)},
        {"repeats": ints(2, 1, 3)},
    ),
    "gathers": each(
        [
            ("Gather", "x rows", {"axis": 1}),
            ("GatherElements", "x places", {"axis": 2}),
            ("GatherND", "x pairs", {"batch_dims": 1}),
        ],
        {
            "x": floats(2, 5, 8),
            "rows": np.int32([[4, -5], [0, -1]]),
            "places": ints(7, -8, 3, 0).reshape(2, 1, 2),
            "pairs": ints(4, -1, 0, 2).reshape(2, 1, 2),
        },
    ),
    "pads": each(
        [
            ("Pad", "x pads fill"),
            *[("Pad", "x pads", {"mode": mode}) for mode in ("reflect", "edge", "wrap")],
        ],
        {"x": floats(3, 5, 4), "fill": np.float32(7)},
        {"pads": ints(2, -1, 0, 1, 3, 0)},
        opset=19,
    ),
    "resize_nearest": resize(floats(1, 4, 5, 6), [1, 1, 2, 2], mode="nearest"),
    "resize_linear": resize(floats(2, 3, 5, 6), [1, 1, 1.5, 2], mode="linear"),
    "resize_cubic": resize(floats(1, 2, 9, 12), [1, 1, 0.5, 0.75], mode="cubic", antialias=1),
    "max_pool": pool(
        "MaxPool", spoiled(floats(2, 8, 9, 9)), kernel_shape=[3, 3], strides=[2, 2], **PADDED
    ),
    "average_pool": pool(
        "AveragePool", floats(1, 3, 8, 7), kernel_shape=[3, 2], dilations=[1, 2], **PADDED
    ),
    "average_pool_past_padding": pool(
        "AveragePool",
        floats(1, 3, 8, 8),
        kernel_shape=[3, 3],
        strides=[2, 2],
        ceil_mode=1,
        count_include_pad=1,
        **PADDED,
    ),
    "global_pools": each(
        [("GlobalAveragePool", "x"), ("GlobalMaxPool", "x")], {"x": floats(2, 6, 13, 11)}
    ),
    "softmax": each(
        [("Softmax", "x"), ("Softmax", "x", {"axis": 0}), ("LogSoftmax", "long")],
        {"x": spoiled(floats(3, 5, 100) * 30), "long": spoiled(floats(2, 3001), -np.inf)},
    ),
    "log_softmax_of_a_near_certainty": Case(
        [node("LogSoftmax", "x", "logs"), node("ReduceMax", "logs", "y")],
        {"x": np.float32([20, 1, 2])},
    ),
    "softmax_of_old_opset": each(
        [("Softmax", "x", {"axis": 1})], {"x": floats(3, 5, 20)}, opset=11
    ),
    "layer_norm_far_from_zero": layer_norm(floats(2, 9, 384) + 100),
    "layer_norm_of_short_rows": layer_norm(spoiled(floats(200, 7)), bias=False),
    "reductions": reductions(
        np.abs(floats(4, 6, 50)),
        [0, 2],
        "ReduceSum",
        "ReduceMean",
        "ReduceL2",
        "ReduceLogSum",
        "ReduceLogSumExp",
    ),
    "reductions_keep_nan": reductions(
        spoiled(floats(5, 3, 4)),
        [1],
        "ReduceMax",
        "ReduceMin",
        "ReduceProd",
        "ReduceL1",
        "ReduceSumSquare",
    ),
    "reduction_of_many_alike": reductions(
        np.broadcast_to(np.float32(0.1), 20_000_000), [0], "ReduceMean"
    ),
    "reductions_of_nothing": reductions(floats(5, 0, 4), [1], "ReduceMax", "ReduceProd"),
    "reductions_of_integers": reductions(
        np.arange(-60, 60).reshape(3, 40) << 55, [1], "ReduceSum", "ReduceMin"
    ),
    "arg_extremes": each(
        [("ArgMax", "x", {"axis": 1}), ("ArgMin", "x", {"axis": 0, "select_last_index": 1})],
        {"x": spoiled(floats(6, 90).round())},
    ),
    "running_sums": each(
        [("CumSum", "x axis"), ("CumSum", "x axis", {"exclusive": 1, "reverse": 1})],
        {"x": np.arange(24).reshape(2, 4, 3)},
        {"axis": np.int64(1)},
    ),
    "empty_batch": linear(floats(0, 4), 4),
    "outputs_that_share_memory": Case(
        [
            node("Neg", "x", "n"),
            node("Flatten", "n", "a"),
            node("Identity", "n", "b"),
            node("Identity", "x", "c"),
        ],
        {"x": floats(2, 3, 4)},
    ),
    "node_on_the_cpu_between_two_on_the_device": Case(
        [node("Neg", "x", "n"), node("CumSum", "n axis", "sums"), node("Sub", "sums n", "y")],
        {"x": floats(2, 3, 4)},
        {"axis": np.int64(1)},
        on_cpu=("CumSum",),
    ),
    "float64": Case([node("Neg", "x", "y")], {"x": np.float64([1, 2])}, on_cpu=("Neg",)),
}
