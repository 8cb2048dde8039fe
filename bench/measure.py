"""Checks and times one case on every engine."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from bench.agreement import Arrays, disagreements
from bench.cases import Case
from bench.engines import ENGINES, ORACLE, SPRAT, Runner
from bench.models import model_path
from bench.timing import Effort, interleave
from bench.work import multiply_adds, peak_flops

_TRIAL = Effort(rounds=3, seconds=0.03)


class Result(NamedTuple):
    case: Case
    threads: int
    seconds: dict[str, float]  # Each engine's median.
    ratio: float  # The faster peer's time over Sprat's: the median of the rounds.
    share_of_peak: float  # Sprat's. Winograd's fewer multiplies can take it above 1.


def _fastest(engine: str, runners: list[Runner], expected: Arrays) -> Runner:
    for runner in runners:
        if faults := disagreements(runner.outputs(), expected):
            raise SystemExit(f"{engine} disagrees with {ORACLE}: {'; '.join(faults)}")
    if len(runners) == 1:
        return runners[0]
    times = [median(rounds) for rounds in interleave([r.call for r in runners], _TRIAL)]
    return runners[times.index(min(times))]


def measure(case: Case, thread_counts: Sequence[int], effort: Effort) -> Iterator[Result]:
    path, inputs = model_path(case.model), case.inputs()
    flops = 2 * multiply_adds(path, inputs)
    for threads in thread_counts:
        ways = {engine: list(set_up(path, inputs, threads)) for engine, set_up in ENGINES.items()}
        expected = ways[ORACLE][0].outputs()
        calls = [_fastest(engine, ways.pop(engine), expected).call for engine in ENGINES]

        times = dict(zip(ENGINES, interleave(calls, effort), strict=True))
        seconds = {engine: median(rounds) for engine, rounds in times.items()}
        peer = min(seconds.keys() - {SPRAT}, key=seconds.__getitem__)
        ratio = median(a / b for a, b in zip(times[peer], times[SPRAT], strict=True))
        yield Result(case, threads, seconds, ratio, flops / seconds[SPRAT] / peak_flops(threads))
