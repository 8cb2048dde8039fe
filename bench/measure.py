"""Checks and times one case on every engine."""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import median
from typing import NamedTuple

from bench.agreement import PRECISION_SLACK, Arrays, disagreements, error
from bench.cases import Case
from bench.engines import ENGINES, ORACLE, SPRAT, Runner
from bench.peer import onnxruntime_session
from bench.timing import Effort, interleave, speed_up
from bench.work import multiply_adds, peak_flops

_TRIAL = Effort(rounds=3, seconds=0.03, most_seconds=0.5, least_rounds=1)


class Result(NamedTuple):
    case: Case
    threads: int
    seconds: dict[str, float]  # The median of each engine that could run the case.
    ratio: float  # The faster peer's time over Sprat's: the median of the rounds.
    share_of_peak: float  # Sprat's, or 0 if unknown. Fewer multiplies can take it above 1.


def _judge(case: Case, inputs: Arrays) -> Callable[[str, Arrays], list[str]]:
    """Returns what finds the faults in an engine's outputs."""
    session = onnxruntime_session(case.path(), exact=True)
    names = [output.name for output in session.get_outputs()]
    expected = dict(zip(names, session.run(names, inputs), strict=True))
    if case.original is None:
        return lambda _, got: disagreements(dict(zip(names, got.values(), strict=True)), expected)
    (original,) = onnxruntime_session(case.original(), exact=True).run(None, inputs)

    def faults(engine: str, outputs: Arrays) -> list[str]:
        """The peers are timed on their defaults, however far those are from the original."""
        ours, exact = (error(next(iter(x.values())), original) for x in (outputs, expected))
        if engine != SPRAT or ours <= PRECISION_SLACK * exact:
            return []
        return [f"it is {ours:.2%} from the float32 model, and the exact path {exact:.2%}"]

    return faults


def _fastest(
    engine: str, ways: Iterator[Runner], faults_in: Callable[[Arrays], list[str]]
) -> Runner | None:
    """A way in which OpenVINO fails or disagrees is left out, and reported."""
    runners = []
    try:
        for runner in ways:
            if faults := faults_in(runner.outputs()):
                raise RuntimeError(f"{engine} disagrees with {ORACLE}: {'; '.join(faults)}")
            runners.append(runner)
    except RuntimeError as failure:
        if engine in (SPRAT, ORACLE):
            raise
        print(f"Left out: {engine}: {' '.join(str(failure).split())[-200:]}", file=sys.stderr)
    if len(runners) < 2:
        return runners[0] if runners else None
    times = [min(rounds) for rounds in interleave([r.call for r in runners], _TRIAL)]
    return runners[times.index(min(times))]


def measure(case: Case, thread_counts: Sequence[int], effort: Effort) -> Iterator[Result]:
    path, calls = case.path(), case.calls()
    faults_in = _judge(case, calls[-1])
    is_counted = case.original is None and len(calls) == 1
    flops = 2 * multiply_adds(path, calls[0]) if is_counted else 0
    for threads in thread_counts:
        runners = {
            engine: runner.call
            for engine, ways in ENGINES.items()
            if (runner := _fastest(engine, ways(path, calls, threads), partial(faults_in, engine)))
        }
        times = dict(zip(runners, interleave(list(runners.values()), effort), strict=True))
        del runners
        seconds = {engine: median(rounds) for engine, rounds in times.items()}
        peer = min(seconds.keys() - {SPRAT}, key=seconds.__getitem__)
        ratio = speed_up(times[SPRAT], times[peer])
        yield Result(case, threads, seconds, ratio, flops / seconds[SPRAT] / peak_flops(threads))
