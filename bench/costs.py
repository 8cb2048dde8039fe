"""What a model costs beside its runs: starting, memory, new shapes, callers and idling."""

import argparse
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import sprat
from bench.agreement import Arrays
from bench.cases import CASES
from bench.fresh_process import (
    in_fresh_processes,
    runs_per_second,
    runs_per_second_alone,
    start_and_run,
)
from bench.inputs import tokens
from bench.table import Table, duration

_LARGE_BYTES = 40e6


def _cases(*names: str) -> Iterator[tuple[str, Path, Arrays]]:
    for case in CASES:
        if case.name in names:
            yield case.name, case.path(), dict(case.calls()[0])


def starting() -> None:
    table = Table(
        "load and first result", "Sprat", "ONNX Runtime", "ratio", "MB", "its MB", "ratio"
    )
    for name, path, inputs in _cases(
        *("resnet18/1", "resnet50/1", "convnext_t/1", "minilm/1x128", "bert_base/1x128"),
        *("vit_b/1", "sentiment/8", "minilm.q4/1x128", "distilgpt2/24_tokens", "piper"),
    ):
        assert path.stat().st_size >= _LARGE_BYTES
        works = [partial(start_and_run, engine, path, [inputs]) for engine in ("sprat", "ort")]
        rounds = [[in_fresh_processes(work)[0] for work in works] for _ in range(3)]
        (ours, our_bytes), (theirs, their_bytes) = np.median(rounds, axis=0)
        memory = (f"{count / 1e6:.0f}" for count in (our_bytes, their_bytes))
        times = duration(ours), duration(theirs), f"{ours / theirs:.2f}"
        table.add(name, *times, *memory, f"{our_bytes / their_bytes:.2f}")


def _line_of_text(width: int) -> Arrays:
    return {"x": np.ones((1, 3, 48, width), np.float32)}


def _seconds(run: Callable[[Arrays], Any], inputs: Arrays) -> float:
    start = time.perf_counter()
    run(inputs)
    return time.perf_counter() - start


def new_shapes() -> None:
    paths = {name: path for name, path, _ in _cases("minilm/1x16", "reranker/8", "rapidocr_rec")}
    table = Table("a new shape", "repeated", "extra", "allowed", first_width=28)
    rows: list[tuple[str, str, Callable[[int], Arrays], range]] = [
        ("minilm, 4 to 24 tokens", "minilm/1x16", partial(tokens, 1), range(4, 25)),
        ("minilm, 100 to 140 tokens", "minilm/1x16", partial(tokens, 1), range(100, 141, 2)),
        ("reranker, 4 to 24 tokens", "reranker/8", partial(tokens, 1), range(4, 25)),
        ("rapidocr_rec, 40 to 200 wide", "rapidocr_rec", _line_of_text, range(40, 201, 8)),
    ]
    for label, name, inputs, sizes in rows:
        run = sprat.load(paths[name], threads=2).run
        run(inputs(sizes.stop))
        times = [[_seconds(run, feed) for _ in range(2)] for feed in map(inputs, sizes)]
        repeated, extra = median(b for _, b in times), median(a - b for a, b in times)
        table.add(label, *map(duration, (repeated, extra, max(0.1 * repeated, 0.3e-3))))


def many_shapes() -> None:
    ((_, path, _),) = _cases("reranker/8")
    sizes = [(batch, length) for batch in range(1, 41) for length in range(2, 127)]
    np.random.default_rng(0).shuffle(sizes)
    work = partial(_memory_after, path)
    largest, after_all = (in_fresh_processes(partial(work, x))[0] for x in ([max(sizes)], sizes))
    table = Table("memory after", "the largest alone", f"{len(sizes):,} shapes")
    table.add("reranker", *(f"{count / 1e6:.1f} MB" for count in (largest, after_all)))


def _memory_after(path: Path, sizes: list[tuple[int, int]]) -> int:
    """All but the first token are padding, so that thousands of runs are quick."""
    padded = tokens(*max(sizes))
    padded["attention_mask"][:, 1:] = 0
    calls = [{name: x[:batch, :length] for name, x in padded.items()} for batch, length in sizes]
    return start_and_run("sprat", path, calls)[1]


def callers() -> None:
    table = Table("runs a second", "two threads", "two processes", "idle CPU time")
    for name, path, inputs in _cases("mobilenet_v2/1", "minilm/1x16", "rapidocr_cls"):
        run = sprat.load(path, threads=1).run
        with ThreadPoolExecutor(2) as pool:
            start = time.monotonic() + 0.2
            jobs = [pool.submit(runs_per_second, run, inputs, start, 1) for _ in range(2)]
        alone = partial(runs_per_second_alone, path, inputs, time.monotonic() + 4, 1)
        rates = sum(job.result() for job in jobs), sum(in_fresh_processes(alone, alone))
        model = sprat.load(path, threads=2)
        model.run(inputs)
        time.sleep(0.05)
        before = time.process_time()
        time.sleep(0.5)
        table.add(name, *(f"{x:.0f}" for x in rates), duration(time.process_time() - before))


def main() -> None:
    parts = {part.__name__: part for part in (starting, new_shapes, many_shapes, callers)}
    parser = argparse.ArgumentParser("python -m bench.costs", description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=f"of {', '.join(parts)}")
    for name in parser.parse_args().parts:
        parts[name]()


if __name__ == "__main__":
    main()
