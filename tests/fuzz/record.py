"""A plug-in for pytest that keeps the models which the tests run, as seeds for the fuzzer.

An ONNX model is kept with its inputs, as a sketch (see sketch.h). Any other is kept as it is.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

import sprat

SEEDS = Path(os.environ["FUZZ_SEEDS"])
LARGEST_SEED = 24_000
LARGEST_TENSOR = 1 << 18
KEPT_BYTES = 512


def keep(target, content, kind):
    """One seed of each kind is enough."""
    if len(content) <= LARGEST_SEED:
        (SEEDS / target).mkdir(parents=True, exist_ok=True)
        (SEEDS / target / hashlib.sha1(repr(kind).encode()).hexdigest()).write_bytes(content)


def sketch_of(model, feed):
    sketch = onnx.ModelProto()
    sketch.CopyFrom(model)
    graph = sketch.graph
    tensors = [(t.name, numpy_helper.to_array(t), "") for t in graph.initializer]
    tensors[:0] = [(name, x, "input") for name, x in feed.items() if isinstance(x, np.ndarray)]
    if any(array.nbytes > LARGEST_TENSOR for _, array, _ in tensors):
        return None
    others = [port for port in graph.input if port.name not in {name for name, _, _ in tensors}]
    for field in ("initializer", "input", "value_info"):
        graph.ClearField(field)
    graph.input.extend(others)
    for name, array, note in tensors:
        graph.initializer.append(numpy_helper.from_array(array, name))
        graph.initializer[-1].doc_string = note
        if array.dtype != np.uint8 or array.ndim != 1:  # Such a vector may be a file.
            graph.initializer[-1].raw_data = graph.initializer[-1].raw_data[:KEPT_BYTES]
    for port in graph.output:
        port.ClearField("type")
    return sketch


def keep_onnx(model, feed):
    nodes = {
        (node.op_type, len(node.input), *(f"{a.name}{a.s[:20]}" for a in node.attribute))
        for node in model.graph.node
    }
    operators = sorted({node.op_type for node in model.graph.node})
    if model.ByteSize() < 4000:
        keep("onnx", model.SerializeToString(), (operators, len(model.functions)))
    if sketch := sketch_of(model, feed):
        is_text = any("Tokenizer" in name or "Decoder" in name for name in operators)
        types = sorted({tensor.data_type for tensor in sketch.graph.initializer})
        target = "tokenizers" if is_text and "ImageDecoder" not in operators else "graphs"
        keep(target, sketch.SerializeToString(), (sorted(nodes), types))


def pytest_configure():
    real_load, real_run = sprat.load, sprat.Model.run

    def load(source, **options):
        model = real_load(source, **options)
        if isinstance(source, bytes) and model.format == "onnx":
            source = onnx.load_from_string(source)
        model.recorded = source if isinstance(source, onnx.ModelProto) else None
        return model

    def run(model, inputs, **options):
        results = real_run(model, inputs, **options)
        if source := vars(model).pop("recorded", None):
            if not isinstance(inputs, dict):
                listed = inputs if isinstance(inputs, list | tuple) else [inputs]
                inputs = dict(zip((spec.name for spec in model.inputs), listed, strict=False))
            with suppress(NotImplementedError, ValueError, onnx.checker.ValidationError):
                keep_onnx(source, inputs)
        return results

    sprat.load, sprat.Model.run = load, run
