"""Gives a Python operator's function the attributes of one node."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sprat import _native

_ANY_TYPE = 0


def bind(
    function: Callable[..., Any],
    input_count: int,
    declared: Mapping[str, int],
    given: Mapping[str, tuple[NDArray[Any], bool]],
) -> Callable[..., Any] | str:
    """The function with its keywords filled in, or else why it cannot take the node.

    `given` has each attribute's elements, and whether the file holds them as a tensor.
    """
    keywords: dict[str, Any] = {}
    for name in (name for name in declared if name in given):
        elements, is_tensor = given[name]
        if declared[name] != _ANY_TYPE:
            wanted = _native.dtype_name(declared[name])
            converted = _converted(elements, wanted)
            if converted is None:
                found = "string" if elements.dtype == object else elements.dtype
                return f'attribute "{name}" is {found}, but the operator declares {wanted}'
            elements = converted
        elements.flags.writeable = False
        keywords[name] = elements if is_tensor else elements.tolist()
    if problem := _mismatch(function, input_count, keywords):
        return problem
    lists = {name: value for name, value in keywords.items() if isinstance(value, list)}
    bound = functools.partial(function, **keywords) if keywords else function
    if not lists:
        return bound
    # A function that changes a list must not change it for the next run.
    return lambda *inputs: bound(*inputs, **{name: list(items) for name, items in lists.items()})


def _converted(elements: NDArray[Any], wanted: str) -> NDArray[Any] | None:
    """As for a model's inputs, only a floating type may change a value, by rounding."""
    dtype = _native.numpy_dtype(wanted)
    if dtype is None or (elements.dtype == object) != (wanted == "string"):
        return None
    with np.errstate(invalid="ignore"):
        converted = elements.astype(dtype)
    return converted if dtype.kind not in "iub" or np.array_equal(converted, elements) else None


def _mismatch(function: Callable[..., Any], input_count: int, keywords: Mapping[str, Any]) -> str:
    try:
        inspect.signature(function, follow_wrapped=False).bind(*range(input_count), **keywords)
    except TypeError as error:
        return f"its function cannot take the node's inputs and attributes: {error}"
    except ValueError:
        pass  # Some built-in functions do not tell their signature.
    return ""
