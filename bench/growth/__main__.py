"""Loads and runs each model once, at one size and at ten times that, in fresh processes.

Times are the CPU's, on one thread, so a busy machine changes them little.
"""

import argparse
import re
from collections.abc import Callable

from bench.growth.costs import Cost, csv_cost, model_cost
from bench.growth.forests import FEATURES, FORESTS
from bench.growth.graphs import GRAPHS, attention, in_a_row, residual
from bench.table import Table


def _cases() -> dict[str, Callable[[int], Cost]]:
    """Each takes 1 or 10."""

    def sized(make: Callable[[int], bytes], size: int, *shape: int) -> Callable[[int], Cost]:
        return lambda times: model_cost(make(size * times), *shape)

    network, layer = in_a_row(residual)(30), in_a_row(attention)(1)
    causal = in_a_row(lambda op, x: op("Attention", x, x, x, is_causal=1))(1)
    return {
        **{f"5,000 nodes: {name}": sized(make, 5000, 1, 8, 8, 8) for name, make in GRAPHS.items()},
        "30,000 nodes: elementwise": sized(GRAPHS["elementwise"], 30_000, 1, 8, 8, 8),
        **{
            f"2,000 trees: {name}": sized(make, 2000, 100, FEATURES)
            for name, make in FORESTS.items()
        },
        "batch of 32 images": lambda times: model_cost(network, 32 * times, 8, 64, 64),
        "image of 512 x 512": lambda times: model_cost(
            network, 1, 8, *[round(512 * times**0.5)] * 2
        ),
        "attention on 1,000 tokens": lambda times: model_cost(layer, 1, 8, 1000 * times, 8),
        "the same, causal": lambda times: model_cost(causal, 1, 8, 1000 * times, 8),
        "CSV of 200,000 rows": lambda times: csv_cost(200_000 * times),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.growth", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="for the cases' names")
    pattern = parser.parse_args().pattern
    table = Table("case", "seconds", "at 10x", "growth", "MB", "at 10x", "growth", first_width=34)
    for name, measure in _cases().items():
        if not re.search(pattern, name):
            continue
        (seconds, size), (more_seconds, larger) = measure(1), measure(10)
        times = f"{seconds:.3f}", f"{more_seconds:.3f}", f"{more_seconds / seconds:.1f}x"
        table.add(name, *times, f"{size / 1e6:.0f}", f"{larger / 1e6:.0f}", f"{larger / size:.1f}x")


if __name__ == "__main__":
    main()
