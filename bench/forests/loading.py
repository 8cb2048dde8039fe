"""The time and the memory that loading takes, each time in a fresh process."""

import gc
import multiprocessing
import time
from statistics import median
from typing import Any

import sprat
from bench.forests.cases import Case, load_in_library
from bench.memory import private_bytes
from bench.table import Table, duration

_ROUNDS = 5


def _measure(case: Case, in_sprat: bool) -> tuple[float, int]:
    # Sprat never opens a pickle, so it starts from the object.
    source: Any = load_in_library(case) if in_sprat and case.library == "sklearn" else case.file
    gc.disable()
    before, start = private_bytes(), time.perf_counter()
    model = sprat.load(source) if in_sprat else load_in_library(case)
    cost = time.perf_counter() - start, private_bytes() - before
    del model
    return cost


def report_loading(cases: list[Case]) -> None:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["bench.forests.__main__"])
    table = Table("case", "Sprat's load", "library's", "Sprat's memory", "library's")
    with context.Pool(1, maxtasksperchild=1) as pool:
        for case in cases:
            costs = [
                [pool.apply(_measure, (case, in_sprat)) for _ in range(_ROUNDS)]
                for in_sprat in (True, False)
            ]
            table.add(
                case.name,
                *(duration(median(seconds for seconds, _ in own)) for own in costs),
                *(f"{median(size for _, size in own) / 1e6:.1f} MB" for own in costs),
            )
