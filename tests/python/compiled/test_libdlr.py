import json
import re
import shutil
from ctypes import byref, c_char_p, c_size_t, c_void_p
from pathlib import Path

import numpy as np
import pytest

import samples
import sprat
from bench.compiled.graphs import perceptron
from bench.compiled.releases import real_libdlr
from dlr_client import CallError, Client, Element, ManagedTensor, Tensor, read, sizes
from graphs import make_model, node
from models import (
    HERE,
    INPUTS,
    W,
    X,
    Z,
    arrays_in,
    assert_same,
    load,
    mixed_results,
    one_call,
    write_meta,
)
from processes import REPOSITORY, execute, python
from sprat import dlr

HEADER = Path(sprat.include_dir(), "sprat", "dlr.h")


@pytest.fixture
def client():
    made = Client(dlr.library_path())
    yield made
    made.DeleteDLRModel()


def test_same_calls_get_the_same_answers_as_from_the_real_library(
    graph, kernels, forests, tmp_path
):
    write_meta(shutil.copytree(graph, tmp_path / "named"), ["scores", "tripled", "odd"], "cpu")
    perceptron(tmp_path / "first", kernels, 4, [W])
    perceptron(tmp_path / "second", kernels, 4, [W[:6, :5] / 16])
    for name in ("binary", "classes", "other"):
        (tmp_path / name).mkdir()
        shutil.copy(forests("treelite-0.93") / f"{name}.so", tmp_path / name)
    sparse = shutil.copytree(tmp_path / "binary", tmp_path / "sparse")
    write_meta(sparse, model={"SparseInput": "1"})
    rows = arrays_in(forests("treelite-0.93") / "binary.npz")[0][:40]
    np.savez(tmp_path / "inputs.npz", rows=rows, **INPUTS)

    ours, theirs = (
        json.loads(python(HERE / "dlr_client.py", library, tmp_path).stdout)
        for library in (dlr.library_path(), real_libdlr(tmp_path))
    )
    for our_answer, their_answer in zip(ours, theirs, strict=True):
        assert our_answer == their_answer
    assert [[str(array.dtype), array.tolist()] for array in mixed_results()] in ours[0]


@pytest.fixture(scope="module")
def oldest_client(tmp_path_factory):
    """Runs it under AddressSanitizer, which also sees the library's calls to memmove."""
    program, library = tmp_path_factory.mktemp("client") / "client", Path(dlr.library_path())
    flags = ["-std=c99", "-Wall", "-Werror", "-fsanitize=address", f"-I{HEADER.parent}"]
    linking = [f"-L{library.parent}", f"-Wl,-rpath,{library.parent}", "-ldlr"]
    execute("cc", *flags, HERE / "oldest_client.c", "-o", program, *linking)

    def run(model, *shapes, status=0):
        words = [number for shape in shapes for number in (len(shape), *shape)]
        done = execute(
            program, model, *words, status=status, env={"ASAN_OPTIONS": "detect_leaks=0"}
        )
        assert "Sanitizer" not in done.stderr
        return [
            np.array(line.split(), np.float32) for line in done.stdout.splitlines()
        ] or done.stderr

    return run


def ramp(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape) / 8


def onnx_file(folder, operator, given, result, **attributes):
    nodes = [node(operator, "x", "y", **attributes)]
    return samples.save(make_model(nodes, {"x": given}, {"y": result}), folder)


def test_oldest_client_gets_right_answers(oldest_client, kernels, forests, tmp_path):
    folder = perceptron(tmp_path / "graph", kernels, 4, [W])
    assert_same(oldest_client(folder, (4, 8)), [np.maximum(ramp(4, 8) @ W, 0).ravel()])

    fixed = onnx_file(tmp_path, "Neg", (np.float32, [2, 3]), (np.float32, [2, 3]))
    assert_same(oldest_client(fixed, (2, 3)), [-ramp(6)])

    doubles = forests("tl2cgen") / "classes.so"
    expected = [load(doubles).run(ramp(rows, 5))["prediction"].ravel() for rows in (1, 50, 2)]
    assert_same(oldest_client(doubles, (1, 5), (50, 5), (2, 5)), [e.astype("f") for e in expected])


