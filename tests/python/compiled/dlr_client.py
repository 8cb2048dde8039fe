"""Calls a libdlr.so through ctypes. As a program, prints the answers to a fixed series of calls."""

import ctypes
import json
import sys
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_uint8, c_void_p
from pathlib import Path

import numpy as np


class CallError(Exception):
    pass


class Element(ctypes.Structure):
    _fields_ = [("type", c_int), ("path", c_char_p), ("data", c_char_p), ("size", c_size_t)]


class Tensor(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device", c_int * 2),
        ("rank", c_int),
        ("type", c_uint8 * 4),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("offset", c_size_t),
    ]

    @classmethod
    def of(cls, array):
        code = {"i": 0, "u": 1, "f": 2, "b": 1}[array.dtype.kind]
        dtype = code, 1 if array.dtype == bool else 8 * array.itemsize, 1, 0
        return cls(array.ctypes.data, (1, 0), array.ndim, dtype, sizes(array.shape))


class ManagedTensor(ctypes.Structure):
    _fields_ = [("tensor", Tensor), ("owner", c_void_p), ("free", ctypes.CFUNCTYPE(None, c_void_p))]


def sizes(shape):
    return (c_int64 * len(shape))(*shape)


def read(address, shape, dtype):
    count = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer(ctypes.string_at(address, count), dtype).reshape(shape)


class Client:
    """`client.RunDLRModel()` calls that function on the client's handle."""

    def __init__(self, library):
        self.library = ctypes.CDLL(str(library))
        self.library.DLRGetLastError.restype = c_char_p
        self.handle = c_void_p()

    def __getattr__(self, function):
        def call(*arguments):
            if getattr(self.library, function)(byref(self.handle), *arguments) != 0:
                raise CallError(self.library.DLRGetLastError().decode("ascii"))

        return call

    def create(self, *paths):
        names = [str(path).encode() for path in paths]
        if len(names) == 1:
            self.CreateDLRModel(names[0], 1, 0)
        else:
            self.CreateDLRPipeline(len(names), (c_char_p * len(names))(*names), 1, 0)
        return self

    def get(self, function, kind, *arguments):
        result = kind()
        getattr(self, function)(*arguments, byref(result))
        return result.value.decode() if kind is c_char_p else result.value

    def size_and_shape(self, side, index):
        size, rank = c_int64(), c_int()
        getattr(self, f"GetDLR{side}SizeDim")(index, byref(size), byref(rank))
        shape = sizes([0] * rank.value)
        getattr(self, f"GetDLR{side}Shape")(index, shape)
        return size.value, shape[:]

    def set(self, name, array):
        self.SetDLRInput(name.encode(), sizes(array.shape), array.ctypes, array.ndim)

    def output(self, index):
        dtype = self.get("GetDLROutputType", c_char_p, index)
        array = np.empty(self.size_and_shape("Output", index)[1], dtype)
        self.GetDLROutput(index, array.ctypes)
        return array

    def run(self, **inputs):
        for name, array in inputs.items():
            self.set(name, array)
        self.RunDLRModel()
        return [self.output(i) for i in range(self.get("GetDLRNumOutputs", c_int))]


def attempt(call, *arguments, **keywords):
    try:
        return call(*arguments, **keywords)
    except CallError:
        return "fails"


def describe(client):
    yield client.get("GetDLRBackend", c_char_p), client.get("GetDLRHasMetadata", ctypes.c_bool)
    for side in ("Input", "Output", "Weight"):
        count = client.get(f"GetDLRNum{side}s", c_int)
        yield [attempt(client.get, f"GetDLR{side}Name", c_char_p, i) for i in range(count + 1)]
        for index in range(count if side != "Weight" else 0):
            yield client.get(f"GetDLR{side}Type", c_char_p, index)
            yield client.size_and_shape(side, index)


def use_graph(client, x, z):
    yield from describe(client)
    yield client.run(x=x, z=z)
    yield client.run(x=2 * x.ravel())  # Any shape of the right size will do, and `z` stays.
    yield attempt(client.set, "x", x[:3])
    weights = np.empty((8, 6), np.float32)
    client.GetDLRInput(b"w", weights.ctypes)
    yield weights, client.run(w=-weights)
    client.SetDLRInputTensor(b"x", byref(Tensor.of(x)))
    client.RunDLRModel()
    given, result = np.empty_like(x), np.empty((2, 12), np.float32)
    client.GetDLRInput(b"x", given.ctypes)
    client.GetDLROutputTensor(0, byref(Tensor.of(result)))
    yield given, result, read(client.get("GetDLROutputPtr", c_void_p, 1), [3], np.int64)
    address = client.get("GetDLROutputManagedTensorPtr", c_void_p, 0)
    tensor = ManagedTensor.from_address(address).tensor
    yield tensor.type[:], tensor.shape[: tensor.rank], read(tensor.data, [2, 12], np.float32)
    ManagedTensor.from_address(address).free(address)
    yield attempt(client.get, "GetDLROutputIndex", c_int, b"tripled")
    named = np.zeros(3, np.int64)
    yield attempt(client.GetDLROutputByName, b"tripled", named.ctypes), named
    yield client.SetDLRNumThreads(2), client.UseDLRCPUAffinity(0)
    client.DeleteDLRModel()
    yield client.handle.value, attempt(client.get, "GetDLRNumInputs", c_int)


def use_forest(client, rows):
    yield from describe(client)
    for given in (rows, rows[:1], rows[:9, :3].copy()):
        client.set("data", given)
        yield client.size_and_shape("Input", 0), client.size_and_shape("Output", 0)
        yield client.run()
    yield attempt(client.set, "data", np.zeros((2, 6), np.float32))
    yield attempt(client.set, "data", rows[0])


def answers(library, folder):
    inputs = np.load(folder / "inputs.npz")
    x, z = inputs["x"], inputs["z"]
    graph, named = folder / "graph", folder / "named"
    parts = ":".join(str(path) for path in sorted(named.iterdir()))
    for path in (graph, named, parts):
        yield list(use_graph(Client(library).create(path), x, z))

    client = Client(library)
    content = {path.suffix: path.read_bytes() for path in named.iterdir()}
    elements = (Element * 4)(
        (1, None, content[".meta"], 0),
        (2, None, content[".json"], 0),
        (3, bytes(named / "model.so"), None, 0),
        (4, None, content[".params"], len(content[".params"])),
    )
    client.CreateDLRModelFromModelElem(elements, c_size_t(4), 1, 0)
    yield list(use_graph(client, x, z))
    yield [client.library.GetDLRDeviceType(bytes(path)) for path in (named, graph)]
    yield attempt(client.CreateDLRModel, bytes(named), 2, 0)

    # DLR 1.6 takes every zero for a missing value. Later releases do so only for SparseInput.
    rows = inputs["rows"]
    for name in ("binary", "classes", "other"):
        yield list(use_forest(Client(library).create(folder / name), rows + (rows == 0)))
    yield Client(library).create(folder / "sparse").run(data=rows)

    client = Client(library).create(folder / "first", folder / "second", folder / "sparse")
    yield client.get("GetDLRBackend", c_char_p), client.size_and_shape("Input", 0), client.run(x=x)
    yield attempt(Client(library).create, folder / "second", folder / "first")


if __name__ == "__main__":
    all_answers = list(answers(sys.argv[1], Path(sys.argv[2])))
    print(json.dumps(all_answers, default=lambda array: [str(array.dtype), array.tolist()]))
