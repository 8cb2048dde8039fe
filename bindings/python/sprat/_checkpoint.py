"""Writes scikit-learn's trees as a Treelite checkpoint of version 4."""

import json
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sprat import _native
from sprat._errors import ModelError
from sprat._fitted import NOTE

_FLOAT64, _REGRESSION = 3, 1

# For each field of _native.NodeLayout: its names in the two kinds of tree, and its possible types.
_INTEGERS = ("<i4", "<u4", "<i8")
_FIELDS = (
    (("left_child", "left"), _INTEGERS),
    (("right_child", "right"), _INTEGERS),
    (("feature", "feature_idx"), _INTEGERS),
    (("threshold", "num_threshold"), ("<f8",)),
    (("missing_go_to_left",), ("|u1",)),
    (("value",), ("<f8",)),
    (("is_categorical",), ("|u1",)),
    (("bitset_idx",), _INTEGERS),
)
# These describe training alone. A field of a later version may decide where a row goes.
_UNUSED = {"impurity", "n_node_samples", "weighted_n_node_samples"}
_UNUSED |= {"count", "gain", "depth", "is_leaf", "bin_threshold"}


class Tree(NamedTuple):
    """All are contiguous."""

    nodes: NDArray[Any]
    """scikit-learn's own records. A value of at most the threshold goes left."""
    values: NDArray[np.float64] | None = None
    """Unless the records have them: for each node one, or one for each class of each target."""
    features: NDArray[np.int64] | None = None
    """The input's column for each of the tree's features, if they differ."""
    left_codes: NDArray[np.uint32] | None = None
    """256 bits for each set of categories."""
    output: int = 0
    """The class that a tree with single values adds to."""


def _layout(record: np.dtype[Any]) -> _native.NodeLayout:
    fields = {name: field for name, field in (record.fields or {}).items() if name not in _UNUSED}
    offsets: list[Any] = [None] * len(_FIELDS)
    for place, (names, types) in enumerate(_FIELDS):
        for name in names:
            if name in fields and fields[name][0].str in types:
                offsets[place] = fields.pop(name)[1]
    if fields:
        raise ModelError(f"Sprat does not support scikit-learn's nodes with {', '.join(fields)}")
    return _native.NodeLayout(record.itemsize, *offsets)


def _array(items: Sequence[float], code: str) -> bytes:
    return struct.pack(f"<Q{len(items)}{code}", len(items), *items)


def _text(text: str) -> bytes:
    return struct.pack("<Q", len(text)) + text.encode("ascii")


def checkpoint(
    trees: list[Tree],
    *,
    features: int,
    class_counts: Sequence[int],
    note: dict[str, Any],
    averages: bool = False,
    postprocessor: str = "identity",
    sigmoid_alpha: float = 1,
    base: Sequence[float] = (),
) -> bytes:
    shape = len(class_counts), max(class_counts)
    width = 1 if trees[0].values is None else trees[0].values[0].size
    parts = [
        struct.pack("<3i2BQ", 4, 0, 0, _FLOAT64, _FLOAT64, len(trees)),
        struct.pack("<iB?i", features, _REGRESSION, averages, len(class_counts)),
        _array(class_counts, "i"),
        _array(shape if width > 1 else (1, 1), "i"),
        _array([-1 if width > 1 else 0] * len(trees), "i"),
        _array([-1 if width > 1 else tree.output for tree in trees], "i"),
        _text(postprocessor),
        struct.pack("<2f", sigmoid_alpha, 1),
        _array(base or [0] * (shape[0] * shape[1]), "d"),
        _text(json.dumps({NOTE: json.dumps(note)})),
        bytes(4),
    ]
    return _native.write_checkpoint(b"".join(parts), trees, _layout(trees[0].nodes.dtype), width)
