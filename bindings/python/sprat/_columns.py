"""Columns of an Arrow table as a network's inputs, and a model's outputs as columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from ray.data.block import BlockAccessor
from ray.data.extensions import ArrowTensorArray

from sprat._errors import InputError, ModelError

_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


def select(table: pa.Table, names: Sequence[str]) -> pa.Table:
    for name in names:
        if name not in table.schema.names:
            raise InputError(f'there is no column "{name}" among {table.schema.names}')
    return table.select(names)


def holds_arrays(field: pa.Field) -> bool:
    return isinstance(field.type, (*_LISTS, pa.BaseExtensionType))


def to_tensor(table: pa.Table, name: str) -> NDArray[Any]:
    """A column with its rows along the first axis. A null number becomes NaN."""
    table = select(table, [name])
    values, shape = table[name], [len(table)]
    uneven = InputError(f'the rows of column "{name}" differ in shape, or some are null')
    if isinstance(values.type, pa.BaseExtensionType):
        if any(_holds_nulls(chunk.storage) for chunk in values.chunks):
            raise uneven  # Ray would read whatever lies under a null.
        tensor: NDArray[Any] = BlockAccessor.for_block(table).to_numpy(name)
        if tensor.dtype == object and isinstance(tensor.flat[0], np.ndarray):
            raise uneven
        return tensor
    while isinstance(values.type, _LISTS):
        lengths = pc.unique(pc.list_value_length(values)).to_pylist()
        if len(lengths) != 1 or values.null_count:
            raise uneven
        shape += lengths
        values = pc.list_flatten(values)
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if values.null_count and (pa.types.is_boolean(values.type) or pa.types.is_null(values.type)):
        values = values.cast(pa.float32())
    return np.reshape(values.to_numpy(), shape)


def _holds_nulls(values: pa.Array) -> bool:
    is_list = isinstance(values.type, _LISTS)
    return values.null_count > 0 or (is_list and _holds_nulls(values.flatten()))


def with_two_dictionaries(table: pa.Table) -> pa.Table:
    """The first row twice, the second time with other dictionaries and no categories."""

    def other(column: pa.ChunkedArray) -> Any:
        if not pa.types.is_dictionary(column.type):
            return column
        index, entry = pa.nulls(1, column.type.index_type), pa.nulls(1, column.type.value_type)
        return pa.DictionaryArray.from_arrays(index, entry, ordered=column.type.ordered)

    row = table[:1]
    return pa.concat_tables([row, pa.table(list(map(other, row.columns)), schema=row.schema)])


def side_by_side(table: pa.Table, names: Sequence[str]) -> NDArray[Any]:
    """The columns as one tensor, in a type that changes none of their integers."""
    parts = [to_tensor(table, name) for name in names]
    stacked = np.column_stack(parts)
    for name, part in zip(names, parts, strict=True):
        if stacked.dtype.kind == "f" and part.dtype.kind in "iu" and part.itemsize == 8:
            # A long double holds every 64-bit integer, on both x86-64 and aarch64.
            changed = part[part.astype(stacked.dtype) != part.astype(np.longdouble)]
            if changed.size:
                raise InputError(
                    f'column "{name}" holds {changed[0]}, which no type holds with the other '
                    "columns; give them all one type"
                )
    return stacked


def to_column(name: str, parts: Sequence[Any], rows: Sequence[int]) -> pa.Array:
    """Joins an output's values for batches that had these numbers of rows."""
    for part, count in zip(parts, rows, strict=True):
        shape = [len(part)] if isinstance(part, list) else list(np.shape(part))
        if shape[:1] != [count]:
            raise ModelError(
                f'output "{name}" has shape {shape} for {count} rows, so it cannot be a column; '
                "choose others with `outputs`"
            )
    if isinstance(parts[0], list):
        return pa.array([_to_cell(item) for part in parts for item in part])
    if len(shapes := {part.shape[1:] for part in parts}) > 1:
        raise ModelError(
            f'the rows of output "{name}" have shapes {sorted(map(list, shapes))} in different '
            "batches, so it cannot be a column; choose others with `outputs`"
        )
    values = parts[0] if len(parts) == 1 else np.concatenate(parts)
    if values.dtype.type.__module__ == "ml_dtypes":  # Arrow has none of these types.
        values = values.astype(np.float32)
    if values.dtype == object:  # Ray's tensors cannot hold strings of their own lengths.
        return pa.array(values.tolist())
    return pa.array(values) if values.ndim == 1 else ArrowTensorArray.from_numpy(values)


def _to_cell(item: Any) -> Any:
    if isinstance(item, dict):
        return {str(key): value for key, value in item.items()}
    return item.tolist()
