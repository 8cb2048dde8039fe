"""Each tool's own runtime beside Sprat, on one file. A call takes and gives NumPy arrays."""

import ctypes
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

import sprat
from bench.compiled import graphs
from bench.compiled.releases import real_libdlr
from sprat import dlr

FEATURES = 64
_WIDTHS = [(FEATURES, 128), (128, 128), (128, 16)]

Rows: TypeAlias = NDArray[np.float32]
Call: TypeAlias = Callable[[], NDArray[Any]]


class Pair(NamedTuple):
    ours: Call
    theirs: Call


Contest: TypeAlias = Callable[[Rows], Pair]


def _weights() -> list[Rows]:
    random = np.random.default_rng(0)
    return [random.standard_normal(shape, np.float32) / np.float32(8) for shape in _WIDTHS]


def _through_sprat(library: Path, threads: int) -> Callable[[Rows], Call]:
    model = sprat.load(library, allow_native_code=True, threads=threads)
    name = model.outputs[0].name
    return lambda rows: lambda: model.run(rows)[name]


def _through_libdlr(library: Path | str, folder: Path, rows: Rows) -> Call:
    functions, handle = ctypes.CDLL(str(library)), ctypes.byref(ctypes.c_void_p())
    if functions.CreateDLRModel(handle, bytes(folder), 1, 0) != 0:
        raise RuntimeError(f"{library} cannot load {folder}")
    result = np.empty((len(rows), _WIDTHS[-1][1]), np.float32)
    shape = (ctypes.c_int64 * 2)(*rows.shape)
    source, target = (array.ctypes.data_as(ctypes.c_void_p) for array in (rows, result))

    def call() -> NDArray[Any]:
        functions.SetDLRInput(handle, b"x", shape, source, 2)
        functions.RunDLRModel(handle)
        functions.GetDLROutput(handle, 0, target)
        return result

    return call


def graph_executor(folder: Path, _threads: int) -> Contest:
    """The same three calls on each libdlr.so. Both take their threads from TVM_NUM_THREADS."""
    kernels = graphs.compile_library(graphs.KERNELS, folder / "kernels.so", "-march=native")
    libraries = dlr.library_path(), real_libdlr(folder)

    def contest(rows: Rows) -> Pair:
        model = graphs.perceptron(folder / str(len(rows)), kernels, len(rows), _weights())
        return Pair(*(_through_libdlr(library, model, rows) for library in libraries))

    return contest


def relax(folder: Path, threads: int) -> Contest:
    import tvm

    builder = tvm.relax.BlockBuilder()
    x = tvm.relax.Var("x", tvm.relax.TensorType([tvm.tirx.Var("n", "int64"), FEATURES], "float32"))
    with builder.function("main", [x]):
        for layer, weight in enumerate(_weights()):
            x = tvm.relax.op.matmul(
                tvm.relax.op.nn.relu(x) if layer else x, tvm.relax.const(weight)
            )
        builder.emit_func_output(builder.emit(x))
    schedule = tvm.s_tir.Schedule(tvm.relax.transform.LegalizeOps()(builder.get()))
    for name in ("matmul", "matmul1", "matmul2"):
        row, column, depth = schedule.get_loops(schedule.get_sblock("matmul", name))
        schedule.reorder(depth, column)
        schedule.parallel(row)
        schedule.vectorize(schedule.split(column, [None, 16])[1])
    library = folder / "relax.so"
    target = {"kind": "llvm", "mcpu": tvm.target.codegen.llvm_get_system_cpu()}
    tvm.relax.build(schedule.mod, target=tvm.target.Target(target)).export_library(str(library))
    main = tvm.relax.VirtualMachine(tvm.runtime.load_module(str(library)), tvm.cpu())["main"]
    ours = _through_sprat(library, threads)

    def contest(rows: Rows) -> Pair:
        tensor = tvm.runtime.tensor(rows)
        return Pair(ours(rows), lambda: main(tensor.copyfrom(rows)).numpy())

    return contest


def tl2cgen(folder: Path, threads: int) -> Contest:
    import tl2cgen
    import treelite
    import xgboost

    x = np.random.default_rng(0).standard_normal((2000, FEATURES))
    trained = xgboost.XGBRegressor(n_estimators=50, max_depth=6).fit(x, np.sin(x).sum(axis=1))
    library = folder / "forest.so"
    tl2cgen.export_lib(treelite.frontend.from_xgboost(trained.get_booster()), "gcc", library)
    predictor = tl2cgen.Predictor(library, nthread=threads)
    ours = _through_sprat(library, threads)
    return lambda rows: Pair(ours(rows), lambda: predictor.predict(tl2cgen.DMatrix(rows))[:, 0])
