"""Writes folders for TVM's graph executor, whose kernels are those of graph_kernels.c."""

import json
import struct
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

KERNELS = Path(__file__).with_name("graph_kernels.c")

Entry: TypeAlias = tuple[int, int]  # A node, and one of its results.
Type: TypeAlias = tuple[str, Sequence[int]]


def compile_library(source: Path, library: Path, *flags: str) -> Path:
    subprocess.run(["cc", "-O3", "-shared", "-fPIC", source, "-o", library, *flags], check=True)
    return library


def parameter_file(weights: dict[str, NDArray[Any]]) -> bytes:
    parts = [struct.pack("<3Q", 0xF7E58D4F05049CB7, 0, len(weights))]
    parts += [struct.pack("<Q", len(name)) + name.encode() for name in weights]
    parts.append(struct.pack("<Q", len(weights)))
    for array in weights.values():
        dtype = "iuf".index(array.dtype.kind), 8 * array.itemsize, 1
        parts.append(struct.pack("<2Q3i2BH", 0xDD5E40F096B4A13F, 0, 1, 0, array.ndim, *dtype))
        parts.append(np.array([*array.shape, array.nbytes], "<i8").tobytes() + array.tobytes())
    return b"".join(parts)


class Graph:
    def __init__(self) -> None:
        self.weights: dict[str, NDArray[Any]] = {}
        self._nodes: list[dict[str, Any]] = []
        self._starts = [0]
        self._types: list[Type] = []
        self._storage: list[int] = []

    def input(self, name: str, dtype: str, shape: Sequence[int]) -> Entry:
        return self._add({"op": "null", "name": name, "inputs": []}, [(dtype, shape)])[0]

    def weight(self, name: str, array: NDArray[Any]) -> Entry:
        self.weights[name] = array
        return self.input(name, array.dtype.name, array.shape)

    def call(
        self, function: str, inputs: list[Entry], results: list[Type], *, flatten: bool = False
    ) -> list[Entry]:
        numbers = {"num_inputs": len(inputs), "num_outputs": len(results), "flatten_data": +flatten}
        node = {
            "op": "tvm_op",
            "name": f"{function}{len(self._nodes)}",
            "attrs": {"func_name": function} | {key: str(n) for key, n in numbers.items()},
            "inputs": [[*entry, 0] for entry in inputs],
        }
        return self._add(node, results)

    def reshape(self, entry: Entry, shape: Sequence[int]) -> Entry:
        index = self._starts[entry[0]] + entry[1]
        (result,) = self.call("__nop", [entry], [(self._types[index][0], shape)])
        self._storage[-1] = self._storage[index]
        return result

    def save(self, folder: Path, outputs: list[Entry], library: Path) -> Path:
        graph = {
            "nodes": self._nodes,
            "arg_nodes": [i for i, node in enumerate(self._nodes) if node["op"] == "null"],
            "heads": [[*entry, 0] for entry in outputs],
            "node_row_ptr": self._starts,
            "attrs": {
                "dltype": ["list_str", [dtype for dtype, _ in self._types]],
                "shape": ["list_shape", [list(shape) for _, shape in self._types]],
                "storage_id": ["list_int", self._storage],
            },
        }
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "model.json").write_text(json.dumps(graph))
        (folder / "model.params").write_bytes(parameter_file(self.weights))
        (folder / "model.so").write_bytes(library.read_bytes())
        return folder

    def _add(self, node: dict[str, Any], results: list[Type]) -> list[Entry]:
        self._storage += range(len(self._types), len(self._types) + len(results))
        self._types += results
        self._starts.append(len(self._types))
        self._nodes.append(node)
        return [(len(self._nodes) - 1, i) for i in range(len(results))]


def perceptron(folder: Path, library: Path, rows: int, weights: list[NDArray[np.float32]]) -> Path:
    """relu(... relu(x @ w0) @ w1 ...)"""
    graph = Graph()
    x = graph.input("x", "float32", [rows, len(weights[0])])
    for number, array in enumerate(weights):
        operands = [x, graph.weight(f"w{number}", array)]
        (x,) = graph.call("dense", operands, [("float32", [rows, array.shape[1]])])
    return graph.save(folder, [x], library)