def test_oldest_client_gets_right_answers_from_xgboosts_own_file(oldest_client, tmp_path):
    import xgboost

    booster = xgboost.XGBRegressor(n_estimators=3).fit(ramp(40, 5), np.arange(40))
    booster.save_model(tmp_path / "model.json")
    for result, rows in zip(oldest_client(tmp_path, (1, 5), (30, 5)), (1, 30), strict=True):
        np.testing.assert_allclose(result, booster.predict(ramp(rows, 5)), rtol=1e-6)


@pytest.mark.parametrize(
    ("operator", "given", "result", "attributes", "cause"),
    [
        ("Cast", ("f4", [2, 3]), ("f8", [2, 3]), {"to": 11}, '"y" is float64, not float32'),
        ("Cast", ("i8", [2, 3]), ("f4", [2, 3]), {"to": 1}, '"x" is int64, not float32'),
        ("Neg", ("f4", ["n", 3]), ("f4", ["n", 3]), {}, "now has 6 elements.*last given as -1"),
        ("Neg", ("f4", None), ("f4", None), {}, "now has 6 elements"),
    ],
)
def test_oldest_client_gets_an_error_and_no_overflow(
    oldest_client, tmp_path, operator, given, result, attributes, cause
):
    given, result = ((np.dtype(dtype).type, shape) for dtype, shape in (given, result))
    model = onnx_file(tmp_path, operator, given, result, **attributes)
    assert re.search(cause, oldest_client(model, (2, 3), status=3))


def test_output_is_not_written_once_its_size_or_rank_has_changed(client, tmp_path):
    client.create(onnx_file(tmp_path, "Neg", (np.float32, None), (np.float32, None)))
    assert client.get("GetDLRBackend", c_char_p) == "relayvm"
    assert_same(client.run(x=X[0]), [-X[0]])
    client.set("x", X)
    client.RunDLRModel()
    buffer = np.zeros(32, np.float32)
    with pytest.raises(CallError, match="now has 32 elements, but its size was last given as 8"):
        client.GetDLROutput(0, buffer.ctypes)
    with pytest.raises(CallError, match="now has 2 axes, not 1"):
        client.GetDLROutputShape(0, buffer.ctypes)
    assert not buffer.any()
    assert_same([client.output(0)], [-X])


def test_shape_that_changes_against_the_files_word_is_never_passed_off(client, tmp_path):
    inputs = {"x": (np.float32, [6]), "shape": (np.int64, [2])}
    nodes = [node("Reshape", "x shape", "y")]
    path = samples.save(make_model(nodes, inputs, {"y": (np.float32, [2, 3])}), tmp_path)
    client.create(path).get("GetDLRInputType", c_char_p, 1)
    client.run(x=ramp(6), shape=np.array([2, 3]))
    client.set("shape", np.array([3, 2]))
    client.RunDLRModel()
    with pytest.raises(CallError, match=r"shape \[3, 2\], but was last given as \[2, 3\]"):
        client.GetDLROutput(0, ramp(6).ctypes)
    model = dlr.DLRModel(path)
    for shape in (2, 3), (3, 2):
        assert_same(model.run({"x": ramp(6), "shape": np.array(shape)}), [ramp(*shape)])


def test_other_types_are_served_once_they_have_been_asked_for(client, relax):
    inputs, expected = (arrays_in(relax / f"mixed.1.{side}.npz") for side in ("inputs", "outputs"))
    client.create(relax / "mixed.so")
    named = {client.get("GetDLRInputName", c_char_p, i): array for i, array in enumerate(inputs)}
    with pytest.raises(CallError, match="call GetDLRInputType first"):
        client.run(**named)
    types = [client.get("GetDLRInputType", c_char_p, i) for i in range(4)]
    assert types == ["float32", "float32", "int64", "float16"]
    assert_same(client.run(**named), expected)


