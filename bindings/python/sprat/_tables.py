"""Takes a forest's input apart into the arrays that the C interface makes a table of.

Matching columns and looking categories up is the library's work. No package is imported for it:
one whose objects the caller has is loaded already.
"""

import sys
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sprat._errors import InputError
from sprat._lists import EXACT_IN_FLOAT64, to_array

_NUMBERS = "biuf"


class Column(NamedTuple):
    """As sprat_column. A dictionary of strings is a list."""

    name: str | None
    values: NDArray[Any] | None
    dictionary: NDArray[Any] | list[str | bytes] | None = None
    has_codes: bool = False


def take_apart(rows: Any) -> tuple[Any, ...]:
    """The kind of table, and then what the C function for that kind takes."""
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(rows, pandas.DataFrame):
        return "columns", len(rows), _columns_of_frame(rows)
    if hasattr(rows, "__arrow_c_array__"):
        return "batch", *rows.__arrow_c_array__()
    if hasattr(rows, "__arrow_c_stream__") and getattr(rows, "ndim", 2) == 2:
        return "stream", rows.__arrow_c_stream__()
    if hasattr(rows, "tocsr") and rows.ndim == 2:
        matrix = rows.tocsr()
        return "sparse", matrix.shape[1], matrix.indptr, matrix.indices, matrix.data
    cells = _matrix_of_objects(rows)
    if cells is None:
        return "array", rows
    flat = cells.ravel().tolist()
    if _are_numbers(flat):
        numbers = _numbers(flat)
        # Floats would lose the last digits of a large identifier.
        if numbers.dtype.kind != "f" or not np.any(np.abs(numbers) >= EXACT_IN_FLOAT64):
            return "array", numbers.reshape(cells.shape)
    return "columns", len(cells), [_column_of_objects(items) for items in cells.T.tolist()]


def _matrix_of_objects(rows: Any) -> NDArray[np.object_] | None:
    # As objects, NumPy's times would turn into integers.
    holds_objects = isinstance(rows, np.ndarray) and rows.dtype.kind not in "mM"
    if not holds_objects and not isinstance(rows, list | tuple):
        return None
    try:
        cells = np.asarray(rows, dtype=object)
    except ValueError:  # Arrays of several shapes.
        return None
    return cells if cells.ndim == 2 else None


def _are_numbers(items: list[Any]) -> bool:
    return all(issubclass(kind, Real | np.bool_) for kind in set(map(type, items)))


def _numbers(items: list[Any] | NDArray[Any]) -> NDArray[Any]:
    numbers = np.array(items)
    try:
        return numbers if numbers.dtype.kind in _NUMBERS else numbers.astype(np.float64)
    except OverflowError:
        raise InputError("the rows hold a number that is too large for float64") from None


def _dictionary(entries: list[Any]) -> NDArray[Any] | list[str | bytes]:
    # A model may round integers otherwise than floats, so only integers are kept as such.
    if all(isinstance(entry, Integral) for entry in entries):
        return _numbers(to_array(entries))
    if _are_numbers(entries):
        return _numbers(entries)
    return [entry if isinstance(entry, str | bytes) else str(entry) for entry in entries]


def _column_of_objects(items: list[Any]) -> Column:
    places: dict[Any, int] = {}
    missing = getattr(sys.modules.get("pandas"), "NA", None)
    try:
        values = [
            -1
            if item is None or item is missing or item != item
            else places.setdefault(item, len(places))
            for item in items
        ]
    except (TypeError, ValueError):  # Lists, arrays and the like, which the model may not read.
        return Column(None, None)
    return Column(None, np.array(values, np.int64), _dictionary(list(places)))


def _columns_of_frame(frame: Any) -> list[Column]:
    # XGBoost joins the levels of a name with spaces.
    labels = frame.columns.tolist()
    names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in labels]
    return [_column_of_array(*pair) for pair in zip(names, _arrays_of(frame), strict=True)]


def _arrays_of(frame: Any) -> list[Any]:
    # The public way makes a Series of each column, which takes longer than scoring a row.
    if hasattr(frame, "_iter_column_arrays"):
        return list(frame._iter_column_arrays())
    return [series.array for _, series in frame.items()]


def _column_of_array(name: str, array: Any) -> Column:
    """The array is NumPy's, or one of pandas's own."""
    dtype = array.dtype
    if isinstance(array, np.ndarray) and dtype.kind in _NUMBERS:
        return Column(name, array)
    if dtype.name == "category":
        return Column(name, array.codes, _dictionary(dtype.categories.tolist()), True)
    if dtype.kind in "biu" and not np.any(array.isna()):
        return Column(name, _numbers(array.to_numpy()))
    if dtype.kind in _NUMBERS:
        return Column(name, array.to_numpy(np.float64, na_value=np.nan))
    if dtype.kind not in "OSU":
        return Column(name, None)
    try:
        places, entries = sys.modules["pandas"].factorize(array)
    except (TypeError, NotImplementedError):  # Lists and the like, which the model may not read.
        return Column(name, None)
    return Column(name, places, _dictionary(entries.tolist()))
