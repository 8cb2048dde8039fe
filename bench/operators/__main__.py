"""Times every operator alone, on small and on large tensors, beside ONNX Runtime."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean, median
from typing import NamedTuple

import sprat
from bench.operators.cases import cases
from bench.operators.nodes import SIZES, Case
from bench.peer import onnxruntime_session
from bench.table import Table, duration
from bench.timing import Effort, interleave, speed_up

# No operator may take more than this many times as long as ONNX Runtime's.
_LIMIT = 1.5

# A glance is enough for a case that is nowhere near the limit.
_NEAR = 1.2
_GLANCE_SECONDS = 0.008
_CLOSE_LOOK = Effort(rounds=5, seconds=0.01)


class Timing(NamedTuple):
    ours: float
    theirs: float
    speed_up: float


def _glance(call: Callable[[], object]) -> float:
    """The median of a few calls, after one that compiles."""
    call()
    times: list[float] = []
    end = time.perf_counter() + _GLANCE_SECONDS
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return median(times)


def _measure(case: Case, threads: int) -> Timing:
    model, inputs = case.model(), case.inputs()
    call = partial(sprat.load(model, threads=threads).run, inputs)
    # Sprat goes first, since ONNX Runtime's threads spin until their session ends.
    ours = _glance(call)
    peer = partial(onnxruntime_session(model, threads, exact=False).run, None, inputs)
    theirs = _glance(peer)
    if ours < _NEAR * theirs:
        return Timing(ours, theirs, theirs / ours)
    rounds = interleave([call, peer], _CLOSE_LOOK)
    return Timing(median(rounds[0]), median(rounds[1]), speed_up(*rounds))


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.operators", description=__doc__)
    parser.add_argument("words", nargs="*", default=[""], help="run the cases whose name has one")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--size", choices=[size.name for size in SIZES])
    arguments = parser.parse_args()

    too_slow = []
    for size in (size for size in SIZES if arguments.size in (None, size.name)):
        chosen = [x for x in cases(size) if any(word in x.name for word in arguments.words)]
        if not chosen:
            parser.error("no case has such a name")
        table = Table(f"{size.name} tensors", "Sprat", "ONNX Runtime", "speed-up", first_width=36)
        ratios = {}
        for case in chosen:
            timing = _measure(case, arguments.threads)
            ratios[case.name] = timing.speed_up
            table.add(case.name, *map(duration, timing[:2]), f"{timing.speed_up:.2f}x")
        worst = min(ratios, key=ratios.__getitem__)
        print(
            f"\n{len(ratios)} {size.name} cases: a geometric mean of "
            f"{geometric_mean(ratios.values()):.2f}x; the worst is {worst}, at {ratios[worst]:.2f}x"
        )
        too_slow += [f"{name} ({size.name})" for name, x in ratios.items() if x * _LIMIT < 1]
    if too_slow:
        print(f"More than {_LIMIT} times as slow: {'; '.join(too_slow)}")


if __name__ == "__main__":
    main()
