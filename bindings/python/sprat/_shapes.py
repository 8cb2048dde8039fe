"""The `shapes` keyword of `load`, in the C interface's form."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from sprat._errors import InputError

Range: TypeAlias = tuple[int, int, int]
Shapes: TypeAlias = Mapping[str, Sequence[int | Sequence[int] | None]]

_AS_DECLARED = (-1, -1, -1)


def to_ranges(shapes: Shapes) -> dict[str, list[Range]]:
    if not isinstance(shapes, Mapping):
        raise TypeError(
            f"shapes maps inputs' names to shapes, and is not a {type(shapes).__name__}"
        )
    for name, axes in shapes.items():
        if not hasattr(axes, "__len__"):
            raise InputError(f'the shape of input "{name}" is {axes!r}, not a list of axes')
    return {name: [_to_range(name, axis) for axis in axes] for name, axes in shapes.items()}


def _to_range(name: str, axis: Any) -> Range:
    if axis is None:
        return _AS_DECLARED
    try:
        least, usual, most = map(operator.index, axis if hasattr(axis, "__len__") else [axis] * 3)
        if all(0 <= size < 2**63 for size in (least, usual, most)):
            return least, usual, most
    except (TypeError, ValueError):
        pass
    raise InputError(
        f'an axis of input "{name}" is given as {axis!r}, '
        "but must be a size, (min, opt, max) or None"
    )