def test_zero_copy_input_is_read_at_each_run(client, graph):
    x = X.copy()
    client.create(graph).SetDLRInputTensorZeroCopy(b"x", byref(Tensor.of(x)))
    x *= -1
    assert_same(client.run(z=Z), mixed_results(-X))
    client.set("x", X)
    assert_same([x], [-X])


def test_lent_output_follows_later_runs_and_a_managed_one_outlives_the_model(client, graph):
    address = client.create(graph).get("GetDLROutputPtr", c_void_p, 0)
    managed = client.get("GetDLROutputManagedTensorPtr", c_void_p, 0)
    for x in (X, -X):
        client.run(x=x, z=Z)
        assert_same([read(address, [2, 12], np.float32)], mixed_results(x)[:1])
    client.DeleteDLRModel()
    tensor = ManagedTensor.from_address(managed)
    assert_same([read(tensor.tensor.data, [2, 12], np.float32)], mixed_results(-X)[:1])
    tensor.free(managed)


def test_number_of_threads_can_be_lowered(client, kernels, tmp_path, monkeypatch):
    monkeypatch.setenv("TVM_NUM_THREADS", "1")
    folder = one_call(tmp_path, kernels, "count_tasks")
    client.create(folder)
    assert client.run(x=X[0, :1]) == [1]
    client.SetDLRNumThreads(2)
    assert client.run() == [min(2, load(folder).threads)]


def test_hexagon_model_with_its_debug_level_and_meta_file(client, hexagon, capfd):
    library = hexagon()
    write_meta(library.parent, ["classes"])
    client.CreateDLRModelFromHexagon(bytes(library), 7)
    assert "ready at level 7" in capfd.readouterr().err
    assert client.get("GetDLRBackend", c_char_p) == "hexagon"
    assert client.get("GetDLROutputName", c_char_p, 0) == "classes"
    assert_same(client.run(image=np.ones((2, 3), np.uint8)), [np.full(6, 2, np.uint8)])


def test_pipeline_of_different_formats(client, kernels, tmp_path):
    first = perceptron(tmp_path / "graph", kernels, 4, [W[:, :4]])
    client.create(first, samples.save(samples.affine(), tmp_path))
    expected = np.maximum(X @ W[:, :4], 0) @ samples.WEIGHTS + samples.BIAS
    assert_same(client.run(x=X), [expected])


def test_pipeline_that_does_not_fit_is_refused(client, graph, kernels, tmp_path):
    first = perceptron(tmp_path / "first", kernels, 4, [W])
    with pytest.raises(CallError, match="1 outputs, but model 1 takes 2 inputs"):
        client.create(first, graph)
    for dtype, shape in (np.float32, [4, 5]), (np.float32, [24]), (np.int32, [4, 6]):
        with pytest.raises(CallError, match=r"is float32 \[4, 6\], but model 1 takes"):
            client.create(first, samples.save(samples.identity(dtype, shape), tmp_path))


def test_custom_allocators_get_back_all_that_they_gave(graph):
    script = """
import ctypes, sys
from ctypes import CFUNCTYPE, c_size_t, c_void_p
sys.path.insert(0, sys.argv[1])
from dlr_client import Client
from models import INPUTS, assert_same, mixed_results
from sprat import dlr

libc, held, kinds = ctypes.CDLL(None), set(), set()
libc.memalign.restype = c_void_p

def take(kind, alignment, size):
    held.add(address := libc.memalign(c_size_t(alignment), c_size_t(size)))
    kinds.add(kind)
    return address

malloc = CFUNCTYPE(c_void_p, c_size_t)(lambda size: take("malloc", 16, size))
memalign = CFUNCTYPE(c_void_p, c_size_t, c_size_t)(lambda *sizes: take("memalign", *sizes))
free = CFUNCTYPE(None, c_void_p)(lambda at: held.remove(at) or libc.free(c_void_p(at)))
client = Client(dlr.library_path())
client.library.SetDLRCustomAllocatorMalloc(malloc)
client.library.SetDLRCustomAllocatorMemalign(memalign)
client.library.SetDLRCustomAllocatorFree(free)
assert_same(client.create(sys.argv[2]).run(**INPUTS), mixed_results())
print(sorted(kinds), bool(held))
client.DeleteDLRModel()
print(bool(held))
"""
    done = python("-c", script, HERE, graph, cwd=REPOSITORY)
    assert (done.stdout, done.stderr) == ("['malloc', 'memalign'] True\nFalse\n", "")


