"""Writes trees as a Treelite checkpoint of version 4, without the arrays that they do not use."""

import json
import struct
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sprat._estimators import NOTE

_FLOAT64, _REGRESSION, _AT_MOST = 3, 1, 3


class Tree(NamedTuple):
    """One entry for each node. A value of at most the threshold goes left."""

    is_leaf: NDArray[np.bool_]
    left: NDArray[Any]
    right: NDArray[Any]
    feature: NDArray[Any]
    threshold: NDArray[Any]
    missing_is_left: NDArray[Any]
    values: NDArray[Any]
    """A row for each node: of one value, or of one for each class of each target."""
    output: int = 0
    """The class that a tree with single values adds to."""
    left_codes: dict[int, NDArray[Any]] | None = None
    """For each node that tests a category."""


def _array(values: ArrayLike, dtype: str) -> Iterator[Any]:
    array = np.ascontiguousarray(values, dtype)
    yield struct.pack("<Q", array.size)
    yield array


def _text(text: str) -> Iterator[Any]:
    return _array(np.frombuffer(text.encode(), np.uint8), "u1")


def _lists(items: ArrayLike, lengths: NDArray[Any], dtype: str) -> Iterator[Any]:
    """All nodes' items, and then where each node's start and end."""
    ends = np.cumsum(lengths)
    yield from _array(items, dtype)
    yield from _array(ends - lengths, "<u8")
    yield from _array(ends, "<u8")


def _tree(tree: Tree) -> Iterator[Any]:
    nodes, width = tree.values.shape
    kinds = (~tree.is_leaf).astype(np.uint8)
    if tree.left_codes:
        kinds[list(tree.left_codes)] = 2
    yield struct.pack("<i?", nodes, bool(tree.left_codes))
    yield from _array(kinds, "u1")
    for numbers in (tree.left, tree.right, tree.feature):
        yield from _array(numbers, "<i4")
    yield from _array(tree.missing_is_left, "u1")
    yield from _array(tree.values if width == 1 else [], "<f8")
    yield from _array(tree.threshold, "<f8")
    yield from _array(np.full(nodes, _AT_MOST, np.uint8), "u1")
    yield from _array(np.zeros(nodes if tree.left_codes else 0), "u1")
    if width > 1:
        yield from _lists(tree.values[tree.is_leaf], tree.is_leaf * width, "<f8")
    else:
        yield bytes(3 * 8)
    if tree.left_codes:
        lengths = np.zeros(nodes, np.int64)
        lengths[list(tree.left_codes)] = [len(codes) for codes in tree.left_codes.values()]
        yield from _lists(np.concatenate(list(tree.left_codes.values())), lengths, "<u4")
    else:
        yield bytes(3 * 8)
    yield bytes(6 * 8 + 2 * 4)  # No statistics and no optional fields.


def checkpoint(
    trees: Sequence[Tree],
    *,
    features: int,
    class_counts: Sequence[int],
    note: dict[str, Any],
    averages: bool = False,
    postprocessor: str = "identity",
    sigmoid_alpha: float = 1,
    base: ArrayLike = 0,
) -> bytes:
    shape = len(class_counts), max(class_counts)
    is_wide = any(tree.values.shape[1] > 1 for tree in trees)
    parts = [
        struct.pack("<3i2BQ", 4, 0, 0, _FLOAT64, _FLOAT64, len(trees)),
        struct.pack("<iB?i", features, _REGRESSION, averages, len(class_counts)),
        *_array(class_counts, "<i4"),
        *_array(shape if is_wide else (1, 1), "<i4"),
        *_array([-1 if is_wide else 0] * len(trees), "<i4"),
        *_array([-1 if is_wide else tree.output for tree in trees], "<i4"),
        *_text(postprocessor),
        struct.pack("<2f", sigmoid_alpha, 1),
        *_array(np.broadcast_to(base, shape), "<f8"),
        *_text(json.dumps({NOTE: json.dumps(note)})),
        bytes(4),
    ]
    return b"".join([*parts, *(part for tree in trees for part in _tree(tree))])
