"""Python operators and tokenizers, beside ONNX Runtime with onnxruntime-extensions."""

import argparse
import functools
import statistics
import time
from collections.abc import Callable, Sequence
from pydoc_data.topics import topics
from typing import Any

import numpy as np
import onnxruntime
import onnxruntime_extensions
from onnx import ModelProto, TensorProto, helper

import sprat
import sprat.extensions
from bench.table import Table, duration
from bench.timing import Effort, interleave, speed_up
from bench.vocabularies import exported

Run = Callable[[dict[str, Any]], list[Any]]


def on_sprat(model: ModelProto) -> Run:
    run = sprat.load(model, threads=1).run
    return lambda feed: list(run(feed).values())


def on_peer(model: ModelProto) -> Run:
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(onnxruntime_extensions.get_library_path())
    options.intra_op_num_threads = 1
    run = onnxruntime.InferenceSession(model.SerializeToString(), options).run
    return lambda feed: list(run(None, feed))


def add_row(table: Table, label: str, ours: Sequence[float], peers: Sequence[float]) -> None:
    ratio = speed_up(ours, peers)
    times = (duration(statistics.median(seconds)) for seconds in (ours, peers))
    table.add(label, *times, f"{ratio:.1f}x")


def compare_overheads(effort: Effort) -> None:
    """The function returns its input, so all the time of a run is overhead."""
    for package in sprat.extensions, onnxruntime_extensions:
        package.onnx_op(op_type="Same")(lambda x: x)
    domain = sprat.extensions.default_opset_domain()
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [None]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Same", "x", "y", domain=domain)], "same", [x], [y])
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(domain, 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
    ours, peer = on_sprat(model), on_peer(model)
    table = Table("a Python operator", "Sprat", "extensions", "speed-up")
    for size in 10, 1_000_000:
        feed = {"x": np.random.default_rng(0).random(size, np.float32)}
        np.testing.assert_array_equal(ours(feed), peer(feed))
        times = interleave([functools.partial(ours, feed), functools.partial(peer, feed)], effort)
        add_row(table, f"{size:,} elements", *times)


def paragraphs() -> list[str]:
    """Python's language reference, without repeats, and in ASCII, on which the peer is right."""
    parts = (" ".join(part.split()) for topic in topics.values() for part in topic.split("\n\n"))
    return list(dict.fromkeys(part for part in parts if len(part) > 100 and part.isascii()))


def _timed(run: Run, feeds: Sequence[dict[str, Any]]) -> float:
    start = time.perf_counter()
    for feed in feeds:
        run(feed)
    return (time.perf_counter() - start) / len(feeds)


def compare_tokenizers(effort: Effort) -> None:
    """Each round loads the models afresh, so that no run is of a text that its model has met."""
    texts = paragraphs()
    print(f"\n{len(texts)} paragraphs of {statistics.mean(map(len, texts)):.0f} bytes on average")
    table = Table("a paragraph", "Sprat", "extensions", "speed-up")
    for name in "bert-uncased", "gpt2", "roberta", "clip", "t5", "xlm-roberta":
        model = exported(name)
        feeds = [{model.graph.input[0].name: np.array([text], object)} for text in texts]
        times: tuple[list[float], list[float]] = ([], [])
        for number in range(min(effort.rounds, 3)):
            runs = on_sprat(model), on_peer(model)
            for which in (number % 2, 1 - number % 2):
                times[which].append(_timed(runs[which], feeds))
        differing = sum(not np.array_equal(*(run(feed)[0] for run in runs)) for feed in feeds)
        add_row(table, name + (f" ({differing} differ)" if differing else ""), *times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one round")
    effort = Effort(1, 0.05) if parser.parse_args().quick else Effort(7, 0.1)
    compare_overheads(effort)
    compare_tokenizers(effort)


if __name__ == "__main__":
    main()
