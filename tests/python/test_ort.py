"""Each test with the `ort` fixture runs on the real ONNX Runtime and on `sprat.ort`."""

import importlib
import json
import queue
import threading
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import samples
import sprat.ort
from graphs import floats, make_model, node
from samples import AFFINE_OF_ROWS, ROWS
from sprat.ort import _providers

CPU = "CPUExecutionProvider"


@pytest.fixture(params=["onnxruntime", "sprat.ort"])
def ort(request):
    return importlib.import_module(request.param)


@pytest.fixture
def errors(ort):
    return importlib.import_module(f"{ort.__name__}.capi.onnxruntime_pybind11_state")


def session_of(ort, proto, *arguments, **keywords):
    return ort.InferenceSession(proto.SerializeToString(), *arguments, **keywords)


def described(arguments):
    return [(argument.name, argument.type, argument.shape) for argument in arguments]


@pytest.mark.parametrize("form", [str, Path, Path.read_bytes])
def test_a_session_is_made_from_a_path_or_bytes(ort, tmp_path, form):
    session = ort.InferenceSession(form(samples.save(samples.affine(), tmp_path)))
    (y,) = session.run(None, {"x": ROWS})
    assert (y.dtype, y.tolist()) == (np.float32, AFFINE_OF_ROWS.tolist())


def test_outputs_come_in_the_order_asked(ort):
    session = session_of(ort, samples.sum_and_difference())
    feed = {"b": [1.0], "a": np.float32([5])}
    assert session.run(["difference", "sum", "sum"], feed) == [4, 6, 6]
    assert session.run([], feed) == session.run(output_names=None, input_feed=feed) == [6, 4]


def test_inputs_and_outputs_are_described(ort):
    session = session_of(ort, samples.affine())
    assert described(session.get_inputs()) == [("x", "tensor(float)", ["batch", 4])]
    assert described(session.get_outputs()) == [("y", "tensor(float)", ["batch", 2])]
    assert session.get_overridable_initializers() == []


@pytest.mark.parametrize(
    ("dtype", "name"),
    [("f8", "double"), ("f2", "float16"), ("i8", "int64"), ("?", "bool"), ("O", "string")],
)
def test_element_types_have_their_onnx_names(ort, dtype, name):
    session = session_of(ort, samples.identity(dtype, [None, 2]))
    assert described(session.get_inputs()) == [("x", f"tensor({name})", [None, 2])]
    x = np.array([["é", ""]] if dtype == "O" else [[1, 0]], dtype)
    (y,) = session.run(None, {"x": x})
    assert (y.dtype, y.tolist()) == (x.dtype, x.tolist())


def test_a_classifiers_scores_are_a_list_of_dicts(ort):
    zip_map = node("ZipMap", "x", "y", domain="ai.onnx.ml", classlabels_int64s=[3, 7])
    proto = make_model([zip_map], {"x": (np.float32, [None, 2])}, "y")
    proto.opset_import.append(helper.make_opsetid("ai.onnx.ml", 1))
    score = helper.make_tensor_type_proto(TensorProto.FLOAT, [])
    row = helper.make_map_type_proto(TensorProto.INT64, score)
    proto.graph.output[0].type.CopyFrom(helper.make_sequence_type_proto(row))
    session = session_of(ort, proto)
    assert session.get_outputs()[0].type == "seq(map(int64,tensor(float)))"
    assert session.run(None, {"x": np.float32([[0.25, 0.75]])}) == [[{3: 0.25, 7: 0.75}]]


def test_metadata(ort):
    proto = samples.affine()
    proto.producer_name, proto.producer_version, proto.domain = "maker", "2.0", "org.example"
    proto.doc_string, proto.graph.doc_string, proto.model_version = "about", "inside", 7
    meta = session_of(ort, proto).get_modelmeta()
    assert meta.custom_metadata_map == {"author": "Zoë", "classes": "2"}
    assert (meta.producer_name, meta.domain, meta.version) == ("maker", "org.example", 7)
    assert (meta.description, meta.graph_name, meta.graph_description) == (
        "about",
        "test",
        "inside",
    )


