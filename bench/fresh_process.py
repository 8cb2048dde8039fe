"""Work that is measured in a process of its own."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

from bench.agreement import Arrays
from bench.memory import peak_bytes, reset_peak

Run = Callable[[Arrays], Any]
T = TypeVar("T")


def in_fresh_processes(*works: Callable[[], T]) -> list[T]:
    """Runs them all at once."""
    with ProcessPoolExecutor(len(works), get_context("spawn"), max_tasks_per_child=1) as pool:
        return [job.result() for job in [pool.submit(work) for work in works]]


def _loader(engine: str, threads: int) -> Callable[[Path], Run]:
    if engine == "sprat":
        import sprat

        return lambda path: sprat.load(path, threads=threads).run
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    return lambda path: partial(onnxruntime.InferenceSession(path, options).run, None)


def start_and_run(engine: str, path: Path, calls: Sequence[Arrays]) -> tuple[float, int]:
    """The seconds to load and give the first result, and the most memory that all calls added."""
    load = _loader(engine, threads=2)
    before, start = reset_peak(), time.perf_counter()
    run = load(path)
    run(calls[0])
    seconds = time.perf_counter() - start
    for inputs in calls:
        run(inputs)
    return seconds, peak_bytes() - before


def runs_per_second(run: Run, inputs: Arrays, start: float, seconds: float) -> float:
    """`start` is on the monotonic clock, which all processes share."""
    run(inputs)
    time.sleep(start - time.monotonic())
    count = 0
    while (elapsed := time.monotonic() - start) < seconds:
        run(inputs)
        count += 1
    return count / elapsed


def runs_per_second_alone(path: Path, inputs: Arrays, start: float, seconds: float) -> float:
    return runs_per_second(_loader("sprat", threads=1)(path), inputs, start, seconds)
