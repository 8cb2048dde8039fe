"""The arithmetic that a model asks for, and the most that this CPU can do."""

import subprocess
from collections.abc import Callable
from functools import cache
from math import prod
from pathlib import Path

import onnx
import onnxruntime

from bench.agreement import Arrays

_FMA_PEAK = Path(__file__).parents[1] / "build" / "bench" / "fma_peak"

# From the shapes of the first two inputs and the output, by the direct method.
_MULTIPLY_ADDS: dict[str, Callable[[list[int], list[int], list[int]], int]] = {
    "Conv": lambda x, w, y: prod(y) * prod(w[1:]),
    "ConvTranspose": lambda x, w, y: prod(x) * prod(w[1:]),
    "Gemm": lambda a, b, y: prod(a) * y[1],
    "MatMul": lambda a, b, y: prod(y) * a[-1],
}


def multiply_adds(path: Path, inputs: Arrays) -> int:
    """Counts those of the products and convolutions, at the shapes that a real run gives them."""
    model = onnx.load(path)
    products = [node for node in model.graph.node if node.op_type in _MULTIPLY_ADDS]
    operands = [(*node.input[:2], node.output[0]) for node in products]
    tensors = sorted({name for names in operands for name in names})
    probes = [f"shape of {name}" for name in tensors]
    for name, probe in zip(tensors, probes, strict=True):
        model.graph.node.append(onnx.helper.make_node("Shape", [name], [probe]))
        model.graph.output.append(onnx.helper.make_empty_tensor_value_info(probe))

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    shapes = dict(zip(tensors, session.run(probes, inputs), strict=False))
    return sum(
        _MULTIPLY_ADDS[node.op_type](*(shapes[name].tolist() for name in names))
        for node, names in zip(products, operands, strict=True)
    )


@cache
def peak_flops(threads: int) -> float:
    return float(subprocess.check_output([_FMA_PEAK, str(threads)])) * 1e9