def test_session_options(ort):
    options = ort.SessionOptions()
    assert options.graph_optimization_level == ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.execution_mode = ort.ExecutionMode.ORT_SEQUENTIAL
    options.execution_order = ort.ExecutionOrder.DEFAULT
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"
    with pytest.raises(AttributeError):
        options.intra_op_threads = 1
    session = session_of(ort, samples.affine(), sess_options=options)
    assert session.get_session_options().intra_op_num_threads == 1
    assert np.array_equal(session.run(None, {"x": ROWS})[0], AFFINE_OF_ROWS)


def test_a_symbol_can_be_given_a_size(ort, errors):
    options = ort.SessionOptions()
    options.add_free_dimension_override_by_name("batch", 2)
    session = session_of(ort, samples.affine(), options)
    assert (session.get_inputs()[0].shape, session.get_outputs()[0].shape) == ([2, 4], [2, 2])
    with pytest.raises(errors.InvalidArgument):
        session.run(None, {"x": ROWS[:1]})


def test_external_weights_of_bytes_are_found_through_a_config_entry(ort, tmp_path):
    onnx.save(proto := samples.layers(1), tmp_path / "whole.onnx")
    path = samples.save(proto, tmp_path, external="weights.bin")
    options = ort.SessionOptions()
    key = "session.model_external_initializers_file_folder_path"
    options.add_session_config_entry(key, str(tmp_path))
    feed = {"x": floats(2, 128)}
    expected = ort.InferenceSession(tmp_path / "whole.onnx").run(None, feed)
    assert np.array_equal(
        ort.InferenceSession(path.read_bytes(), options).run(None, feed), expected
    )


def test_providers(ort):
    ort.set_default_logger_severity(3)
    ort.disable_telemetry_events()
    assert ort.get_available_providers()[-1] == CPU
    assert set(ort.get_available_providers()) <= set(ort.get_all_providers())
    assert ort.get_device() in ("CPU", "GPU")
    session = session_of(ort, samples.affine(), providers=[(CPU, {"arena_extend_strategy": 1})])
    session.set_providers([CPU], [{}])
    assert (session.get_providers(), session.get_provider_options()) == ([CPU], {CPU: {}})
    with pytest.raises(ValueError, match="same length"):
        session.set_providers([CPU], [{}, {}])


@pytest.mark.parametrize("provider", ["CoreMLExecutionProvider", "DmlExecutionProvider"])
def test_a_provider_that_is_not_there_is_passed_over_with_a_warning(ort, provider):
    with pytest.warns(UserWarning, match=provider):
        session = session_of(ort, samples.affine(), providers=[provider])
    assert session.get_providers() == [CPU]


def test_errors_have_the_classes_that_programs_catch(ort, errors, tmp_path):
    with pytest.raises(errors.NoSuchFile):
        ort.InferenceSession(tmp_path / "missing.onnx")
    with pytest.raises(errors.InvalidProtobuf):
        ort.InferenceSession(b"hello")
    with pytest.raises(errors.InvalidGraph, match="Frobnicate"):
        session_of(ort, samples.unsupported())
    session = session_of(ort, samples.affine())
    with pytest.raises(ValueError, match="missing"):
        session.run(None, {})
    with pytest.raises(errors.InvalidArgument):
        session.run(None, {"x": ROWS[0]})
    with pytest.raises(errors.InvalidArgument, match="total"):
        session.run(["total"], {"x": ROWS})


def test_terminate_stops_a_run_from_another_thread(ort, errors):
    settings = ort.SessionOptions()
    settings.intra_op_num_threads = 1
    settings.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = session_of(ort, samples.layers(1000), settings)
    options = ort.RunOptions()
    options.log_severity_level = 4
    threading.Timer(0.1, setattr, (options, "terminate", True)).start()
    for rows in (80_000, 1):
        with pytest.raises(errors.Fail):
            session.run(None, {"x": np.zeros((rows, 128), np.float32)}, options)
    options.terminate = False
    assert session.run(None, {"x": floats(1, 128)}, options)[0].shape == (1, 128)


def test_run_async(ort):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 2
    session, answers = session_of(ort, samples.affine(), options), queue.Queue()
    session.run_async(["y"], {"x": ROWS}, lambda *answer: answers.put(answer), "mine")
    results, user_data, error = answers.get(timeout=60)
    assert (results[0].tolist(), user_data, error) == (AFFINE_OF_ROWS.tolist(), "mine", "")


