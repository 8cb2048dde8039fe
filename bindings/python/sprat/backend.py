"""Sprat as an ONNX backend, for `onnx.backend.test` and tools built on that interface.

This module needs the `onnx` package. Keyword arguments are those of `sprat.load`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend.base import BackendRep, namedtupledict

import sprat


class PreparedModel(BackendRep):
    def __init__(self, model: sprat.Model) -> None:
        self.model = model
        self._results = namedtupledict("Outputs", [spec.name for spec in model.outputs])

    def run(self, inputs: Any, **options: Any) -> tuple[Any, ...]:
        """Takes the inputs by name or by position. The results can be indexed in both ways."""
        if isinstance(inputs, list | tuple) and len(inputs) == len(self.model.inputs):
            inputs = {spec.name: x for spec, x in zip(self.model.inputs, inputs, strict=True)}
        outputs = self.model.run(inputs, **options)
        return self._results(*(outputs[spec.name] for spec in self.model.outputs))


def supports_device(device: str) -> bool:
    """Whether a device such as "CPU" or "CUDA:1" can be used."""
    name = device.lower()
    return name == "cpu" or any(
        found.available and name in (found.name, found.name.partition(":")[0])
        for found in sprat.devices()
    )


def prepare(model: onnx.ModelProto, device: str = "CPU", **options: Any) -> PreparedModel:
    # ONNX's test runner hands its own tolerances on to the backend.
    options = {name: value for name, value in options.items() if name not in ("rtol", "atol")}
    return PreparedModel(sprat.load(model, device=device.lower(), **options))


def run_model(
    model: onnx.ModelProto, inputs: Any, device: str = "CPU", **options: Any
) -> tuple[Any, ...]:
    return prepare(model, device, **options).run(inputs)


def run_node(
    node: onnx.NodeProto,
    inputs: Any,
    device: str = "CPU",
    outputs_info: object = None,
    *,
    opset_version: int | None = None,
    **options: Any,
) -> tuple[Any, ...]:
    """Runs one node on tensors, by default in the newest opset. `outputs_info` is not needed."""
    if not isinstance(inputs, Mapping):
        inputs = dict(zip(filter(None, node.input), inputs, strict=True))
    arrays = {name: np.asanyarray(value) for name, value in inputs.items()}
    graph = helper.make_graph(
        [node],
        node.op_type,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in arrays.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in node.output if name],
    )
    opset = helper.make_opsetid(node.domain, opset_version or onnx.defs.onnx_opset_version())
    return run_model(helper.make_model(graph, opset_imports=[opset]), arrays, device, **options)
