"""Choosing a device, and what a model on one does beyond computing."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import samples
import sprat
from device_cases import OTHERS, PRODUCTS, ints
from devices import KINDS, usable
from graphs import floats, make_model, node
from oracle import assert_agrees, assert_same_bits
from processes import COMMAND, PYTHON_ENVIRONMENT, command, command_error, command_json, execute

NEGATE = make_model([node("Neg", "x", "y")], {"x": (np.float32, [4])}, "y")
ABSENT = "opencl:99"

# The tests leave the user's own cache alone.
load = partial(sprat.load, cache=False)


@pytest.fixture(params=KINDS)
def device(request):
    return usable(request.param)


def perceptron(layers=3, width=64):
    nodes, constants = [], {}
    for i in range(layers):
        nodes += [node("MatMul", f"h{i} w{i}", f"s{i}"), node("Softmax", f"s{i}", f"h{i + 1}")]
        constants[f"w{i}"] = floats(width, width, seed=i)
    return make_model(nodes, {"h0": (np.float32, ["rows", width])}, f"h{layers}", constants)


def script(text, *arguments, **environment):
    """The output of Python code in a process of its own, with `model` the path of its argument."""
    code = f"import os, sys, numpy as np, sprat\nmodel = sys.argv[1]\n{text}"
    return execute(
        sys.executable, "-c", code, *arguments, env=PYTHON_ENVIRONMENT | environment
    ).stdout


def is_pocl(kind):
    first = [device for device in sprat.devices() if device.name == f"{kind}:0"]
    return any(device.description.startswith(("pthread-", "cpu-")) for device in first)


def test_every_kind_is_listed_with_a_description_or_a_reason():
    devices = sprat.devices()
    kinds = {device.name.partition(":")[0] for device in devices}
    assert kinds == {"cpu", "cuda", "opencl", "tensorrt", "coreml", "onnxruntime"}
    for device in devices:
        assert device.available == bool(device.description) == (not device.reason)
    # The command in the build tree finds pip's packages through the active environment.
    listed = command_json("devices", env=PYTHON_ENVIRONMENT | {"VIRTUAL_ENV": sys.prefix})
    assert [sprat.Device(**entry) for entry in listed["devices"]] == devices
    assert sprat.devices("opencl") == [d for d in devices if d.name.startswith("opencl")]
    assert command("devices").startswith("cpu")


def test_a_device_that_cannot_be_used_is_an_error_with_the_cause():
    for listed in sprat.devices():
        if not listed.available:
            with pytest.raises(sprat.DeviceError) as caught:
                load(NEGATE, device=listed.name)
            assert listed.reason in str(caught.value)


@pytest.mark.parametrize("name", ["gpu", "", "cuda:", "cuda:-1", "opencl:1x", "cuda:99999999999"])
def test_a_misspelt_device_is_an_error_even_in_a_list(name):
    with pytest.raises(sprat.DeviceError, match=f'device "{name}"'):
        load(NEGATE, device=[name, "cpu"])


def test_a_bad_index_names_the_devices_that_there_are(device):
    with pytest.raises(sprat.DeviceError, match=rf"no device {device}:99; this machine has \d"):
        load(NEGATE, device=f"{device}:99")


def test_a_list_moves_on_and_says_so(device):
    model = load(NEGATE, device=["tensorrt", ABSENT, device, "cpu"])
    assert model.device == f"{device}:0"
    assert [(entry.kind, entry.name) for entry in model.placement] == [
        ("device", "tensorrt"),
        ("device", ABSENT),
    ]
    assert pickle.loads(pickle.dumps(model)).placement == model.placement


def test_a_precision_that_is_not_applied_is_reported(device):
    assert load(NEGATE, device=device, precision="fp16").placement == []
    for name, precision in [("cpu", "fp16"), (device, "int8")]:
        [entry] = load(NEGATE, device=name, precision=precision).placement
        assert (entry.kind, entry.name) == ("precision", precision)
    with pytest.raises(sprat.UsageError, match="bf16"):
        load(NEGATE, precision="bf16")


def test_the_plain_path_is_not_passed_off_as_a_gpu(device):
    with pytest.raises(sprat.DeviceError, match="only on the CPU"):
        load(NEGATE, device=device, optimize=False)


def test_a_node_on_the_cpu_is_named_before_any_run(device):
    nodes = [node("Neg", "x", "y", name="flip")]
    model = make_model(nodes, {"x": (np.float64, ["n"])}, "y")
    assert load(model, device=device).placement == [
        sprat.Fallback("node", "flip (Neg)", "GPU kernels do not take float64")
    ]


def test_a_missing_driver_is_a_device_error(tmp_path):
    code = "for f in sprat.load(model, device=['cuda', 'opencl', 'cpu']).placement: print(f.reason)"
    hidden = {"OCL_ICD_VENDORS": str(tmp_path / "none"), "CUDA_VISIBLE_DEVICES": ""}
    cuda, opencl = script(code, samples.save(NEGATE, tmp_path), **hidden).splitlines()
    assert "NVIDIA's driver" in cuda
    assert "OpenCL" in opencl


def test_a_failed_kernel_build_gives_the_compilers_words(tmp_path):
    if not is_pocl("opencl"):
        pytest.skip("only PoCL can be told to fail a build")
    code = "print(sprat.load(model, device=['opencl', 'cpu'], cache=False).placement[0].reason)"
    reason = script(
        code, samples.save(NEGATE, tmp_path), POCL_EXTRA_BUILD_FLAGS="-Dindex=0no_such_name"
    )
    assert "cannot build kernel elementwise" in reason
    assert "no_such_name" in reason


def test_exhausted_device_memory_is_a_device_error_and_the_model_goes_on(device):
    # Sixty tensors of 4 GiB each, all alive at once.
    names = [f"t{i}" for i in range(60)]
    nodes = [node("Add", "column row", "square")]
    nodes += [node("Softmax", "square", name) for name in names]
    nodes += [node("ReduceMax", name, f"{name}max") for name in names]
    inputs = {"column": (np.float32, ["n", 1]), "row": (np.float32, ["n"])}
    model = load(make_model(nodes, inputs, [f"{name}max" for name in names]), device=device)
    with pytest.raises(sprat.DeviceError, match=r"out of memory: it cannot give .* working memory"):
        model.run([np.zeros((2**15, 1)), np.zeros(2**15)])
    assert model.run([np.zeros((64, 1)), np.zeros(64)])["t0max"].item() == 1 / 64


@pytest.mark.parametrize("index", [5, -6, 2**40])
def test_an_index_out_of_range_is_refused_and_the_next_run_is_right(device, index):
    nodes = [node("Gather", "table i", "y", name="look up")]
    table = floats(5, 8)
    source = make_model(nodes, {"i": (np.int64, [2])}, "y", {"table": table})
    model = load(source, device=device)
    with pytest.raises(sprat.InputError, match=f'"look up" .* index {index} is out of range .* 5'):
        model.run(ints(1, index))
    assert_same_bits(model.run(ints(1, -5)), {"y": table[[1, 0]]})


def test_an_integer_division_by_zero_is_refused(device):
    case = OTHERS["int64_arithmetic"]
    with pytest.raises(sprat.InputError, match="divided by zero"):
        load(case.model(), device=device).run(case.inputs | {"b": 0 * case.inputs["b"]})


def test_new_shapes_reuse_kernels_unless_they_need_another_tile(device):
    source = perceptron()
    model, plain = load(source, device=device), load(source, optimize=False)
    model.run(floats(2, 64))
    compiled = model.statistics()["kernels_compiled"]
    for rows in [*range(3, 30), 3, 3, 63, 3, 3]:
        assert_agrees(model.run(x := floats(rows, 64)), plain.run(x))
    assert model.statistics()["kernels_compiled"] == compiled > 0
    for rows in range(64, 2000, 97):
        assert_agrees(model.run(x := floats(rows, 64)), plain.run(x))
    assert model.statistics()["kernels_compiled"] <= compiled + 3


def test_large_inputs_and_results_cross_whole(device):
    source = make_model([node("Neg", "x", "y")], {"x": (np.float32, ["n"])}, "y")
    x = floats(10_000_003)
    assert_same_bits(load(source, device=device).run(x), {"y": -x})


def test_concurrent_runs_do_not_disturb_each_other(device):
    model = load(perceptron(), device=device)
    inputs = [floats(2 + seed % 3, 64, seed=seed) for seed in range(12)]
    expected = [model.run(x) for x in inputs]
    with ThreadPoolExecutor(4) as pool:
        for results, wanted in zip(pool.map(model.run, inputs * 20), expected * 20, strict=True):
            assert_same_bits(results, wanted)


def test_a_run_stops_at_its_timeout(device):
    # Input and output are small, so nearly all of a run is the device's own work.
    rows, width = (2**8, 512) if is_pocl(device) else (2**16, 2048)
    nodes = [node("Gather", "w rows", "h0")]
    nodes += [node("MatMul", f"h{i} w", f"h{i + 1}") for i in range(12)]
    nodes.append(node("ReduceMax", "h12", "y", axes=[1]))
    inputs = {"rows": np.zeros(rows, np.int64)}
    source = make_model(nodes, inputs, "y", {"w": np.eye(width, dtype=np.float32)})
    model = load(source, device=device)
    for _ in range(3):
        assert (model.run(inputs)["y"] == 1).all()
        with pytest.raises(sprat.Cancelled):
            model.run(inputs, timeout=0.005)


def test_a_forked_child_gets_a_device_error(device, tmp_path):
    code = """
