"""Checks each model against ONNX Runtime, times the two side by side, and prints a table."""

import argparse
from functools import partial
from statistics import median
from typing import Any

import numpy as np

import sprat
from bench.agreement import PRECISION_SLACK, Arrays, disagreements, error
from bench.peer import onnxruntime_session
from bench.table import Table, duration
from bench.timing import Effort, interleave, speed_up
from bench.zoo.cases import CASES, Case

# How many times as far from float64 as the peer an ill-conditioned model may be.
_CONDITION_SLACK = 4


def _arrays(results: list[Any]) -> Arrays:
    """By position. A list of dicts becomes a row for each, of its keys and of its values."""
    arrays = {}
    for position, result in enumerate(results):
        if isinstance(result, list):
            arrays[f"{position} keys"] = np.array([list(row) for row in result])
            result = np.array([list(row.values()) for row in result])
        arrays[str(position)] = result
    return arrays


def _faults(case: Case, threads: int) -> list[str]:
    inputs = case.inputs()
    results = list(sprat.load(case.path(), threads=threads).run(inputs).values())
    expected = onnxruntime_session(case.path(), exact=True).run(None, inputs)
    if case.in_float64 is not None:
        exact = case.in_float64()
        ours, theirs = (np.abs(x[0] - exact).max() for x in (results, expected))
        if ours <= _CONDITION_SLACK * theirs:
            return []
        return [f"is {ours:.3g} from a float64 run, where ONNX Runtime is {theirs:.3g}"]
    if case.original is None:
        if any(array.size == 0 for array in _arrays(expected).values()):
            return ["an output is empty, so the check shows nothing"]
        return disagreements(_arrays(results), _arrays(expected))
    (original,) = onnxruntime_session(case.original(), exact=True).run(None, inputs)
    ours, theirs = (error(x[0], original) for x in (results, expected))
    if ours <= PRECISION_SLACK * theirs:
        return []
    return [f"is {ours:.2%} from the float32 model, where ONNX Runtime is {theirs:.2%}"]


def _measure(case: Case, threads: int, effort: Effort | None) -> tuple[list[str], list[str]]:
    """The table's cells, and what is wrong."""
    path, inputs = case.path(), case.inputs()
    try:
        model = sprat.load(path, threads=threads)
        model.run(inputs)
        faults = _faults(case, threads) + (_faults(case.parts, threads) if case.parts else [])
    except sprat.Error as refusal:
        return ["refused", "", "", ""], [str(refusal)]
    cells = ["NO" if faults else "by float64" if case.in_float64 else "yes"]
    if effort is None:
        return [*cells, "", "", ""], faults
    peer = onnxruntime_session(path, threads, exact=False)
    calls = [partial(model.run, inputs), partial(peer.run, None, inputs)]
    ours, theirs = interleave(calls, effort)
    ratio = speed_up(ours, theirs)
    return [*cells, duration(median(ours)), duration(median(theirs)), f"{ratio:.2f}x"], faults


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.zoo", description=__doc__)
    parser.add_argument("words", nargs="*", default=[""], help="run the cases whose name has one")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=9, help="of timing; 0 only checks")
    arguments = parser.parse_args()
    cases = [case for case in CASES if any(word in case.name for word in arguments.words)]
    if not cases:
        parser.error(f"the cases are {'; '.join(case.name for case in CASES)}")
    effort = Effort(arguments.rounds, seconds=0.1) if arguments.rounds > 0 else None

    table = Table("model", "agrees", "Sprat", "ONNX Runtime", "speed-up", first_width=30)
    faults = []
    for case in cases:
        cells, found = _measure(case, arguments.threads, effort)
        table.add(case.name, *cells)
        faults += [f"{case.name}: {fault}" for fault in found]
    if faults:
        raise SystemExit("\n".join(faults))


if __name__ == "__main__":
    main()
