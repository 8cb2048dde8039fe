"""Times quantised models beside ONNX Runtime: python -m bench.quantised [NAME ...]"""

import argparse
from functools import partial
from statistics import median

import sprat
from bench.agreement import Arrays, error
from bench.inputs import images, tokens
from bench.models import model_path
from bench.peer import onnxruntime_session
from bench.table import Table
from bench.timing import Effort, interleave

# A name is the float32 model's, a dot, and the precision.
MINILM = [
    f"minilm.{name}" for name in ("quantized", "int8", "uint8", "q4", "q4f16", "bnb4", "fp16")
]
RESNET = ["resnet50.qdq", "resnet50.qlinear"]


def _row(name: str, inputs: Arrays, threads: int) -> list[str]:
    path = model_path(name)
    model = sprat.load(path, threads=threads)
    default, exact = (onnxruntime_session(path, threads, exact=exact) for exact in (False, True))
    original = onnxruntime_session(model_path(name.split(".")[0]), exact=True).run(None, inputs)[0]
    results = [next(iter(model.run(inputs).values()))]
    results += [session.run(None, inputs)[0] for session in (default, exact)]
    calls = [
        partial(model.run, inputs),
        *(partial(session.run, None, inputs) for session in (default, exact)),
    ]
    times = interleave(calls, Effort(rounds=5, seconds=0.06))
    cells = [
        f"{1000 * median(t):.2f} ({error(r, original):.1%})"
        for t, r in zip(times, results, strict=True)
    ]
    size = "x".join(map(str, next(iter(inputs.values())).shape))
    return [name, size, *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=MINILM + RESNET)
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    table = Table("model", "input", "Sprat", "ONNX Runtime", "its exact path")
    for name in arguments.names:
        is_text = name.startswith("minilm")
        for inputs in [tokens(1, 16), tokens(1, 128)] if is_text else [images(1)]:
            table.add(*_row(name, inputs, arguments.threads))


if __name__ == "__main__":
    main()
