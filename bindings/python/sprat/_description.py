import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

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


class ContainerSpec(NamedTuple):
    """An input or output that is a "sequence", a "map" or an "optional".

    `element` describes its items or a map's values, and has no name. `dtype` is that of a map's
    keys. `shape` is None, so that any spec can be read as a tensor's.
    """

    name: str
    dtype: np.dtype[Any] | None
    shape: None
    kind: str
    element: "Spec"


Spec: TypeAlias = TensorSpec | ContainerSpec


def _parse_spec(entry: dict[str, Any]) -> Spec:
    name, dtype = entry["name"], _native.numpy_dtype(entry["dtype"])
    if entry["kind"] != "tensor":
        return ContainerSpec(name, dtype, None, entry["kind"], _parse_spec(entry["element"]))
    return TensorSpec(name, dtype, None if entry["shape"] is None else tuple(entry["shape"]))


def parse_specs(entries: list[dict[str, Any]]) -> list[Spec]:
    return [_parse_spec(entry) for entry in entries]


@dataclass(frozen=True)
class Description:
    """What a model file holds."""

    format: str
    producer: str
    opsets: dict[str, int]
    inputs: list[Spec]
    outputs: list[Spec]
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
    header: dict[str, str]
    """The format's own fields, such as ONNX's `doc_string`."""
    forest: dict[str, Any] | None = None
    """A forest's objective, size and features, as sprat_source_inspect reports them."""


def inspect(
    source: ModelSource, *, external_data: StrPath | None = None, allow_native_code: bool = False
) -> Description:
    """Describes a model without preparing it, even one that `load` would refuse.

    A Treelite or Hexagon library gives its inputs and outputs only once it is opened, which runs
    its code and needs `allow_native_code`.
    """
    opened = Source.of(source, external_data).allowing(allow_native_code).open()
    report = json.loads(opened.inspect())
    for side in ("inputs", "outputs"):
        report[side] = parse_specs(report[side])
    return Description(**report)
