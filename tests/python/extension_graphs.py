"""Builds models that use custom operators, and runs them on Sprat or on the real peer."""

from types import SimpleNamespace

import numpy as np
import onnxruntime
import onnxruntime_extensions

import sprat.extensions
import sprat.ort
from graphs import importing, make_model, node

CONTRIB, EXTENSIONS = "ai.onnx.contrib", "com.microsoft.extensions"


def texts(*items):
    return np.array(items, dtype=object)


def custom(op_type, inputs, outputs, domain=CONTRIB, **attributes):
    return node(op_type, inputs, outputs, domain=domain, **attributes)


def with_domains(model, *domains):
    return importing(model, *domains or [CONTRIB])


def one_node(op_type, inputs, output_types, domain=CONTRIB, **attributes):
    """A model of one node, whose inputs take any shape and the types of these examples."""
    given = {f"x{i}": (np.asarray(example).dtype, None) for i, example in enumerate(inputs)}
    results = {f"y{i}": (dtype, None) for i, dtype in enumerate(output_types)}
    only = custom(op_type, given, results, domain, name="it", **attributes)
    return with_domains(make_model([only], given, results), domain)


def _runtime(ort, extensions):
    """One program, which differs only in what it has imported."""

    def load(model):
        """A function from the inputs in order to a list of the outputs."""
        options = ort.SessionOptions()
        options.register_custom_ops_library(extensions.get_library_path())
        options.intra_op_num_threads = 1
        session = ort.InferenceSession(model.SerializeToString(), options)
        names = [value.name for value in model.graph.input]
        return lambda *inputs: session.run(None, dict(zip(names, inputs, strict=True)))

    def run(op_type, inputs, output_types, *domain, **attributes):
        return load(one_node(op_type, inputs, output_types, *domain, **attributes))(*inputs)

    return SimpleNamespace(extensions=extensions, load=load, run=run)


SPRAT = _runtime(sprat.ort, sprat.extensions)
RUNTIMES = {"sprat": SPRAT, "peer": _runtime(onnxruntime, onnxruntime_extensions)}


def lists(arrays):
    return [array.tolist() for array in arrays]
