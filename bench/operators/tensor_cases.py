"""The operators that map, reduce, move and index tensors."""

from collections.abc import Iterator

import numpy as np
from onnx import TensorProto, numpy_helper

from bench.operators.nodes import Case, Size, case, fixed, floats, image, integers, ints, tokens

_OF_ANY_NUMBER = """Abs Asinh Atan Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish
    Identity IsInf IsNaN LeakyRelu Mish Neg Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh
    Softplus Softsign Swish Tan Tanh ThresholdedRelu Dropout Shape Size Flatten"""
_OF_TWO_NUMBERS = "Add Sub Mul Div Max Min Mean Sum Equal Greater GreaterOrEqual Less LessOrEqual"
_REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"
RANDOM = ("Bernoulli", "Multinomial", "Random")


def elementwise(size: Size) -> Iterator[Case]:
    x, y = image(size), image(size, 1)
    whole = integers(1, 30, *x.shape, dtype=np.int32)
    per_channel = fixed(floats(size.channels, 1, 1))
    yield from (case(op, x) for op in _OF_ANY_NUMBER.split())
    yield from (case(op, np.tanh(x) * 0.9) for op in ("Acos", "Asin", "Atanh"))
    yield from (case(op, np.abs(x) + 1) for op in ("Acosh", "Log", "Sqrt"))
    yield from (case(op, x, y) for op in _OF_TWO_NUMBERS.split())
    yield from (case(op, x > 0, y > 0) for op in ("And", "Or", "Xor"))
    yield from (case(f"Bitwise{op}", whole, whole + 3) for op in ("And", "Or", "Xor"))
    yield case("Add", x, per_channel, variant="per channel")
    yield case("Add", whole, whole, variant="int32")
    yield case("Gelu", x, variant="tanh", approximate="tanh")
    yield case("Not", x > 0)
    yield case("BitwiseNot", whole)
    yield case("BitShift", whole.astype(np.uint32), whole.astype(np.uint32), direction="LEFT")
    yield case("Mod", whole * 77, whole + 3)
    yield case("Pow", np.abs(x), y)
    yield case("Pow", x, fixed(2), variant="square")
    yield case("Pow", x, fixed(3), variant="cube")
    yield case("PRelu", x, per_channel)
    yield case("Clip", x, fixed(0), fixed(1))
    yield case("Where", x > y, x, y)
    yield case("Cast", x * 99, variant="to int32", to=TensorProto.INT32)
    yield case("Cast", x, variant="to float16", to=TensorProto.FLOAT16)
    yield case("Cast", x.astype(np.float16), variant="from float16", to=TensorProto.FLOAT)
    yield case("CastLike", whole, x)
    yield case("BitCast", x, opset=26, to=TensorProto.INT32)


def generators(size: Size) -> Iterator[Case]:
    x = image(size)
    yield from (case(f"Random{op}", shape=x.shape, opset=21) for op in ("Normal", "Uniform"))
    yield from (case(f"Random{op}Like", x, opset=21) for op in ("Normal", "Uniform"))
    yield case("Bernoulli", np.abs(np.tanh(x)), opset=21)
    yield case("Multinomial", tokens(size)[0], opset=21)
    yield case("Constant", value=numpy_helper.from_array(x))
    yield case("ConstantOfShape", np.array(x.shape))
    yield case("Range", np.array(0), np.array(x.size), np.array(1))
    yield case("EyeLike", tokens(size)[0])
    yield case("OneHot", integers(0, size.width, size.tokens), ints(size.width), fixed([0, 1]))
    for name in ("Blackman", "Hamming", "Hann"):
        yield case(f"{name}Window", np.array(size.width))
    bands, length = np.array(size.channels), np.array(size.width)
    yield case("MelWeightMatrix", bands, length, fixed(16_000, np.int64), fixed(0), fixed(8000))


def reductions(size: Size) -> Iterator[Case]:
    x = tokens(size)
    near_one = np.abs(x) / 99 + 0.99
    for axis, variant in ((-1, "last axis"), (1, "middle axis")):
        for op in _REDUCTIONS.split():
            yield case(f"Reduce{op}", near_one, ints(axis), variant=variant)
        for op in ("ArgMax", "ArgMin", "Softmax", "LogSoftmax", "Hardmax", "LpNormalization"):
            yield case(op, x, variant=variant, axis=axis)
        yield case("CumSum", x, fixed(axis, np.int64), variant=variant)
        yield case("TopK", x, ints(5), variant=variant, outputs=2, axis=axis)
    yield case("ReduceSum", near_one, variant="all axes")
    yield case("CumProd", near_one, fixed(-1, np.int64), opset=26)
    yield case("TopK", x, ints(size.width // 2), variant="half", outputs=2)
    classes = integers(0, size.width, size.tokens)
    yield case("NegativeLogLikelihoodLoss", x[0], classes)
    yield case("SoftmaxCrossEntropyLoss", x[0], classes)


def movement(size: Size) -> Iterator[Case]:
    x, half = image(size), size.side // 2
    yield case("Reshape", x, ints(-1, size.side))
    yield case("Squeeze", x, ints(0))
    yield case("Unsqueeze", x, ints(0))
    yield case("Transpose", x, variant="channels last", perm=[0, 2, 3, 1])
    yield case("Transpose", x, variant="rows", perm=[0, 2, 1, 3])
    yield case("Concat", x, x, axis=1)
    yield case("Split", x, outputs=2, axis=1, num_outputs=2)
    yield case("Slice", x, ints(1, 1), ints(-1, -1), ints(2, 3))
    yield case("Slice", x, ints(0), ints(size.side), ints(3), ints(2), variant="strided")
    yield case("Expand", x[:, :1], ints(*x.shape))
    yield case("Tile", x, ints(1, 1, 2, 2))
    for mode in ("constant", "reflect"):
        yield case("Pad", x, ints(0, 0, 1, 1, 0, 0, 1, 1), variant=mode, mode=mode)
    yield case("CenterCropPad", x, ints(half, half), axes=[2, 3])
    yield case("Trilu", x)
    yield case("DepthToSpace", x, blocksize=2)
    yield case("SpaceToDepth", x, blocksize=2)
    yield case("ReverseSequence", x[0], integers(1, size.channels, size.side))


def indexing(size: Size) -> Iterator[Case]:
    x = tokens(size)[0]
    rows, columns = integers(0, size.tokens, size.tokens), integers(0, size.width, *x.shape)
    places = np.argsort(floats(*x.shape, seed=1))
    yield case("Gather", x, rows, variant="rows")
    yield case("Gather", x, columns[0], variant="columns", axis=1)
    yield case("GatherElements", x, columns, axis=1)
    yield case("GatherND", x, rows[:, None])
    yield case("ScatterElements", x, places, x, axis=1)
    yield case("Scatter", x, places, x, opset=10, axis=1)
    yield case("ScatterND", x, np.argsort(rows)[:, None], x)
    yield case("TensorScatter", x[None], x[None, :1], np.array([3]))
    yield case("NonZero", x > 1)
    yield case("Compress", x, x[:, 0] > 0, axis=0)
    yield case("Unique", columns[:64], outputs=4)
    corners = np.abs(floats(1, 8 * size.tokens, 4)) * size.side
    limits = ints(100), fixed([0.5]), fixed([0])
    yield case("NonMaxSuppression", corners, floats(1, 4, 8 * size.tokens), *limits)
