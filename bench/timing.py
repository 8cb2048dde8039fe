"""Times several functions side by side, so that the machine's drift reaches them all alike."""

import math
import time
import timeit
from collections.abc import Callable, Sequence
from statistics import median
from typing import NamedTuple

_NAP_SECONDS = 0.005
_IDLE_SHARE = 0.1
_PATIENCE_SECONDS = 10

# In a call this long, waking the threads and filling the caches are lost in the noise.
_WARM_SECONDS = 0.2


class Effort(NamedTuple):
    rounds: int
    seconds: float  # For one function in one round.

    # Slow calls vary little, so a limit on the whole may end them after fewer rounds.
    most_seconds: float = math.inf
    least_rounds: int = 3


def wait_until_idle() -> None:
    """Returns once no thread of this process is spinning, as a peer's do after a run."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    quiet_naps = 0
    # The kernel accounts for a running thread only at each tick, which one nap can miss.
    while quiet_naps < 3:
        if time.monotonic() > deadline:
            raise RuntimeError("a thread is still busy, so timings would not be fair")
        before = time.process_time()
        time.sleep(_NAP_SECONDS)
        quiet = time.process_time() - before < _IDLE_SHARE * _NAP_SECONDS
        quiet_naps = quiet_naps + 1 if quiet else 0


def _time_alone(function: Callable[[], object], seconds: float) -> float:
    """The seconds that a call takes, once its threads are awake and its weights are in cache."""
    wait_until_idle()
    calls, start = 0, time.perf_counter()
    while calls == 0 or time.perf_counter() - start < seconds / 4:
        function()
        calls += 1
    elapsed = time.perf_counter() - start
    if calls == 1 and elapsed > max(seconds, _WARM_SECONDS):
        return elapsed
    calls = max(1, round(calls * seconds / elapsed))
    return timeit.timeit(function, number=calls) / calls


def interleave(functions: Sequence[Callable[[], object]], effort: Effort) -> list[list[float]]:
    """For each function, the seconds that a call took in each round."""
    times: list[list[float]] = [[] for _ in functions]
    start = time.monotonic()
    for number in range(effort.rounds):
        if number >= effort.least_rounds and time.monotonic() - start > effort.most_seconds:
            break
        for turn in range(len(functions)):
            which = (number + turn) % len(functions)
            times[which].append(_time_alone(functions[which], effort.seconds))
    return times


def speed_up(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """The median of the rounds' own ratios, which the machine's drift does not reach."""
    return median(b / a for a, b in zip(ours, theirs, strict=True))