loaded = sprat.load(model, device=sys.argv[2], cache=False)
if os.fork() == 0:
    for attempt in (lambda: loaded.run(np.ones(4)), lambda: sprat.load(model, device=sys.argv[2])):
        try:
            attempt()
        except sprat.DeviceError as error:
            print("forked" in str(error), flush=True)
    loaded.close()
    os._exit(0)
print(os.wait()[1], loaded.run(np.ones(4))["y"].sum())
"""
    assert script(code, samples.save(NEGATE, tmp_path), device).split() == [
        "True",
        "True",
        "0",
        "-4.0",
    ]


def test_the_cache_saves_compiling_and_a_damaged_entry_is_rebuilt(device, tmp_path):
    def compiled():
        model = sprat.load(NEGATE, device=device, cache=tmp_path / "kernels")
        assert model.run(np.ones(4))["y"].tolist() == [-1] * 4
        return model.statistics()["kernels_compiled"]

    assert (compiled(), compiled()) == (1, 0)
    [entry] = (tmp_path / "kernels").iterdir()
    entry.write_bytes(entry.read_bytes()[:-100])
    assert (compiled(), compiled()) == (1, 0)


def test_the_cache_is_in_the_users_folder_unless_turned_off(device, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    sprat.load(NEGATE, device=device, cache=False)
    assert not (tmp_path / "sprat").exists()
    sprat.load(NEGATE, device=device)
    [entry] = (tmp_path / "sprat").iterdir()
    [fallback] = sprat.load(NEGATE, device=device, cache=entry).placement
    assert fallback.kind == "cache"


def test_names_in_the_file_do_not_reach_a_kernel(device, tmp_path):
    name = '*/ "\n#error'
    hostile = make_model(
        [node("Neg", [name], [name + "y"], name=name)], {name: floats(4)}, [name + "y"]
    )
    sprat.load(NEGATE, device=device, cache=tmp_path)
    assert sprat.load(hostile, device=device, cache=tmp_path).statistics()["kernels_compiled"] == 0


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_the_command_checks_a_device_step_by_step(device, precision, tmp_path):
    path = samples.save(PRODUCTS["conv_block"].model(), tmp_path)
    report = command_json("check", path, "--device", device, "--precision", precision, "--no-cache")
    assert report["agrees"]
    assert report["tensors_compared"] > 0
    assert 0 < report["outputs"][0]["error"] < report["tolerance"]


def test_the_command_says_what_it_passed_over(tmp_path):
    path = samples.save(NEGATE, tmp_path)
    assert f"cannot use {ABSENT}" in command_error("check", path, "--device", ABSENT)
    done = execute(COMMAND, "check", path, "--device", f"{ABSENT},cpu")
    assert f"device {ABSENT} is not used" in done.stderr
