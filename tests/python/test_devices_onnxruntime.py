"""The plug-in, end to end on the real ONNX Runtime with its CPU provider."""

import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper

import samples
import sprat
from detector import SIZE, detector
from graphs import floats, importing, make_model, node
from loops import looping
from oracle import assert_agrees, assert_same_bits
from processes import COMMAND, PACKAGE, PYTHON_ENVIRONMENT, execute, python
from samples import AFFINE_OF_ROWS, ROWS, WEIGHTS

(LIBRARY,) = Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*")

load = partial(sprat.load, device="onnxruntime")
needs_plug_in = pytest.mark.skipif(
    not (PACKAGE / "lib" / "libsprat_onnxruntime.so").exists(),
    reason="the plug-in was not built, as ONNX Runtime's headers were not found",
)


def loop_within(place):
    model = looping([node("Neg", "h", "next")])
    (loop,) = model.graph.node
    if place == "branch":
        loop.output[0] = "inner"
        branch = make_model([loop], {}, "inner").graph
        choice = node("If", "is_any", "y", then_branch=branch, else_branch=branch)
        nodes = [node("Cast", "trips", "is_any", to=onnx.TensorProto.BOOL), choice]
    elif place == "function":
        function = helper.make_function("a", "F", ["x", "trips"], ["y"], [loop], model.opset_import)
        importing(model, "a").functions.append(function)
        nodes = [node("F", "x trips", "y", domain="a")]
    else:
        return model
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return model


def test_core_ml_is_unavailable_off_macos():
    model = sprat.load(samples.affine(), device=["coreml", "cpu"])
    assert model.placement == [
        sprat.Fallback("device", "coreml", "Core ML is available only on macOS")
    ]


def test_without_the_plug_in_a_list_moves_on(tmp_path):
    (tmp_path / "libsprat.so.0").write_bytes(Path(sprat.library_path()).read_bytes())
    shutil.copy(COMMAND, tmp_path)
    words = ["bench", samples.save(samples.affine(), tmp_path), "--runs=1", "--device=tensorrt,cpu"]
    done = execute(tmp_path / "sprat", *words, env={"LD_LIBRARY_PATH": str(tmp_path)})
    assert "device tensorrt is not used: it needs Sprat's plug-in" in done.stderr


