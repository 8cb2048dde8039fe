import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from sprat import _native
from sprat._source import ModelSource, Source, StrPath


class TensorSpec(NamedTuple):
    """An input or output, as the model declares it.

    An axis is a size, a symbol's name or None. `dtype` and `shape` are None where the file
    does not give them.
    """

    name: str
    dtype: np.dtype[Any] | None
    shape: tuple[int | str | None, ...] | None


def parse_specs(entries: list[dict[str, Any]]) -> list[TensorSpec]:
    return [
        TensorSpec(
            entry["name"],
            _native.numpy_dtype(entry["dtype"]),
            None if entry["shape"] is None else tuple(entry["shape"]),
        )
        for entry in entries
    ]


@dataclass(frozen=True)
class Description:
    """What a model file holds."""

    format: str
    producer: str
    opsets: dict[str, int]
    inputs: list[TensorSpec]
    outputs: list[TensorSpec]
    metadata: dict[str, str]
    operators: dict[str, int]
    """How many nodes use each."""
    tensors: list[str] = field(repr=False)
    parameters: int
    weight_bytes: int
    external_data: list[str]
    """The files that hold external weights."""
    unsupported: list[str]
    """Each reason why `load` would refuse the model."""


def inspect(source: ModelSource, *, external_data: StrPath | None = None) -> Description:
    """Describes a model without preparing it, even one that `load` would refuse."""
    report = json.loads(Source.of(source, external_data).open().inspect())
    for side in ("inputs", "outputs"):
        report[side] = parse_specs(report[side])
    return Description(**report)
