"""Kokoro in float64, and cut, so that it can be checked.

Where the voice is silent it takes the phase of spectral bins that hold only rounding error, so no
two engines give the same waveform; nor does ONNX Runtime with and without its rewrites. The whole
model is therefore judged against float64. That allows large errors, so it is also checked in
parts: the cut model is fed ONNX Runtime's spectrum, and also returns the well-conditioned part of
what the spectrum is made from.
"""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

import sprat
from bench.agreement import Arrays
from bench.zoo.inputs import KOKORO, kokoro_phonemes

_SPECTRUM = "/decoder/decoder/generator/Concat_3_output_0"
_CYCLES = "/decoder/decoder/generator/m_source/l_sin_gen/CumSum_output_0"


def _with_output(name: str) -> onnx.ModelProto:
    model = onnx.load(hf_hub_download(*KOKORO))
    model.graph.output.append(helper.make_empty_tensor_value_info(name))
    return model


def write_cut(path: Path) -> None:
    model = _with_output(_CYCLES)
    model.graph.input.append(helper.make_tensor_value_info("spectrum", TensorProto.FLOAT, None))
    for node in model.graph.node:
        node.input[:] = ["spectrum" if name == _SPECTRUM else name for name in node.input]
    onnx.save(model, path)


def inputs_of_cut() -> Arrays:
    session = onnxruntime.InferenceSession(_with_output(_SPECTRUM).SerializeToString())
    return {**kokoro_phonemes(), "spectrum": session.run([_SPECTRUM], kokoro_phonemes())[0]}


def waveform_in_float64() -> NDArray[np.float64]:
    """On Sprat's plain path, since ONNX Runtime has no float64 convolution."""
    model = onnx.load(hf_hub_download(*KOKORO))
    graph = model.graph
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    scales = {name for node in graph.node if node.op_type == "Resize" for name in node.input[2:]}
    for tensor in [*graph.initializer, *(attribute.t for attribute in attributes)]:
        if tensor.data_type == TensorProto.FLOAT and tensor.name not in scales:
            numbers = numpy_helper.to_array(tensor).astype(np.float64)
            tensor.CopyFrom(numpy_helper.from_array(numbers, tensor.name))
    for attribute in attributes:
        if (attribute.name, attribute.i) == ("to", TensorProto.FLOAT):
            attribute.i = TensorProto.DOUBLE
    for port in [*graph.input, *graph.output]:
        if port.type.tensor_type.elem_type == TensorProto.FLOAT:
            port.type.tensor_type.elem_type = TensorProto.DOUBLE
    (waveform,) = sprat.load(model, optimize=False).run(kokoro_phonemes()).values()
    return np.asarray(waveform)
