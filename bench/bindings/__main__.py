"""Times one call from each language, each in its own process, in turns."""

import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import onnx

from bench.bindings.programs import HERE, RUBY, Caller, build_rust, commands
from bench.models import model_path
from bench.table import Table, duration

_ROUNDS = 15
_TURN_SECONDS = 0.02
_IMAGE = (1, 3, 224, 224)
_LEAK_CALLS = 100_000


def _image_model(operator: str, folder: Path) -> Path:
    """One step that costs little, so that moving the image is what is timed."""
    text = f"""<ir_version: 8, opset_import: ["" : 17]>
        image (float[n, 3, 224, 224] x) => (float[n, 3, h, w] y) {{ y = {operator}(x) }}"""
    onnx.save(onnx.parser.parse_model(text), path := folder / f"{operator}.onnx")
    return path


def _seconds(caller: Caller, count: int) -> float:
    batch = caller.call(count)
    if batch.failures > 0:
        raise RuntimeError("a call failed")
    return batch.seconds / count


def _rounds(programs: dict[str, list[str]], model: Path, shape: Sequence[int]) -> list[list[float]]:
    with ExitStack() as stack:
        callers = [stack.enter_context(Caller(words, model, shape)) for words in programs.values()]
        warm = [min(_seconds(caller, 3) for _ in range(3)) for caller in callers]
        counts = [max(2, round(_TURN_SECONDS / seconds)) for seconds in warm]
        rounds = [list(map(_seconds, callers, counts)) for _ in range(_ROUNDS)]
    return [list(times) for times in zip(*rounds, strict=True)]


def _calls(programs: dict[str, list[str]], folder: Path) -> None:
    tiny = _rounds(programs, model_path("perceptron"), (1, 32))
    image_in = _rounds(programs, _image_model("GlobalAveragePool", folder), _IMAGE)
    both_ways = _rounds(programs, _image_model("Relu", folder), _IMAGE)
    table = Table("from", "perceptron", "more than C", "image in", "in and out", "KiB gained")
    for index, (name, words) in enumerate(programs.items()):
        extra = median(ours - c for ours, c in zip(tiny[index], tiny[0], strict=True))
        with Caller(words, model_path("perceptron"), (1, 32)) as caller:
            gained, _ = caller.growth(_LEAK_CALLS)
        table.add(
            name,
            *(f"{seconds * 1e6:.2f} µs" for seconds in (median(tiny[index]), extra)),
            *(duration(median(times[index])) for times in (image_in, both_ways)),
            gained // 1024,
        )


def _calls_a_second(callers: Sequence[Caller], count: int) -> float:
    start = time.perf_counter()
    for caller in callers:
        caller.start(count // len(callers))
    if sum(caller.finish().failures for caller in callers) > 0:
        raise RuntimeError("a call failed")
    return count / (time.perf_counter() - start)


def _ruby_threads() -> None:
    table = Table("Ruby, calls a second", "one thread", "two threads", "two processes", "ratio")
    for rows, count in ((1, 40_000), (64, 8000), (4096, 200)):
        with ExitStack() as stack:
            first, second, threaded = (
                stack.enter_context(
                    Caller(
                        [*RUBY, str(HERE / "calls.rb"), form], model_path("perceptron"), (rows, 32)
                    )
                )
                for form in ("tensor", "tensor", "threads")
            )
            teams = [first], [threaded], [first, second]
            rounds = [[_calls_a_second(team, count) for team in teams] for _ in range(8)][1:]
        rates = (f"{median(rates):,.0f}" for rates in zip(*rounds, strict=True))
        ratio = median(threads / processes for _, threads, processes in rounds)
        table.add(f"perceptron/{rows}", *rates, f"{ratio:.2f}")


def main() -> None:
    programs = commands(build_rust("release"))
    with tempfile.TemporaryDirectory() as folder:
        _calls(programs, Path(folder))
    _ruby_threads()


if __name__ == "__main__":
    main()
