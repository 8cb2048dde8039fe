"""All the cases."""

from collections.abc import Iterator

from bench.operators import layer_cases, tensor_cases, value_cases
from bench.operators.nodes import Case, Size

UNTIMED = [
    # Forests have a benchmark of their own.
    *("TreeEnsemble", "TreeEnsembleClassifier", "TreeEnsembleRegressor"),
    # ONNX Runtime has no kernel for these.
    *("CausalConvWithState", "DequantizePacked", "Expm1", "GeGLU", "GroupedMatMul", "ImageDecoder"),
    *("LinearAttention", "Log1p", "LogCumSumExp", "Pack", "SwiGLU", "Unpack"),
]


def cases(size: Size) -> Iterator[Case]:
    for family in (
        tensor_cases.elementwise,
        tensor_cases.generators,
        tensor_cases.reductions,
        tensor_cases.movement,
        tensor_cases.indexing,
        layer_cases.windows,
        layer_cases.sampling,
        layer_cases.normalisations,
        layer_cases.products,
        layer_cases.quantised,
        layer_cases.microsoft,
        value_cases.control,
        value_cases.containers,
        value_cases.strings,
        value_cases.classical,
    ):
        yield from family(size)
