"""Kokoro, cut so that it can be checked.

It takes the phase of spectral bins that hold only rounding error, so no two engines give the same
waveform; nor does ONNX Runtime with and without its rewrites. The cut model is fed ONNX Runtime's
spectrum, and also returns the well-conditioned part of what the spectrum is made from.
"""

from pathlib import Path

import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from onnx import helper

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
    model.graph.input.append(
        helper.make_tensor_value_info("spectrum", onnx.TensorProto.FLOAT, None)
    )
    for node in model.graph.node:
        node.input[:] = ["spectrum" if name == _SPECTRUM else name for name in node.input]
    onnx.save(model, path)


def inputs_of_cut() -> Arrays:
    session = onnxruntime.InferenceSession(_with_output(_SPECTRUM).SerializeToString())
    return {**kokoro_phonemes(), "spectrum": session.run([_SPECTRUM], kokoro_phonemes())[0]}
