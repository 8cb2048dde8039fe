"""Compiles Relax models into a folder, each with inputs and what TVM's own runtime gives for them.

A process of its own, so that the tests' process finds TVM's runtime without importing TVM.
"""

import sys
from pathlib import Path

import numpy as np
import tvm
from tvm import relax, s_tir, te
from tvm.script import ir as I
from tvm.script import relax as R

RANDOM = np.random.default_rng(0)
WEIGHT = RANDOM.standard_normal((4, 3)).astype(np.float32)


@I.ir_module
class Mixed:
    @R.function
    def main(
        x: R.Tensor(("n", 4), "float32"),
        offset: R.Tensor(("n", 3), "float32"),
        long_name_of_ids: R.Tensor((2,), "int64"),
        half: R.Tensor((2, 2), "float16"),
    ):
        y = R.nn.relu(R.add(R.matmul(x, R.const(WEIGHT)), offset))
        squares = R.multiply(long_name_of_ids, long_name_of_ids)
        is_large = R.greater(long_name_of_ids, R.const(3, "int64"))
        return y, (squares, is_large), R.reshape(R.add(half, half), (4,))


@I.ir_module
class Branching:
    @R.function(private=True)
    def both(x: R.Tensor((3,), "float32")):
        return R.exp(x), R.sum(x)

    @R.function
    def main(flag: R.Tensor((), "bool"), x: R.Tensor((3,), "float32")):
        if flag:  # noqa: SIM108 (TVM's script has no conditional expression)
            y = R.add(x, x)
        else:
            y = R.concat([x, x])
        return y, Branching.both(x)


@I.ir_module
class TakesShape:
    @R.function
    def main(size: R.Shape(ndim=1), x: R.Tensor((3,), "float32")):
        return R.add(x, x)


def two_steps(x):
    """Needs working memory for what lies between them."""
    squares = te.compute(x.shape, lambda i, j: x[i, j] * x[i, j], name="squares")
    return te.compute(x.shape, lambda i, j: squares[i, x.shape[1] - 1 - j] + 1, name="result")


def scheduled(place):
    """Fixed float32 shapes, with `place` deciding where each outer loop runs."""
    builder = relax.BlockBuilder()
    x = relax.Var("x", R.Tensor((64, 128), "float32"))
    with builder.function("main", [x]):
        builder.emit_func_output(builder.emit_te(two_steps, x))
    schedule = s_tir.Schedule(builder.get())
    schedule.work_on("two_steps")
    for name in ("squares", "result"):
        place(schedule, schedule.get_loops(schedule.get_sblock(name))[0])
    return schedule.mod


def flattened(value):
    if isinstance(value, tvm.runtime.Tensor):
        return [value.numpy()]
    return [tensor for item in value for tensor in flattened(item)]


def save(folder, name, module, cases=(), target="llvm", device="cpu", **options):
    library = folder / f"{name}.so"
    relax.build(module, target=target, **options).export_library(str(library))
    for number, inputs in enumerate(cases):
        machine = relax.VirtualMachine(tvm.runtime.load_module(str(library)), tvm.device(device))
        tensors = [tvm.runtime.tensor(array, tvm.device(device)) for array in inputs]
        outputs = flattened(machine["main"](*tensors))
        np.savez(folder / f"{name}.{number}.inputs.npz", *inputs)
        np.savez(folder / f"{name}.{number}.outputs.npz", *outputs)


def normal(*shape, dtype=np.float32):
    return RANDOM.standard_normal(shape).astype(dtype)


def main(folder):
    ids = np.array([2, 2**20])
    mixed = [[normal(n, 4), normal(n, 3), ids, normal(2, 2, dtype=np.float16)] for n in (1, 7, 300)]
    save(folder, "mixed", Mixed, mixed)
    save(folder, "branching", Branching, [[np.array(flag), normal(3)] for flag in (True, False)])
    save(folder, "takes_shape", TakesShape)
    parallel = scheduled(lambda schedule, loop: schedule.parallel(loop))
    save(folder, "parallel", parallel, [[normal(64, 128)]])
    save(folder, "no_bytecode", parallel, [[normal(64, 128)]], exec_mode="compiled")
    on_gpu = scheduled(lambda schedule, loop: schedule.bind(loop, "blockIdx.x"))
    cases = [[normal(64, 128)]] if tvm.runtime.enabled("opencl") else []
    save(folder, "opencl", on_gpu, cases, tvm.target.Target("opencl", host="llvm"), "opencl")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
