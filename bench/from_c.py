"""Times the quickest cases from C beside ONNX Runtime. In the rest, a call's cost is lost."""

import ctypes
from ctypes import POINTER, c_char_p, c_int32, c_size_t, c_void_p
from functools import partial
from pathlib import Path
from statistics import median

import onnx
import onnxruntime

from bench.cases import CASES, Case
from bench.table import Table, duration
from bench.timing import Effort, interleave, speed_up

_LOOPS = Path(__file__).parents[1] / "build" / "bench" / "libfrom_c.so"

# Each case, and how many calls make the cost of leaving Python negligible.
_CALLS = {
    **dict.fromkeys(["perceptron/1", "perceptron/8", "silero-vad", "lstm/1x1"], 200),
    **dict.fromkeys(["lstm/1x100", "rapidocr_cls", "minilm/1x16", "minilm.quantized/1x16"], 1),
}


class _Input(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("dtype", c_int32),
        ("rank", c_size_t),
        ("shape", c_void_p),
        ("data", c_void_p),
        ("bytes", c_size_t),
    )


class _Job(ctypes.Structure):
    _fields_ = (
        ("model", c_char_p),
        ("threads", c_int32),
        ("inputs", POINTER(_Input)),
        ("input_count", c_size_t),
        ("outputs", POINTER(c_char_p)),
        ("output_count", c_size_t),
    )


def _cells(loops: ctypes.CDLL, case: Case, threads: int) -> list[str]:
    (arrays,) = case.calls()
    held = [(name.encode(), x.copy("C"), x.ctypes.shape) for name, x in arrays.items()]
    types = [onnx.helper.np_dtype_to_tensor_dtype(x.dtype) for x in arrays.values()]
    inputs = [
        _Input(name, dtype, x.ndim, ctypes.cast(shape, c_void_p), x.ctypes.data, x.nbytes)
        for (name, x, shape), dtype in zip(held, types, strict=True)
    ]
    outputs = [port.name.encode() for port in onnx.load(case.path()).graph.output]
    lists = (_Input * len(inputs))(*inputs), (c_char_p * len(outputs))(*outputs)
    job = _Job(bytes(case.path()), threads, lists[0], len(inputs), lists[1], len(outputs))
    (library,) = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*")
    calls = [
        loops.start_sprat(ctypes.byref(job)),
        loops.start_onnxruntime(ctypes.byref(job), bytes(library)),
    ]
    count = _CALLS[case.name]
    functions = [partial(loops.repeat, c_void_p(call), count) for call in calls]
    ours, theirs = interleave(functions, Effort(rounds=7, seconds=0.03))
    ratio = speed_up(ours, theirs)
    return [*(duration(median(times) / count) for times in (ours, theirs)), f"{ratio:.2f}x"]


def main() -> None:
    if not _LOOPS.exists():
        print("Not timed from C: that needs ONNX Runtime's headers. See docs/devices.md.")
        return
    loops = ctypes.CDLL(str(_LOOPS))
    loops.start_sprat.restype = loops.start_onnxruntime.restype = c_void_p
    table = Table("from C", "threads", "Sprat", "ONNX Runtime", "speed-up")
    for case in CASES:
        for threads in (1, 2) if case.name in _CALLS else ():
            table.add(case.name, threads, *_cells(loops, case, threads))


if __name__ == "__main__":
    main()
