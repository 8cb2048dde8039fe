"""calls MODEL SIZE...: see Caller in programs.py."""

import sys
import time

import numpy as np

import sprat

model = sprat.load(sys.argv[1], threads=1)
x = np.full([int(size) for size in sys.argv[2:]], 0.5, np.float32)


def repeat(count: int) -> int:
    failures = 0
    for _ in range(count):
        try:
            model.run({"x": x})
        except sprat.InputError:
            failures += 1
    return failures


for line in sys.stdin:
    start = time.perf_counter()
    failed = repeat(int(line))
    print(time.perf_counter() - start, failed, flush=True)
