from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

import sprat
from sprat.ort._options import RunOptions
from sprat.ort._values import OrtValue, array_at


def run(
    model: sprat.Model,
    inputs: dict[str, Any],
    outputs: Sequence[str],
    out: dict[str, NDArray[Any]] | None,
    options: RunOptions | None,
) -> list[Any]:
    stop = None if options is None else options._stop
    results = model.run(inputs, outputs=outputs, out=out, stop=stop)
    return [results[name] for name in outputs]


class IOBinding:
    """Inputs and outputs that stay bound from one run to the next."""

    def __init__(self, session: object = None) -> None:
        self._inputs: dict[str, Any] = {}
        self._outputs: dict[str, OrtValue | None] = {}  # None for one that each run allocates.
        self._results: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: NDArray[Any]) -> None:
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue.value

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: DTypeLike | int,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        self._inputs[name] = array_at(device_type, element_type, shape, buffer_ptr)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._outputs[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: DTypeLike | int | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        if buffer_ptr is None:
            self._outputs[name] = None
        elif element_type is None or shape is None:
            raise sprat.UsageError("buffer_ptr needs an element_type and a shape")
        else:
            self._outputs[name] = OrtValue(array_at(device_type, element_type, shape, buffer_ptr))

    def get_outputs(self) -> list[OrtValue]:
        return list(self._results)

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [deepcopy(result.value) for result in self._results]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._results = []

    def synchronize_inputs(self) -> None:
        """Does nothing, since all values are in the host's memory."""

    def synchronize_outputs(self) -> None:
        """Does nothing, since a run's results are complete when it returns."""

    def _run(self, model: sprat.Model, options: RunOptions | None) -> None:
        if not self._outputs:
            raise sprat.UsageError("no output is bound")
        out = {name: value.numpy() for name, value in self._outputs.items() if value is not None}
        # Programs bind one buffer as a state's input and as its output, so that input is copied.
        inputs = {name: x.copy() if _overlaps(x, out) else x for name, x in self._inputs.items()}
        results = run(model, inputs, list(self._outputs), out, options)
        self._results = [OrtValue(result) for result in results]


def _overlaps(value: Any, out: dict[str, NDArray[Any]]) -> bool:
    return isinstance(value, np.ndarray) and any(
        np.may_share_memory(value, y) for y in out.values()
    )
