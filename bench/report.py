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

# By thread count and family.
Ratios = dict[int, dict[str, list[float]]]

# So that no one family can carry the overall mean.
_MOST_COUNTED = 4.0


def print_setting(thread_counts: Sequence[int]) -> None:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    peaks = ", ".join(f"{peak_flops(count) / 1e9:.0f} with {count}" for count in thread_counts)
    print(f"{name[1] if name else platform.machine()}. FMA peak in GFLOP/s, by threads: {peaks}.")
    print(", ".join(f"{engine} {version}" for engine, version in VERSIONS.items()) + ".")


def print_results(results: Iterable[Result]) -> Ratios:
    table = Table("case", "threads", *ENGINES, "vs faster peer", "of FMA peak")
    ratios: Ratios = defaultdict(lambda: defaultdict(list))
    for case, threads, seconds, ratio, share in results:
        times = (duration(seconds[engine]) if engine in seconds else "" for engine in ENGINES)
        table.add(
            case.name, threads, *times, f"{ratio:.2f}x", f"{share:.0%}" if share >= 0.005 else ""
        )
        ratios[threads][case.family].append(ratio)

    table = Table("family", *(f"threads: {threads}" for threads in ratios))
    means = [{name: geometric_mean(x) for name, x in each.items()} for each in ratios.values()]
    for family in means[0]:
        table.add(family, *(f"{mean[family]:.2f}x" for mean in means))
    overall = (geometric_mean(min(x, _MOST_COUNTED) for x in mean.values()) for mean in means)
    table.add("all", *(f"{mean:.2f}x" for mean in overall))
    return ratios