def test_an_ort_value_shares_its_array(ort):
    x = ROWS.copy()
    value = ort.OrtValue.ortvalue_from_numpy(x)
    assert (value.shape(), value.data_type(), value.element_type()) == ([2, 4], "tensor(float)", 1)
    assert (value.device_name(), value.is_tensor(), value.has_value()) == ("cpu", True, True)
    assert (value.data_ptr(), value.tensor_size_in_bytes()) == (x.ctypes.data, 32)
    session = session_of(ort, samples.affine())
    assert np.array_equal(session.run(None, {"x": value})[0], AFFINE_OF_ROWS)
    value.update_inplace(ROWS[::-1].copy())
    (y,) = session.run_with_ort_values(["y"], {"x": value})
    assert np.array_equal(y.numpy(), AFFINE_OF_ROWS[::-1])
    assert np.array_equal(x, ROWS[::-1])


def test_a_binding_allocates_outputs(ort):
    session = session_of(ort, samples.sum_and_difference())
    binding = session.io_binding()
    binding.bind_cpu_input("a", np.float32([5]))
    binding.bind_ortvalue_input("b", ort.OrtValue.ortvalue_from_numpy(np.float32([1])))
    binding.bind_output("difference")
    binding.bind_output("sum", "cpu")
    binding.synchronize_inputs()
    session.run_with_iobinding(binding)
    binding.synchronize_outputs()
    assert binding.copy_outputs_to_cpu() == [4, 6]
    assert [value.numpy() for value in binding.get_outputs()] == [4, 6]


def test_a_binding_reads_and_writes_the_callers_memory(ort):
    session = session_of(ort, samples.sum_and_difference())
    a, total = np.float32([5, 7]), np.zeros(2, np.float32)
    difference = ort.OrtValue.ortvalue_from_shape_and_type([2], np.float32)
    binding = session.io_binding()
    binding.bind_input("a", "cpu", 0, np.float32, a.shape, a.ctypes.data)
    binding.bind_cpu_input("b", np.float32([1, 2]))
    binding.bind_output("sum", "cpu", 0, TensorProto.FLOAT, [2], total.ctypes.data)
    binding.bind_ortvalue_output("difference", difference)
    for first in (5, 50):
        a[0] = first
        session.run_with_iobinding(binding)
        assert (total.tolist(), difference.numpy().tolist()) == ([first + 1, 9], [first - 1, 5])


def test_one_buffer_can_be_a_states_input_and_output(ort):
    state = ort.OrtValue.ortvalue_from_numpy(np.float32([1, 2]))
    session = session_of(ort, make_model([node("Add", "x x", "y")], {"x": state.numpy()}, "y"))
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", state)
    binding.bind_ortvalue_output("y", state)
    for _ in range(3):
        session.run_with_iobinding(binding)
    assert state.numpy().tolist() == [8, 16]


def test_profiling_writes_a_trace_that_names_the_nodes(ort, tmp_path):
    options = ort.SessionOptions()
    options.enable_profiling = True
    options.profile_file_prefix = str(tmp_path / "trace")
    session = session_of(ort, samples.affine(), options)
    session.run(None, {"x": ROWS})
    events = json.loads(Path(session.end_profiling()).read_text())
    assert any("multiply" in event["name"] and event["ph"] == "X" for event in events)


def test_threads_reach_the_model():
    options = sprat.ort.SessionOptions()
    options.intra_op_num_threads = 3
    assert session_of(sprat.ort, samples.affine(), options).model.threads == 3


def test_tensorrts_options_become_those_of_load():
    settings = {"device_id": 1, "trt_fp16_enable": True, "trt_engine_cache_path": "engines"}
    for end, batch in {"min": 1, "opt": 4, "max": 8}.items():
        settings[f"trt_profile_{end}_shapes"] = f"x:0:{batch}x3,y:5"
    provider = "TensorrtExecutionProvider"
    chosen = _providers.in_order([provider], [settings])
    assert _providers.load_options(provider, chosen[provider]) == {
        "device": "tensorrt:1",
        "precision": "fp16",
        "cache": "engines",
        "shapes": {"x:0": [(1, 4, 8), (3, 3, 3)], "y": [(5, 5, 5)]},
    }
