import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sprat
from bench.compiled.graphs import KERNELS, compile_library, parameter_file, perceptron
from models import INPUTS, W, X, Z, assert_same, load, mixed_results, one_call, write_meta
from processes import python


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_results_on_any_number_of_threads(graph, threads):
    model = load(graph, threads=threads)
    assert [(spec.name, spec.shape) for spec in model.inputs] == [("x", (4, 8)), ("z", (3,))]
    for x in (X, -X, X):
        assert_same(model.run({"x": x, "z": Z}), mixed_results(x))


def test_input_at_any_address_is_read_and_never_written(graph):
    space = np.zeros(X.size + 32, np.float32)
    content = json.loads((graph / "model.json").read_text())
    for result_storage in (5, 0):  # Its own, and then that of the input, which is spent by then.
        storage = content["attrs"]["storage_id"][1]
        storage[5] = storage[8] = result_storage
        (graph / "model.json").write_text(json.dumps(content))
        model = load(graph)
        for offset in range(32):
            x = space[offset:][: X.size].reshape(X.shape)
            x[:] = X
            assert_same(model.run([x, Z]), mixed_results())
            assert_same([x], [X])


def test_kernels_run_on_sprats_threads_with_no_part_of_tvm(kernels, tmp_path):
    script = (
        "import sprat, sys; from pathlib import Path\n"
        "model = sprat.load(sys.argv[1], allow_native_code=True, threads=3)\n"
        "print(model.run([0])['output_0'], 'libtvm' in Path('/proc/self/maps').read_text())"
    )
    assert python("-c", script, one_call(tmp_path, kernels, "count_tasks")).stdout == "[3.] False\n"


def test_runs_from_many_threads_meet_at_no_barrier_but_their_own(graph):
    model = load(graph, threads=3)

    def run(scale):
        assert_same(model.run([scale * X, Z]), mixed_results(scale * X))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, range(300)))


def test_kernels_error_comes_from_whichever_thread_met_it(graph):
    model = load(graph, threads=2)
    for row in range(4):
        x = X.copy()
        x[row, 0] = np.nan
        with pytest.raises(sprat.ModelError, match="kernel dense failed: a row starts with NaN"):
            model.run([x, Z])
    assert_same(model.run(INPUTS), mixed_results())


def test_memory_limit_and_timeout_apply(kernels, tmp_path):
    folder = perceptron(tmp_path, kernels, 256, [np.eye(256, dtype=np.float32)] * 40)
    with pytest.raises(sprat.LimitError, match="the weights"):
        load(folder, memory_limit=1_000_000)
    with pytest.raises(sprat.Cancelled):
        load(folder).run(np.ones((256, 256), np.float32), timeout=1e-3)


def test_call_into_tvms_runtime_is_named(kernels, tmp_path):
    with pytest.raises(sprat.ModelError, match=r"calls tvm\.contrib\.cblas\.matmul"):
        load(one_call(tmp_path, kernels, "call_out")).run([0])


def test_missing_kernel_is_named(kernels, tmp_path):
    with pytest.raises(sprat.ModelError, match="no function fused_nothing"):
        load(one_call(tmp_path, kernels, "fused_nothing"))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("sign", ["module", "meta"])
def test_model_for_a_gpu_is_refused_with_how_to_rebuild_it(graph, sign, device):
    if sign == "meta":
        write_meta(graph, device="gpu")
    else:
        compile_library(KERNELS, graph / "model.so", r'-DPACKED_MODULE="\4\0\0\0\0\0\0\0cuda"')
    with pytest.raises(sprat.Error, match=r'built for a GPU \(cuda\).*target="llvm"'):
        load(graph, device=device)


@pytest.mark.parametrize("function", ["TVMBackendAllocWorkspace", "__gnu_f2h_ieee"])
def test_library_that_links_to_tvms_runtime_is_refused(graph, tmp_path, function):
    (tmp_path / "a.c").write_text(f"int {function}(void); int dense() {{ return {function}(); }}")
    compile_library(tmp_path / "a.c", graph / "model.so")
    with pytest.raises(sprat.ModelError, match=f'links to {function}.*target="llvm'):
        load(graph)


def test_library_alone_is_refused(graph, tmp_path):
    with pytest.raises(sprat.ModelError, match=r"library alone.*\.json.*\.params"):
        load(graph / "model.so")
    old_relax = r'-DPACKED_MODULE="\20\0\0\0\0\0\0\0relax.Executable"'
    with pytest.raises(sprat.ModelError, match="another version of TVM"):
        load(compile_library(KERNELS, tmp_path / "old.so", old_relax))


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (["heads", 0, 0], 99, "not a graph for TVM"),
        (["heads", 0, 1], 99, "no tensor 1"),
        (["nodes", 3, "attrs", "num_outputs"], "1000000000000", "no tensor"),
        (["attrs", "shape", 1, 0], [-1, 8], r"shape \[-1, 8\]"),
        (["attrs", "shape", 1, 2], [8, 7], r'"w" as float32 \[8, 7\].*float32 \[8, 6\]'),
        (["attrs", "dltype", 1, 0], "float32x4", '"float32x4" is not supported'),
        (["attrs", "storage_id", 1, 3], 2, "overwrites a weight"),
        (["attrs", "storage_id", 1, 8], 20, "its result is not its operand"),
        (["attrs", "device_index"], ["list_int", [1, 2]], "built for a GPU"),
    ],
)
def test_graph_that_cannot_be_right_is_refused(graph, path, value, cause):
    part = whole = json.loads((graph / "model.json").read_text())
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    (graph / "model.json").write_text(json.dumps(whole))
    with pytest.raises(sprat.ModelError, match=cause):
        load(graph)


@pytest.mark.parametrize("name", ["model.params", "model.json", "model.so"])
def test_file_cut_short_anywhere_is_named(graph, name):
    content = (graph / name).read_bytes()
    for size in np.linspace(0, len(content) - 1, 60, dtype=int):
        (graph / name).write_bytes(content[:size])
        with pytest.raises(sprat.ModelError, match=f'"{name}"'):
            load(graph)


def test_parameter_that_the_graph_does_not_take_is_ignored(graph):
    (graph / "model.params").write_bytes(parameter_file({"spare": Z, "w": W}))
    assert_same(load(graph).run(INPUTS), mixed_results())