def calls_on_a_handle():
    declarations = re.findall(
        r"int (\w+)\(DLRModelHandle\* handle(.*?)\);", HEADER.read_text(), re.S
    )
    assert len(declarations) > 30
    return {name: rest.split(",")[1:] for name, rest in declarations}


def test_every_call_on_a_null_handle_sets_the_last_error(client):
    library = client.library
    for name, parameters in calls_on_a_handle().items():
        for handle, cause in (None, b'"handle" is null'), (byref(c_void_p()), b"handle is null"):
            if handle is not None and name.startswith(("Create", "Delete")):
                continue
            library.GetDLRVersion(None)
            assert getattr(library, name)(handle, *[None] * len(parameters)) == -1, name
            assert cause in library.DLRGetLastError(), name


def test_every_call_with_a_bad_index_or_a_null_result_sets_the_last_error(client, graph):
    client.create(write_meta(graph, ["a", "b", "c"])).run(**INPUTS)
    space = np.zeros(100, np.int64).ctypes
    for name, parameters in calls_on_a_handle().items():
        if parameters[:1] != [" int index"]:
            continue
        for index in (-1, 3):
            with pytest.raises(CallError, match=f"index {index} is out of range"):
                getattr(client, name)(index, *[space] * len(parameters[1:]))
        with pytest.raises(CallError, match="is null"):
            getattr(client, name)(0, *[None] * len(parameters[1:]))


def test_wrong_use_is_named(client, graph, forest, tmp_path):
    def refused(cause, call, *arguments):
        with pytest.raises(CallError, match=cause):
            call(*arguments)

    refused(r"Zo\\xc3\\xab.*No such file", client.create, tmp_path / "Zoë")
    refused("absent.*No such file", client.create, f"{graph}:{tmp_path / 'absent.meta'}")
    refused("no device type 7", client.CreateDLRModel, bytes(graph), 7, 0)
    refused(r"compiled for cpu, not for cuda \(gpu\)", client.CreateDLRModel, bytes(graph), 2, 0)
    refused("at least one model", client.CreateDLRPipeline, 0, None, 1, 0)
    in_memory = byref(Element(3, None, b"\x7fELF", 4))
    refused(
        "must be a file's path", client.CreateDLRModelFromModelElem, in_memory, c_size_t(1), 1, 0
    )
    refused(
        "not a tensor of numbers", client.create, samples.save(samples.identity(object), tmp_path)
    )
    assert client.library.GetDLRDeviceType(bytes(graph)) == -1
    assert b"no .meta file" in client.library.DLRGetLastError()

    client.create(graph)
    refused('"x" has not been set', client.RunDLRModel)
    refused("call RunDLRModel first", client.output, 0)
    refused('no input "y"', client.set, "y", X)
    refused("negative size", client.SetDLRInput, b"x", sizes([-4, -8]), X.ctypes, 2)
    refused(r'"w" is float32 \[8, 6\]', client.set, "w", X)
    refused('"x" is int64', client.SetDLRInputTensor, b"x", byref(Tensor.of(Z)))
    tensor = Tensor.of(X)
    tensor.strides = sizes([1, 4])
    refused("row-major", client.SetDLRInputTensor, b"x", byref(tensor))
    tensor.device = (2, 0)
    refused("must be in the CPU's memory", client.SetDLRInputTensor, b"x", byref(tensor))
    client.run(**INPUTS)
    refused("but the DLTensor is", client.GetDLROutputTensor, 0, byref(Tensor.of(X)))
    client.set("x", X * np.nan)
    refused("a row starts with NaN", client.RunDLRModel)
    refused("call RunDLRModel first", client.output, 0)
    client.DeleteDLRModel()

    client.create(forest).run(data=ramp(2, 5))
    client.set("data", ramp(9, 5))
    refused("call RunDLRModel first", client.output, 0)
