"""The seconds on a CPU and the most bytes that a job takes, in a fresh process."""

import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import sprat
from bench.fresh_process import in_fresh_processes
from bench.growth.forests import FEATURES, lightgbm_file
from bench.memory import peak_bytes, reset_peak

Cost = tuple[float, int]


def _load_and_run(path: Path, shape: tuple[int, ...]) -> Cost:
    x = np.random.default_rng(0).standard_normal(shape, np.float32)
    before, start = reset_peak(), time.thread_time()
    sprat.load(path, threads=1).run(x)
    return time.thread_time() - start, peak_bytes() - before


def model_cost(file: bytes, *shape: int) -> Cost:
    with tempfile.NamedTemporaryFile() as saved:
        Path(saved.name).write_bytes(file)
        return in_fresh_processes(partial(_load_and_run, Path(saved.name), shape))[0]


def csv_cost(rows: int) -> Cost:
    with tempfile.TemporaryDirectory() as name:
        model, table = Path(name) / "model", Path(name) / "rows.csv"
        model.write_bytes(lightgbm_file(100))
        table.write_text((",".join(["-0.123456"] * FEATURES) + "\n") * rows)
        command = Path(sprat.__file__).parent / "bin" / "sprat"
        words = [command, "run", model, table, "-o", f"{name}/scores.csv", "--threads=1"]
        process = subprocess.Popen([str(word) for word in words])
        # The peak that wait4 reports would be this process's own, from before the exec.
        peak = 0
        while so_far := peak_bytes(process.pid):
            peak = so_far
            time.sleep(0.002)
        _, code, usage = os.wait4(process.pid, 0)
        if code != 0:
            raise RuntimeError("the command failed")
        return usage.ru_utime + usage.ru_stime, peak
