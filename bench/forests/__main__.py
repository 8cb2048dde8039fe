import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from statistics import geometric_mean, median
from typing import Any

from threadpoolctl import threadpool_limits

from bench.forests.cases import CASES, MOST_ROWS, Case, rows_to_score, train
from bench.forests.conversions import LeftOutError
from bench.forests.engines import OWN, PEERS, Scorer, reads, share_of_wrong_rows
from bench.forests.loading import report_loading
from bench.table import Table, duration
from bench.timing import Effort, interleave, wait_until_idle

_ENGINES = OWN | PEERS


def _scorers(case: Case, threads: int, rows: Any, notes: set[str]) -> dict[str, Scorer]:
    """Those that load the model and agree with its library."""
    scorers = {}
    expected = OWN["library"](case, threads)(rows)()
    for name, engine in _ENGINES.items():
        if not reads(name, case):
            continue
        try:
            scorer = engine(case, threads)
        except LeftOutError as error:
            notes.add(f"{name} is left out of {case.name}: {error}")
            continue
        wrong = share_of_wrong_rows(scorer(rows)(), expected)
        if wrong and name in OWN:
            raise SystemExit(f"{name} is wrong on {wrong:.1%} of the rows of {case.name}")
        # A peer that rounds thresholds gets a few rows wrong, which costs it no time.
        if wrong > 0.01:
            notes.add(f"{name} is left out of {case.name}: it is wrong on {wrong:.0%} of the rows")
        else:
            scorers[name] = scorer
    return scorers


def _time_long_calls(calls: list[Callable[[], object]], rounds: int) -> list[list[float]]:
    """Such a call warms itself up."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds):
        for call, own in zip(calls, times, strict=True):
            wait_until_idle()
            start = time.perf_counter()
            call()
            own.append(time.perf_counter() - start)
    return times


def _time(scorers: dict[str, Scorer], rows: Any, rounds: int) -> dict[str, float]:
    calls = [scorer(rows) for scorer in scorers.values()]
    if len(rows) == MOST_ROWS:
        times = _time_long_calls(calls, rounds)
    else:
        times = interleave(calls, Effort(rounds + 2, 0.04))
    return dict(zip(scorers, map(median, times), strict=True))


def _report_speed(cases: list[Case], sizes: list[int], threads: int, rounds: int) -> None:
    table = Table("case", "rows", *_ENGINES, "vs library", "vs others")
    ratios: dict[tuple[int, str], list[float]] = defaultdict(list)
    notes: set[str] = set()
    for case in cases:
        rows = rows_to_score(case)
        scorers: dict[int, dict[str, Scorer]] = {}
        for size in sizes:
            used = 1 if size == 1 else threads  # More would only slow the peers down.
            with threadpool_limits(used, "openmp"):
                scorers[used] = scorers.get(used) or _scorers(case, used, rows[:2000], notes)
                times = _time(scorers[used], rows[:size], rounds)
            ours = times["Sprat"]
            # CatBoost's own engine is one of those that are built for speed.
            is_rival = size == 1 or case.library == "catboost"
            others = [
                t for name, t in times.items() if name in PEERS or (name == "library" and is_rival)
            ]
            if case.library != "catboost":
                ratios[size, "library"].append(times["library"] / ours)
            if others:
                ratios[size, "others"].append(min(others) / ours)
            table.add(
                case.name,
                f"{size:,}",
                *(duration(times[name]) if name in times else "" for name in _ENGINES),
                f"{times['library'] / ours:.1f}x",
                f"{min(others) / ours:.1f}x" if others else "",
            )
    table = Table("rows", "vs library", "least", "vs others", "least")
    for size in sizes:
        lists = [ratios[size, kind] for kind in ("library", "others")]
        cells = [f"{f(own):.1f}x" if own else "" for own in lists for f in (geometric_mean, min)]
        table.add(f"{size:,}", *cells)
    print("", *sorted(notes), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.forests")
    parser.add_argument("names", nargs="*", help="run the cases whose names start with these")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--rows", type=int, nargs="*", default=[1, 100, MOST_ROWS])
    parser.add_argument("--only", choices=["preparing", "loading", "speed"])
    arguments = parser.parse_args()
    cases = [case for case in CASES if case.name.startswith(tuple(arguments.names or [""]))]
    for case in cases:
        train(case)
        if arguments.only == "preparing":
            notes: set[str] = set()
            print(
                case.name,
                *_scorers(case, 1, rows_to_score(case)[:2000], notes),
                *notes,
                sep=", ",
                flush=True,
            )
    if arguments.only in (None, "loading"):
        report_loading(cases)
    if arguments.only in (None, "speed"):
        _report_speed(cases, arguments.rows, arguments.threads, arguments.rounds)


if __name__ == "__main__":
    main()