@needs_plug_in
class TestWithThePlugIn:
    def test_it_opens_the_users_own_library(self):
        (device,) = sprat.devices("onnxruntime")
        assert device.description == f"the CPU through ONNX Runtime {onnxruntime.__version__}"

    def test_a_network_agrees_with_the_plain_path(self):
        model, inputs = load(detector()), {"image": floats(2, 3, SIZE, SIZE)}
        assert (model.device, model.placement) == ("onnxruntime:0", [])
        assert_agrees(model.run(inputs), sprat.load(detector(), optimize=False).run(inputs))
        assert [step.nodes for step in model.profile(inputs).steps] == [["onnxruntime"]]

    def test_a_model_is_described_checked_and_pickled_as_any_other(self):
        model = pickle.loads(pickle.dumps(load(samples.affine(), warmup=1)))
        own = sprat.load(samples.affine())
        assert (model.inputs, model.outputs, model.metadata) == (
            own.inputs,
            own.outputs,
            own.metadata,
        )
        y = np.zeros((2, 2), np.float32)
        model.run(np.asfortranarray(ROWS, np.float64), out={"y": y})
        assert np.array_equal(y, AFFINE_OF_ROWS)
        with pytest.raises(sprat.InputError, match=r"takes \[batch, 4\]"):
            model.run(ROWS[0])

    @pytest.mark.parametrize("dtype", ["f2", "f8", "i1", "u8", "?"])
    @pytest.mark.parametrize("shape", [(), (0, 2), (3, 2)])
    def test_types_and_shapes_cross_both_ways(self, dtype, shape):
        x = (floats(*shape) > 0).astype(dtype)
        assert_same_bits(load(samples.identity(dtype, shape)).run(x), {"y": x})

    def test_any_tensor_is_an_output_and_the_rest_is_dropped(self):
        proto = samples.affine()
        proto.graph.input.append(helper.make_tensor_value_info("text", onnx.TensorProto.STRING, []))
        proto.graph.node[-1].CopyFrom(node("Frobnicate", "product bias text", "y"))
        model = load(proto, outputs=["product"])
        assert (model.outputs, model.unused_inputs) == ([("product", "f4", ("batch", 2))], ["text"])
        assert_same_bits(model.run(ROWS), {"product": ROWS @ WEIGHTS})
        with pytest.raises(sprat.InputError, match='nearest are "product"'):
            load(proto, outputs=["prod"])

    def test_shapes_reach_the_runtime(self):
        assert load(samples.affine(), shapes={"x": [3, None]}).run(floats(3, 4))["y"].shape == (
            3,
            2,
        )
        assert load(samples.identity("f4"), shapes={"x": [3, 5]}).outputs[0].shape == (3, 5)
        with pytest.raises(sprat.InputError, match=r"takes \[1..3, 4\]"):
            load(samples.affine(), shapes={"x": [(1, 2, 3), 4]}).run(floats(4, 4))
        with pytest.raises(sprat.InputError, match="cannot be changed"):
            load(samples.affine(), shapes={"x": [1, 5]})

    def test_an_old_file_that_lists_its_weights_as_inputs(self):
        proto = samples.affine()
        proto.ir_version, proto.opset_import[0].version = 3, 8
        for weight in proto.graph.initializer:
            proto.graph.input.append(helper.make_tensor_value_info(weight.name, 1, weight.dims))
        assert_same_bits(load(proto).run(ROWS), {"y": AFFINE_OF_ROWS})

    @pytest.mark.parametrize("one_file", [True, False])
    def test_external_weights_are_not_needed_after_load(self, tmp_path, one_file):
        constants = {"a": floats(300, 300), "b": floats(300, 300, seed=1)}
        nodes = [node("Add", "x a", "h"), node("Mul", "h b", "y")]
        x = floats(300, 300, seed=2)
        path = tmp_path / "model.onnx"
        options = {"save_as_external_data": True, "all_tensors_to_one_file": one_file}
        onnx.save(make_model(nodes, {"x": x}, "y", constants), path, **options)
        model = load(path)
        for file in tmp_path.iterdir():
            file.write_bytes(bytes(file.stat().st_size))
        assert_same_bits(model.run(x), {"y": (x + constants["a"]) * constants["b"]})

    def test_it_reads_nothing_from_the_working_folder(self, tmp_path, monkeypatch):
        """Protobuf passes over a second data_location that is unknown, where Sprat takes it."""
        monkeypatch.chdir(tmp_path)
        floats(1).tofile("private")
        proto = make_model([node("Neg", "w", "y")], {}, "y")
        weight = onnx.TensorProto(name="w", data_type=1, dims=[1], data_location="EXTERNAL")
        weight.external_data.add(key="location", value="private")
        proto.graph.initializer.add().ParseFromString(weight.SerializeToString() + b"\x70\x02")
        with pytest.raises(sprat.DeviceError, match="private"):
            load(proto)

    def test_a_type_that_it_numbers_otherwise_is_refused(self):
        cast = node("Cast", "x", "y", to=onnx.TensorProto.UINT2)
        with pytest.raises(sprat.DeviceError, match='cannot take or give "y"'):
            load(make_model([cast], {"x": floats(64)}, "y", opset=25))

    def test_threads_share_a_model(self):
        model, rows = load(samples.affine()), [ROWS * i for i in range(64)]
        with ThreadPoolExecutor(4) as pool:
            results = [result["y"] for result in pool.map(model.run, rows)]
        assert np.array_equal(results, [x @ WEIGHTS + samples.BIAS for x in rows])

    @pytest.mark.parametrize("place", ["graph", "branch", "function"])
    def test_an_endless_loop_can_be_stopped(self, tmp_path, place):
        script = """
import signal, sys, loops, numpy, pytest, sprat
model = sprat.load(sys.argv[1], device="onnxruntime")
endless = {"x": numpy.float32([2]), "trips": numpy.int64(loops.FOR_EVER)}
signal.signal(signal.SIGALRM, signal.default_int_handler)
with pytest.raises(KeyboardInterrupt):
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    model.run(endless)
pytest.raises(sprat.Cancelled, model.run, endless, timeout=0.05)
print(model.run(endless | {"trips": numpy.int64(3)})["y"])
"""
        done = python("-c", script, samples.save(loop_within(place), tmp_path), timeout=60)
        assert (done.stdout, done.stderr) == ("[-2.]\n", "")

    def test_what_it_cannot_do_is_reported_or_moves_on(self, capfd):
        (entry,) = load(samples.affine(), precision="fp16").placement
        assert (entry.kind, entry.name) == ("precision", "fp16")
        with pytest.raises(sprat.DeviceError, match=r"ONNX Runtime says:.*Frobnicate"):
            load(samples.unsupported())
        with pytest.raises(sprat.DeviceError, match="no device onnxruntime:1"):
            load(samples.affine(), device="onnxruntime:1")
        model = load(samples.identity(object), device=["onnxruntime", "cpu"])
        assert (model.device, model.placement[0].reason[-6:]) == ("cpu", "string")
        model = load(samples.sum_and_difference())
        with pytest.raises(sprat.Error, match="broadcast"):
            model.run([floats(2), floats(3)])
        assert model.run([[1], [2]])["sum"] == 3
        assert capfd.readouterr().err == ""

    def test_tensorrt_is_not_passed_off_as_the_cpu_provider(self):
        if "TensorrtExecutionProvider" in onnxruntime.get_available_providers():
            pytest.skip("this ONNX Runtime has TensorRT")
        model = load(samples.affine(), device=["tensorrt", "onnxruntime", "cpu"])
        assert model.device == "onnxruntime:0"
        assert "built without its TensorrtExecutionProvider" in model.placement[0].reason

    def test_the_command_opens_the_library_that_is_named(self, tmp_path):
        words = [COMMAND, "check", samples.save(samples.affine(), tmp_path), "--device=onnxruntime"]
        named = PYTHON_ENVIRONMENT | {"SPRAT_ONNXRUNTIME": str(LIBRARY)}
        assert "y: agrees" in execute(*words, env=named).stdout
        named["SPRAT_ONNXRUNTIME"] = str(tmp_path / "absent.so")
        assert "absent.so" in execute(*words, env=named, status=1).stderr

    def test_a_forked_child_is_refused_and_can_free_the_model(self):
        script = """
import os, samples, sprat
model = sprat.load(samples.affine(), device="onnxruntime", threads=2)
if os.fork() == 0:
    try:
        model.run(samples.ROWS)
    except sprat.DeviceError:
        model.close()
        os._exit(0)
    os._exit(1)
print(os.wait()[1], model.run(samples.ROWS)["y"].sum())
"""
        assert python("-c", script, timeout=60).stdout == "0 43.0\n"
