"""Times compiled models through Sprat and through their own runtimes, and prints a table."""

import argparse
import os
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.agreement import disagreements
from bench.compiled import peers
from bench.table import Table, duration
from bench.timing import Effort, interleave, speed_up

# DLR comes first: its own copy of TVM must be linked before a newer one is in the process.
CASES = {
    "graph executor, DLR 1.6": peers.graph_executor,
    "Relax, TVM": peers.relax,
    "forest, TL2cgen": peers.tl2cgen,
}
ROW_COUNTS = (1, 32, 1024)


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.compiled", description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--quick", action="store_true", help="fewer and shorter rounds")
    arguments = parser.parse_args()
    effort = Effort(rounds=3, seconds=0.03) if arguments.quick else Effort(rounds=9, seconds=0.08)
    os.environ["TVM_NUM_THREADS"] = str(arguments.threads)

    with TemporaryDirectory() as folder:
        pairs = {}
        for name, prepare in CASES.items():
            contest = prepare(Path(folder), arguments.threads)
            for count in ROW_COUNTS:
                rows = np.random.default_rng(count).standard_normal((count, peers.FEATURES), "f4")
                pairs[name, count] = contest(rows)

    table = Table("model, peer", "rows", "Sprat", "peer", "speed-up")
    for (name, count), pair in pairs.items():
        if faults := disagreements({"y": pair.ours()}, {"y": pair.theirs()}):
            raise SystemExit(f"{name} disagrees on {count} rows: {faults}")
        ours, theirs = interleave(pair, effort)
        ratio = speed_up(ours, theirs)
        times = (duration(statistics.median(seconds)) for seconds in (ours, theirs))
        table.add(name, count, *times, f"{ratio:.2f}x")


if __name__ == "__main__":
    main()
