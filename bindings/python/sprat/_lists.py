from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

EXACT_IN_FLOAT64 = 2**53


def to_array(items: Any) -> NDArray[Any]:
    """As `numpy.array`, which would round 2**63 + 1 beside 1, or 2**53 + 1 beside 1.0."""
    numbers = np.array(items)
    may_be_rounded = numbers.dtype == np.float64 and np.any(np.abs(numbers) >= EXACT_IN_FLOAT64)
    if may_be_rounded and np.array_equal(numbers, np.floor(numbers)):
        for dtype in (np.int64, np.uint64):
            with suppress(OverflowError):
                whole = [int(item) for item in np.array(items, object).flat]
                return np.array(whole, dtype).reshape(numbers.shape)
    return numbers
