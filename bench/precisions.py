"""Models in other precisions, made from the float32 files by ONNX Runtime's own tools."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import onnx

from bench.inputs import images


def _halve(model: Any) -> Any:
    from onnxruntime.transformers.float16 import convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel

    halved = OnnxModel(convert_float_to_float16(model, keep_io_types=True))
    halved.topological_sort()
    return halved.model


def _float16(source: Path, path: Path) -> None:
    onnx.save(_halve(onnx.load(source)), path)


def _dynamic(weight_type: str, source: Path, path: Path) -> None:
    from onnxruntime.quantization import QuantType, quantize_dynamic

    # Given a path, it would write beside the source, which may be in a shared cache.
    quantize_dynamic(onnx.load(source), path, weight_type=QuantType[weight_type])


def _four_bits(source: Path, path: Path, *, halved: bool = False) -> None:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantiser = MatMulNBitsQuantizer(onnx.load(source), block_size=32, is_symmetric=True)
    quantiser.process()
    onnx.save(_halve(quantiser.model.model) if halved else quantiser.model.model, path)


def _bitsandbytes(source: Path, path: Path) -> None:
    from onnxruntime.quantization.matmul_bnb4_quantizer import MatMulBnb4Quantizer

    quantiser = MatMulBnb4Quantizer(onnx.load(source), MatMulBnb4Quantizer.NF4, block_size=64)
    quantiser.process()
    onnx.save(quantiser.model.model, path)


class _Photographs:
    def __init__(self) -> None:
        self._batches = iter([images(4)])

    def get_next(self) -> Any:
        return next(self._batches, None)


def _static(form: str, source: Path, path: Path) -> None:
    from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

    quantize_static(
        onnx.load(source),
        path,
        _Photographs(),
        QuantFormat[form],
        per_channel=True,
        activation_type=QuantType.QUInt8,
    )


# Name -> a function that reads the float32 file and writes the other.
PRECISIONS: dict[str, Callable[[Path, Path], None]] = {
    "fp16": _float16,
    "int8": partial(_dynamic, "QInt8"),
    "uint8": partial(_dynamic, "QUInt8"),
    "q4": _four_bits,
    "q4f16": partial(_four_bits, halved=True),
    "bnb4": _bitsandbytes,
    "qdq": partial(_static, "QDQ"),
    "qlinear": partial(_static, "QOperator"),
}
