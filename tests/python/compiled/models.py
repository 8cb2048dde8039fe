"""What the tests of compiled models share."""

import json
from pathlib import Path

import numpy as np

import sprat
from bench.compiled.graphs import Graph

HERE = Path(__file__).parent

# Small whole numbers, so that sums are exact in any order.
_RANDOM = np.random.default_rng(0)
W = _RANDOM.integers(-3, 4, (8, 6)).astype(np.float32)
X = _RANDOM.integers(-3, 4, (4, 8)).astype(np.float32)
Z = np.array([1, 2**40, -3])
INPUTS = {"x": X, "z": Z}


def load(source, **options):
    return sprat.load(source, allow_native_code=True, **options)


def mixed_graph(folder, kernels):
    graph = Graph()
    # DLR 1.6 lists inputs by name, but takes their types and shapes in the graph's order.
    x, z = graph.input("x", "float32", X.shape), graph.input("z", "int64", Z.shape)
    (y,) = graph.call("dense", [x, graph.weight("w", W)], [("float32", [4, 6])])
    _, mirrored = graph.call("mirror", [y], [("float32", [4, 6])] * 2, flatten=True)
    tripled, is_odd = graph.call("triple", [z], [("int64", [3]), ("bool", [3])])
    return graph.save(folder, [graph.reshape(mirrored, [2, 12]), tripled, is_odd], kernels)


def mixed_results(x=X, w=W):
    return [2 * np.maximum(x @ w, 0).ravel()[::-1].reshape(2, 12), 3 * Z, Z % 2 != 0]


def assert_same(results, expected):
    results = list(results.values()) if isinstance(results, dict) else results
    for result, array in zip(results, expected, strict=True):
        np.testing.assert_array_equal(result, array, strict=True)


def arrays_in(path):
    with np.load(path) as file:
        return list(file.values())


def write_meta(folder, outputs=(), device=None, model=None, **fields):
    outputs = [{"name": entry} if isinstance(entry, str) else entry for entry in outputs]
    meta = {"Model": {"Outputs": outputs} | (model or {})} | fields
    if device:
        meta["Requirements"] = {"TargetDeviceType": device}
    (folder / "model.meta").write_text(json.dumps(meta))
    return folder


def patched(library, old, new):
    """The library's bytes with one change."""
    content = library.read_bytes()
    assert content.count(old) >= 1
    return content.replace(old, new, 1)


def one_call(folder, kernels, function):
    graph = Graph()
    results = graph.call(function, [graph.input("x", "float32", [1])], [("float32", [1])])
    return graph.save(folder, results, kernels)
