"""What it means for a result to agree with an oracle's."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Arrays: TypeAlias = Mapping[str, NDArray[Any]]

# Of the oracle's largest magnitude in the same output.
TOLERANCE = 1e-4

# Rounding falls differently in each engine, so their errors are alike but not the same.
PRECISION_SLACK = 1.25


def disagreements(actual: Arrays, expected: Arrays, tolerance: float = TOLERANCE) -> list[str]:
    """Describes each output that does not agree."""
    if list(actual) != list(expected):
        return [f"the outputs are {list(actual)}, not {list(expected)}"]
    faults = {
        name: _fault(actual[name], np.asarray(expected[name]), tolerance) for name in expected
    }
    return [f'"{name}" {fault}' for name, fault in faults.items() if fault]


def _fault(actual: NDArray[Any], expected: NDArray[Any], tolerance: float) -> str | None:
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"is {actual.dtype}{list(actual.shape)}, not {expected.dtype}{list(expected.shape)}"
    if "float" not in expected.dtype.name:
        wrong = np.count_nonzero(actual != expected)
        return f"differs in {wrong} of {expected.size} elements" if wrong else None

    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    finite = np.isfinite(expected)
    if not np.array_equal(actual[~finite], expected[~finite], equal_nan=True):
        return "lacks a NaN or infinity that the oracle has"
    worst = np.abs(actual[finite] - expected[finite]).max(initial=0)
    scale = np.abs(expected[finite]).max(initial=0)
    if worst <= tolerance * scale:
        return None
    return f"is off by {worst:.3g}, where the largest magnitude is {scale:.3g}"


def error(result: Any, original: Any) -> float:
    """The root mean square of the difference, over that of the original."""
    return float(np.linalg.norm(result - original) / np.linalg.norm(original))
