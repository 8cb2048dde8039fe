"""Scores a Ray dataset. It needs the extra `sprat[ray]`."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import pyarrow as pa
import ray
import ray.data

from sprat import _columns
from sprat._description import Spec
from sprat._errors import InputError, UsageError
from sprat._model import load
from sprat._origin import Origin
from sprat._source import ModelSource, Source

__all__ = ["predict"]

Columns: TypeAlias = str | Sequence[str]

_NETWORK_BATCH = 64
# Ray wants a number of rows for a worker with a GPU, where others take whole blocks.
_BATCHES_FOR_A_GPU = 16


class Scorer:
    """A worker. Ray makes it once, and calls it with one table after another."""

    def __init__(
        self,
        archive: "ray.ObjectRef[Any]",
        options: dict[str, Any],
        columns: Columns | Mapping[str, Columns] | None,
        keep: Sequence[str] | None,
        batch_size: int | None,
    ) -> None:
        with ray.get(archive).unpacked() as source:
            self._model = load(source.content, external_data=source.external_data, **options)
        unused = self._model.unused_inputs
        self._inputs = [spec for spec in self._model.inputs if spec.name not in unused]
        self._columns, self._keep, self._batch_size = columns, keep, batch_size
        self._has_checked_codes = False

    def __call__(self, table: pa.Table) -> pa.Table:
        result = table if self._keep is None else _columns.select(table, self._keep)
        given = self._columns_of_inputs()
        inputs = {spec.name: self._read(table, spec, given.get(spec.name)) for spec in self._inputs}
        if not self._has_checked_codes:
            self._check_codes(inputs)
        step = self._rows_of_a_batch(len(table))
        starts = range(0, len(table), step)
        runs = [
            self._model.run({name: rows[start : start + step] for name, rows in inputs.items()})
            for start in starts
        ]
        sizes = [min(step, len(table) - start) for start in starts]
        columns = dict(zip(result.column_names, result.columns, strict=True))
        for name in runs[0]:
            if name in columns:
                raise InputError(
                    f'output "{name}" would replace the column of that name; '
                    "rename the column, or leave it out of `keep`"
                )
            columns[name] = _columns.to_column(name, [run[name] for run in runs], sizes)
        return pa.table(columns)

    def _check_codes(self, inputs: Mapping[str, Any]) -> None:
        """Each block numbers its categories in its own way, which a forest with no names for them
        would take at its word. The library refuses that, once it is shown two such blocks."""
        for name, rows in inputs.items():
            if isinstance(rows, pa.Table) and any(map(pa.types.is_dictionary, rows.schema.types)):
                self._model.run({name: _columns.with_two_dictionaries(rows)})
        self._has_checked_codes = True

    def _columns_of_inputs(self) -> Mapping[str, Columns]:
        names = [spec.name for spec in self._inputs]
        if self._columns is None:
            return {}
        if not isinstance(self._columns, Mapping):
            if len(names) != 1:
                raise InputError(f"`columns` must be a dict, since the model has inputs {names}")
            return {names[0]: self._columns}
        for name in self._columns.keys() - {spec.name for spec in self._model.inputs}:
            raise InputError(f'`columns` has "{name}", but the inputs of the model are {names}')
        return self._columns

    def _read(self, table: pa.Table, spec: Spec, columns: Columns | None) -> Any:
        is_forest = self._model._takes_tables
        if columns is None:
            fields = [field for field in table.schema if field.name == spec.name]
            if is_forest and not any(map(_columns.holds_arrays, fields)):
                return table
            columns = spec.name
        if isinstance(columns, str):
            tensor = _columns.to_tensor(table, columns)
            return tensor[:, None] if tensor.ndim == 1 and len(spec.shape or ()) == 2 else tensor
        if is_forest:
            return _columns.select(table, list(columns))
        return _columns.side_by_side(table, list(columns))

    def _rows_of_a_batch(self, rows: int) -> int:
        if self._batch_size is not None:
            return self._batch_size
        if self._model._takes_tables:
            return rows
        ranges = self._model.ranges
        first_axes = [axis for spec in self._inputs for axis in ranges[spec.name][:1]]
        return min((axis[2] for axis in first_axes if axis is not None), default=_NETWORK_BATCH)


def predict(
    dataset: ray.data.Dataset,
    source: ModelSource,
    *,
    columns: Columns | Mapping[str, Columns] | None = None,
    keep: Columns | None = None,
    batch_size: int | None = None,
    concurrency: int | None = None,
    num_cpus: float | None = None,
    num_gpus: float | None = None,
    **load_options: Any,
) -> ray.data.Dataset:
    """The dataset with a column for each of the model's outputs. Like it, the result is lazy.

    Args:
        dataset: the rows.
        source: as for `sprat.load`. It is read here and now, and sent to the workers.
        columns: for each input's name, the column that holds it, or a list of columns to put side
            by side. With one input there is no need for a dict. By default a forest takes the
            table, and a network's input takes the column of its own name.
        keep: the columns to copy to the result; by default, all.
        batch_size: the most rows in a run. By default a forest takes a whole block, and a network
            the most that its first axis allows, or 64 if nothing bounds that.
        concurrency: the number of workers; by default Ray adds them as needed.
        num_cpus: for each worker, which runs that many threads; by default `threads`, or 1.
        num_gpus: for each worker; by default 1 if `device` is CUDA or TensorRT alone. With any,
            `device` is "cuda" by default.
        load_options: the keywords of `sprat.load`.
    """
    inspect.signature(load).bind(source, **load_options)  # Finds a misspelt keyword now.
    if batch_size is not None and batch_size < 1:
        raise UsageError(f"batch_size must be positive, not {batch_size}")
    # Each worker would go through a set in an order of its own.
    for names in columns.values() if isinstance(columns, Mapping) else [columns]:
        if isinstance(names, set | frozenset):
            raise UsageError("`columns` has a set, which has no order; give a list")
    if num_cpus is None:
        num_cpus = load_options.get("threads") or 1
    if load_options.get("threads") is None:
        load_options["threads"] = max(1, int(num_cpus))
    device = load_options.setdefault("device", "cuda" if num_gpus else "cpu")
    if num_gpus is None:
        devices = [device] if isinstance(device, str) else device
        num_gpus = int(all(name.startswith(("cuda", "tensorrt")) for name in devices))

    given = Source.of(source, load_options.pop("external_data", None))
    origin = Origin(given.allowing(load_options.get("allow_native_code", False)))
    origin.open()
    keep = [keep] if isinstance(keep, str) else None if keep is None else list(keep)
    return dataset.map_batches(
        Scorer,
        fn_constructor_args=(ray.put(origin.read()), load_options, columns, keep, batch_size),
        batch_format="pyarrow",
        batch_size=(batch_size or _NETWORK_BATCH) * _BATCHES_FOR_A_GPU if num_gpus else None,
        compute=ray.data.ActorPoolStrategy(size=concurrency),
        num_cpus=num_cpus,
        num_gpus=num_gpus,
        udf_modifying_row_count=False,
    )
