"""Prints results as Markdown that also reads well in a terminal."""

import platform
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean

from bench.engines import ENGINES, VERSIONS
from bench.measure import Result
from bench.work import peak_flops


class Table:
    """Prints each row as it comes. The first column is text and the rest are numbers."""

    def __init__(self, *titles: str) -> None:
        self._widths = [24, *(max(len(title), 9) for title in titles[1:])]
        print()
        self.add(*titles)
        self.add("-" * self._widths[0], *("-" * (width - 1) + ":" for width in self._widths[1:]))

    def add(self, label: str, *cells: object) -> None:
        padded = (f"{cell:>{width}}" for cell, width in zip(cells, self._widths[1:], strict=True))
        print(f"| {label:<{self._widths[0]}} | {' | '.join(padded)} |", flush=True)


def _duration(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} µs" if seconds < 1e-3 else f"{seconds * 1e3:.2f} ms"


def print_setting(thread_counts: Sequence[int]) -> None:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    peaks = ", ".join(f"{peak_flops(count) / 1e9:.0f} with {count}" for count in thread_counts)
    print(f"{name[1] if name else platform.machine()}. FMA peak in GFLOP/s, by threads: {peaks}.")
    print(", ".join(f"{engine} {version}" for engine, version in VERSIONS.items()) + ".")


def print_results(results: Iterable[Result]) -> None:
    table = Table("case", "threads", *ENGINES, "vs faster peer", "of FMA peak")
    ratios: dict[tuple[int, str], list[float]] = defaultdict(list)
    for case, threads, seconds, ratio, share_of_peak in results:
        times = map(_duration, seconds.values())
        table.add(case.name, threads, *times, f"{ratio:.2f}x", f"{share_of_peak:.0%}")
        ratios[threads, case.family].append(ratio)

    table = Table("family", "threads", "geometric mean")
    for (threads, family), values in sorted(ratios.items()):
        table.add(family, threads, f"{geometric_mean(values):.2f}x")
