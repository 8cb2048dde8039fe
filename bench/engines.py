"""Each engine, set up in every way that might be its fastest in float32."""

from collections.abc import Callable, Iterator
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


def sprat_runners(path: Path, inputs: Arrays, threads: int) -> Iterator[Runner]:
    model = sprat.load(path, threads=threads)
    yield Runner(lambda: model.run(inputs), dict)


def onnxruntime_runners(path: Path, inputs: Arrays, threads: int) -> Iterator[Runner]:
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
            lambda: session.run(names, inputs),
            lambda results: dict(zip(names, results, strict=True)),
        )

    as_declared = start({})
    yield runner(as_declared)
    sizes = {
        axis: size
        for declared in as_declared.get_inputs()
        for axis, size in zip(declared.shape, inputs[declared.name].shape, strict=True)
        if isinstance(axis, str)
    }
    if sizes:
        yield runner(start(sizes))


def openvino_runners(path: Path, inputs: Arrays, threads: int) -> Iterator[Runner]:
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
            lambda: request.infer(inputs, share_inputs=True, share_outputs=True),
            lambda results: {port.any_name: results[port] for port in compiled.outputs},
        )

    model = core.read_model(path)
    yield runner(model)
    if model.is_dynamic():
        model.reshape({name: list(array.shape) for name, array in inputs.items()})
        yield runner(model)


SPRAT = "Sprat"
ORACLE = "ONNX Runtime"
ENGINES = {SPRAT: sprat_runners, ORACLE: onnxruntime_runners, "OpenVINO": openvino_runners}
VERSIONS = {
    SPRAT: sprat.__version__,
    ORACLE: onnxruntime.__version__,
    "OpenVINO": openvino.__version__.split("-")[0],
}
