"""Prints results as Markdown that also reads well in a terminal."""

import platform
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean

from bench.engines import ENGINES, VERSIONS
from bench.measure import Result
from bench.table import Table, duration
from bench.work import peak_flops


def print_setting(thread_counts: Sequence[int]) -> None:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    peaks = ", ".join(f"{peak_flops(count) / 1e9:.0f} with {count}" for count in thread_counts)
    print(f"{name[1] if name else platform.machine()}. FMA peak in GFLOP/s, by threads: {peaks}.")
    print(", ".join(f"{engine} {version}" for engine, version in VERSIONS.items()) + ".")


def print_results(results: Iterable[Result]) -> None:
    table = Table("case", "threads", *ENGINES, "vs faster peer", "of FMA peak")
    ratios: dict[tuple[int, str], list[float]] = defaultdict(list)
    for case, threads, seconds, ratio, share_of_peak in results:
        times = map(duration, seconds.values())
        table.add(case.name, threads, *times, f"{ratio:.2f}x", f"{share_of_peak:.0%}")
        ratios[threads, case.family].append(ratio)

    table = Table("family", "threads", "geometric mean")
    for (threads, family), values in sorted(ratios.items()):
        table.add(family, threads, f"{geometric_mean(values):.2f}x")
