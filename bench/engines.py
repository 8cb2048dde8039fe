"""Each engine, set up in every way that might be its fastest in float32."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import onnxruntime
import openvino

import sprat
from bench.agreement import Arrays


class Runner(NamedTuple):
    """`call` is what is timed: the engine's own Python method and nothing else."""

    call: Callable[[], Any]
    name_results: Callable[[Any], Arrays]

    def outputs(self) -> Arrays:
        return self.name_results(self.call())


def _each(run: Callable[[Arrays], Any], calls: Sequence[Arrays]) -> Callable[[], Any]:
    def in_turn() -> Any:
        for inputs in calls:
            results = run(inputs)
        return results

    return partial(run, calls[0]) if len(calls) == 1 else in_turn


def sprat_runners(path: Path, calls: Sequence[Arrays], threads: int) -> Iterator[Runner]:
    yield Runner(_each(sprat.load(path, threads=threads).run, calls), dict)


def onnxruntime_runners(path: Path, calls: Sequence[Arrays], threads: int) -> Iterator[Runner]:
    def start(sizes: dict[str, int]) -> Any:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.intra_op_num_threads = threads
        options.inter_op_num_threads = 1
        options.log_severity_level = 3
        for symbol, size in sizes.items():
            options.add_free_dimension_override_by_name(symbol, size)
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def runner(session: Any) -> Runner:
        names = [output.name for output in session.get_outputs()]
        return Runner(
            _each(partial(session.run, names), calls),
            lambda results: dict(zip(names, results, strict=True)),
        )

    as_declared = start({})
    yield runner(as_declared)
    sizes = {
        (axis, size)
        for declared in as_declared.get_inputs()
        for axis, size in zip(declared.shape, calls[0][declared.name].shape, strict=True)
        if isinstance(axis, str)
    }
    # Some files give one symbol to axes of different sizes.
    if sizes and len(dict(sizes)) == len(sizes) and len(calls) == 1:
        yield runner(start(dict(sizes)))


def openvino_runners(path: Path, calls: Sequence[Arrays], threads: int) -> Iterator[Runner]:
    core = openvino.Core()
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
    }

    def runner(model: Any) -> Runner:
        compiled = core.compile_model(model, "CPU", settings)
        if compiled.get_property("INFERENCE_NUM_THREADS") < threads:
            # In latency mode it leaves a core's second hardware thread idle unless told.
            compiled = core.compile_model(model, "CPU", settings | {"ENABLE_HYPER_THREADING": True})
        request = compiled.create_infer_request()
        return Runner(
            _each(partial(request.infer, share_inputs=True, share_outputs=True), calls),
            lambda results: {str(i): results[port] for i, port in enumerate(compiled.outputs)},
        )

    model = core.read_model(path)
    yield runner(model)
    if model.is_dynamic() and len(calls) == 1:
        model.reshape({name: list(array.shape) for name, array in calls[0].items()})
        yield runner(model)


SPRAT = "Sprat"
ORACLE = "ONNX Runtime"
ENGINES = {SPRAT: sprat_runners, ORACLE: onnxruntime_runners, "OpenVINO": openvino_runners}
VERSIONS = {
    SPRAT: sprat.__version__,
    ORACLE: onnxruntime.__version__,
    "OpenVINO": openvino.__version__.split("-")[0],
}
