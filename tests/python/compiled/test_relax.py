import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sprat
from models import arrays_in, assert_same, load, patched, write_meta
from processes import COMMAND, execute


def case(relax, name, number=0):
    return [arrays_in(relax / f"{name}.{number}.{side}.npz") for side in ("inputs", "outputs")]


def specs(entries):
    return [(spec.name, spec.dtype and spec.dtype.name, spec.shape) for spec in entries]


@pytest.mark.parametrize(("name", "cases"), [("mixed", 3), ("branching", 2), ("parallel", 1)])
def test_results_are_tvms_own(relax, name, cases):
    model = load(relax / f"{name}.so")
    assert (model.format, model.device) == ("tvm", "cpu")
    for number in [*range(cases)] * 7:  # Often enough for TVM's pool to be cleared.
        inputs, expected = case(relax, name, number)
        assert_same(model.run(inputs), expected)


def test_types_and_shapes_are_read_without_running_anything(relax):
    description = sprat.inspect(relax / "mixed.so")
    assert specs(description.inputs) == [
        ("x", "float32", (None, 4)),
        ("offset", "float32", (None, 3)),
        ("long_name_of_ids", "int64", (2,)),
        ("half", "float16", (2, 2)),
    ]
    assert specs(description.outputs) == [
        ("output_0", "float32", (None, 3)),
        ("output_1", "int64", (2,)),
        ("output_2", "bool", (2,)),
        ("output_3", "float16", (4,)),
    ]
    assert description.parameters == 4 * 3


def test_size_that_depends_on_a_branch_is_left_open(relax):
    shapes = [spec.shape for spec in load(relax / "branching.so").outputs]
    assert shapes == [(None,), (3,), ()]


def test_empty_batch_and_inputs_that_need_converting(relax):
    (x, offset, ids, half), expected = case(relax, "mixed", 1)
    model = load(relax / "mixed.so")
    given = [np.asfortranarray(x, np.float64), offset, ids.astype(np.int32), half]
    assert_same(model.run(given), expected)
    assert model.run([x[:0], offset[:0], ids, half])["output_0"].shape == (0, 3)


def test_sizes_that_disagree_are_an_input_error_and_do_no_harm(relax):
    (x, offset, *rest), expected = case(relax, "mixed", 1)
    model = load(relax / "mixed.so")
    with pytest.raises(sprat.InputError, match="offset"):
        model.run([x, offset[:2], *rest])
    assert_same(model.run([x, offset, *rest]), expected)


def test_runs_from_many_threads(relax):
    model = load(relax / "mixed.so")
    cases = [case(relax, "mixed", number) for number in range(3)] * 100
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda pair: assert_same(model.run(pair[0]), pair[1]), cases))


def test_kernels_take_their_working_memory_from_sprat(relax):
    inputs, _ = case(relax, "parallel")
    with pytest.raises(sprat.LimitError, match="kernel's working memory"):
        load(relax / "parallel.so", memory_limit=20_000).run(inputs)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_parallel_kernels_work_in_a_forked_child(relax):
    inputs, (expected,) = case(relax, "parallel")
    model = load(relax / "parallel.so", threads=2)
    model.run(inputs)
    if (child := os.fork()) == 0:
        os._exit(0 if np.array_equal(model.run(inputs)["output_0"], expected) else 1)
    assert os.waitpid(child, 0)[1] == 0


def test_meta_file_gives_what_a_library_without_bytecode_does_not(relax, tmp_path):
    shutil.copy(relax / "no_bytecode.so", tmp_path)
    with pytest.raises(sprat.ModelError, match=r'input "x", whose type.*\.meta'):
        load(tmp_path)
    declared = {"dtype": "float32", "shape": [None, 128]}
    write_meta(tmp_path, [{"name": "y"} | declared], model={"Inputs": [{"name": "x"} | declared]})
    inputs, expected = case(relax, "no_bytecode")
    model = load(tmp_path)
    assert specs(model.outputs) == [("y", "float32", (None, 128))]
    assert_same(model.run(inputs), expected)

    write_meta(tmp_path, [{"name": "y", "dtype": "int8"}], model={"Inputs": [declared]})
    with pytest.raises(sprat.ModelError, match='"y" is float32, but is declared as int8'):
        load(tmp_path).run(inputs)


def test_input_that_is_not_a_tensor_is_refused(relax):
    with pytest.raises(sprat.ModelError, match='input "size", which is not a tensor'):
        load(relax / "takes_shape.so")


def test_library_runs_only_on_the_device_that_it_was_built_for(relax):
    with pytest.raises(sprat.DeviceError, match="compiled for opencl, not for cpu"):
        load(relax / "opencl.so")
    model = load(relax / "parallel.so", device=["cuda", "cpu"])
    assert model.device == "cpu"
    assert "compiled for cpu, not for cuda" in model.placement[0].reason


def test_opencl_library(relax):
    if not (relax / "opencl.0.inputs.npz").exists():
        with pytest.raises(sprat.DeviceError, match="TVM's runtime cannot use opencl"):
            load(relax / "opencl.so", device="opencl")
        pytest.skip("the apache-tvm wheel compiles for OpenCL, but has no runtime for it")
    inputs, expected = case(relax, "opencl")
    model = load(relax / "opencl.so", device="opencl")
    assert model.device == "opencl:0"
    assert_same(model.run(inputs), expected)


def test_another_version_of_tvm_is_named(relax):
    with pytest.raises(sprat.ModelError, match="another version of TVM"):
        load(patched(relax / "mixed.so", b"\0\0\0000.14", b"\0\0\0000.15"))


def test_damaged_bytecode_is_described_or_refused(relax):
    content = (relax / "branching.so").read_bytes()
    start = content.index(b"relax.VMExecutable") + 18
    end = start + 8 + int.from_bytes(content[start : start + 8], "little")
    random = np.random.default_rng(0)
    refused = 0
    for _ in range(2000):
        damaged = bytearray(content)
        damaged[random.integers(start, end)] = random.choice([0, 1, 2, 127, 255])
        try:
            sprat.inspect(damaged)
        except (sprat.ModelError, sprat.LimitError):
            refused += 1
    assert 100 < refused < 1900


def test_command_finds_the_runtime_in_the_environment_or_says_how_to(relax, tmp_path):
    (x,), expected = case(relax, "parallel")
    np.save(tmp_path / "x.npy", x)
    words = [COMMAND, "run", relax / "parallel.so", "x.npy", "-o", "y.npy", "--allow-native-code"]
    assert "pip install apache-tvm" in execute(*words, cwd=tmp_path, env={}, status=1).stderr
    execute(*words, cwd=tmp_path, env={"VIRTUAL_ENV": sys.prefix})
    assert_same([np.load(tmp_path / "y.npy")], expected)
