"""What Sprat's Python operators do beyond onnxruntime-extensions'."""

import gc
import itertools
import pickle
import threading
import traceback
import weakref
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from onnx import numpy_helper

import sprat
from extension_graphs import SPRAT, custom, lists, one_node, texts, with_domains
from graphs import floats, make_model, node
from processes import python
from sprat.extensions import PyOp, onnx_op

F = np.float32


def load(function, **definition):
    """A model of the function alone, from one float32 tensor to another."""
    onnx_op(op_type="Own", **definition)(function)
    return sprat.load(one_node("Own", [floats(1)], [F] * len(definition.get("outputs", [F]))))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.complex64, np.complex128])
def test_types_that_the_peer_cannot_pass(dtype):
    code, seen = getattr(PyOp, f"dt_{np.dtype(dtype).name}"), []
    onnx_op(op_type="Own", inputs=[code], outputs=[code])(lambda x: seen.append(x.dtype) or x + x)
    x = np.array([0.1, -3]).astype(dtype)
    (y,) = SPRAT.run("Own", [x], [dtype])
    assert (seen, y.dtype, y.tobytes()) == ([x.dtype], x.dtype, (x + x).tobytes())


def test_float16_between_ordinary_nodes_is_given_as_float16():
    onnx_op(op_type="Own", inputs=[PyOp.undefined], outputs=[PyOp.undefined])(
        lambda x: x * np.float16(x.itemsize)
    )
    x = np.array([1, 2], np.float16)
    nodes = [node("Neg", "x", "a"), custom("Own", "a", "b"), node("Add", "b x", "y")]
    y = sprat.load(with_domains(make_model(nodes, {"x": x}, "y"))).run(x)["y"]
    assert (y.dtype, y.tolist()) == (np.float16, [-1, -2])


def test_attributes_keep_their_types_and_digits():
    seen = []

    def record(x, absent="default", **keywords):
        seen.append({"absent": absent, **{key: np.copy(v).tolist() for key, v in keywords.items()}})
        assert (type(keywords["sizes"]), type(keywords["table"])) == (list, np.ndarray)
        assert (type(keywords["whole"]), type(keywords["flag"])) == (float, bool)
        keywords["sizes"].clear()
        return x

    given = {"by": float(F(0.123456789)), "big": 2**62 + 1, "sizes": [1, 2], "scales": [0.5]}
    given |= {"words": ["a", "é"], "whole": 2, "flag": 1}
    types = dict.fromkeys(["by", "scales", "whole"], PyOp.dt_float) | {"flag": PyOp.dt_bool}
    types |= dict.fromkeys(["big", "sizes", "absent"], PyOp.dt_int64)
    onnx_op(op_type="Own", attrs=types | {"words": PyOp.dt_string, "table": PyOp.undefined})(record)
    table = numpy_helper.from_array(np.eye(2, dtype=np.int8))
    run = SPRAT.load(one_node("Own", [floats(1)], [F], table=table, **given))
    run(floats(1)), run(floats(1))
    assert seen == [given | {"absent": "default", "table": [[1, 0], [0, 1]]}] * 2


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"n": 1.5}, 'attribute "n" is float32, but the operator declares int64'),
        ({"n": "1"}, 'attribute "n" is string, but the operator declares int64'),
        ({}, "its function cannot take .* missing a required argument: 'n'"),
    ],
)
def test_attributes_that_do_not_fit_fail_at_load(attributes, message):
    onnx_op(op_type="Own", attrs={"n": PyOp.dt_int64})(lambda x, n: x)
    with pytest.raises(sprat.ModelError, match=rf'node "it" \(Own\): {message}'):
        sprat.load(one_node("Own", [floats(1)], [F], **attributes))


def test_an_input_is_read_only_and_is_not_copied_unless_it_is_the_callers():
    seen = []

    @onnx_op(op_type="Own", inputs=[PyOp.dt_float] * 2)
    def look(given, again):
        seen.append(np.shares_memory(given, again))
        with pytest.raises(ValueError, match="read-only"):
            given[0] = 1
        with pytest.raises(ValueError, match="WRITEABLE"):
            given.flags.writeable = True
        return given

    x = floats(1000)
    nodes = [node("Neg", "x", "a"), custom("Own", "a a", "y")]
    assert lists(SPRAT.load(with_domains(make_model(nodes, {"x": x}, "y")))(x)) == [(-x).tolist()]
    assert seen == [True]


@pytest.mark.parametrize("before", [[], [node("Abs", "x", "a")]], ids=["callers", "computed"])
def test_kept_inputs_outlive_later_runs_the_callers_array_and_the_model(before):
    kept = []
    onnx_op(op_type="Own")(lambda x: kept.append(x) or x)
    x = np.zeros(100_000, F)
    nodes = [*before, custom("Own", "a" if before else "x", "y")]
    with sprat.load(with_domains(make_model(nodes, {"x": x}, "y"))) as model:
        for number in range(3):
            x[:] = number
            model.run(x)
    x[:] = -1
    del x
    gc.collect()
    assert [np.unique(array).tolist() for array in kept] == [[0], [1], [2]]


@pytest.mark.parametrize("view", [np.ravel, lambda x: x[1:], memoryview])
def test_a_kept_view_does_not_change_with_the_callers_array(view):
    kept, x = [], np.zeros(10, F)
    model = load(lambda x: kept.append(view(x)) or x)
    for number in range(3):
        x[:] = number
        model.run(x)
    x[:] = -1
    assert [np.unique(array).tolist() for array in kept] == [[0], [1], [2]]


@onnx_op()
def Halved(x):
    return x / 2


def test_a_decorated_function_pickles():
    assert pickle.loads(pickle.dumps(Halved)) is Halved


def test_a_result_that_the_function_reuses_is_copied():
    scratch = np.zeros(1, F)
    model = load(lambda x: np.add(x, 1, out=scratch))
    first, second = model.run(np.array([1], F)), model.run(np.array([5], F))
    assert (first["y0"].tolist(), second["y0"].tolist()) == ([2], [6])


@pytest.mark.parametrize(
    "function",
    [np.sum, np.transpose, lambda x: x[:0], lambda x: x.astype(">f4"), lambda x: (x[::-1, ::2],)],
)
def test_results_in_any_layout(function):
    x = floats(3, 4)
    expected = function(x)[0] if isinstance(function(x), tuple) else function(x)
    y = load(function).run(x)["y0"]
    assert (y.shape, y.tolist()) == (expected.shape, expected.tolist())


@pytest.mark.parametrize(
    ("function", "output", "message"),
    [
        (
            lambda x: x.astype(float),
            "float",
            "output 0 is float64, but the operator declares float32",
        ),
        (lambda x: x.view(np.int32), "float", "output 0 is int32, but"),
        (lambda x: texts("a"), "float", "output 0 is an array of object, but"),
        (lambda x: {}, "float", "output 0 is dict, but"),
        (
            lambda x: x,
            "string",
            "output 0 is an array of float32, but the operator declares string",
        ),
        (lambda x: (x, x), "float", "its function returned 2 results, but the operator declares 1"),
        (lambda x: None, "float", "its function returned 0 results"),
    ],
)
def test_a_wrong_result_names_the_operator(function, output, message):
    with pytest.raises(sprat.ModelError, match=rf'node "it" \(Own\): {message}'):
        load(function, outputs=[getattr(PyOp, f"dt_{output}")]).run(floats(2))


def test_a_wrong_input_names_the_operator():
    with pytest.raises(sprat.ModelError, match=r"Own\): input 0 is float32, but .* takes int64"):
        load(abs, inputs=[PyOp.dt_int64]).run(floats(2))
    with pytest.raises(sprat.ModelError, match=r"Own\): it has 1 input, but .* at least 2"):
        load(np.add, inputs=[PyOp.dt_float] * 2)


@pytest.mark.parametrize("kind", [ZeroDivisionError, KeyboardInterrupt])
def test_an_exception_reaches_the_caller_and_the_model_works_afterwards(kind):
    def fussy(x):
        if x[0] < 0:
            raise kind("negative")
        return x

    model = load(fussy)
    with pytest.raises(kind, match="negative") as caught:
        model.run(np.array([-1], F))
    assert traceback.extract_tb(caught.tb)[-1].line == 'raise kind("negative")'
    assert caught.value.__notes__ == ['in node "it" (Own)']
    assert model.run(np.array([1], F))["y0"].tolist() == [1]


def test_an_impure_function_runs_for_each_node_in_each_run():
    counter = itertools.count(1)
    onnx_op(op_type="Own")(lambda x: x * next(counter))
    nodes = [custom("Own", "one", "a"), custom("Own", "one", "b"), node("Add", "a b", "y")]
    model = sprat.load(with_domains(make_model(nodes, {}, "y", {"one": F(1)})))
    assert [model.run({})["y"] for _ in range(2)] == [1 + 2, 3 + 4]


def test_a_new_definition_is_for_later_loads_and_the_old_one_is_freed_with_its_models():
    def first(x):
        return x + 1

    alive, old = weakref.ref(first), load(first)
    new = load(lambda x: x + 2)
    del first
    assert [model.run(F(0))["y0"] for model in (old, new)] == [1, 2]
    assert alive() is not None
    old.close()
    gc.collect()
    assert alive() is None


def test_a_namesake_of_a_standard_operator_is_left_to_its_function():
    onnx_op(op_type="com.example::DequantizeLinear", inputs=[PyOp.dt_int8, PyOp.dt_float])(
        lambda w, scale: w + scale
    )
    nodes = [custom("DequantizeLinear", "w s", "v", "com.example"), node("MatMul", "x v", "y")]
    x, constants = np.ones((1, 16), F), {"w": np.ones((16, 16), np.int8), "s": F(3)}
    model = with_domains(make_model(nodes, {"x": x}, "y", constants), "com.example")
    assert lists(SPRAT.load(model)(x)) == [[[64] * 16]]
    with pytest.raises(sprat.UsageError, match=r'"Add" .* cannot be replaced'):
        onnx_op(op_type="ai.onnx::Add")(abs)


def test_an_operator_is_profiled_pruned_and_writes_to_out():
    calls = []
    onnx_op(op_type="Own")(lambda x: calls.append(x) or x * 2)
    x, y = np.ones(3, F), np.zeros(3, F)
    nodes = [node("Neg", "x", "a"), custom("Own", "a", "y", name="it")]
    source = with_domains(make_model(nodes, {"x": x}, {"y": y}))
    assert (sprat.load(source, outputs=["a"]).run(x)["a"].tolist(), calls) == ([-1] * 3, [])
    model = sprat.load(source)
    model.run(x, out={"y": y})
    assert y.tolist() == [-2] * 3
    assert ("Own", ["it"]) in [(step.operator, list(step.nodes)) for step in model.profile(x).steps]


def test_inspect_knows_the_registered_operators():
    model = one_node("Latecomer", [floats(1)], [F])
    assert sprat.inspect(model).unsupported == ["operator ai.onnx.contrib.Latecomer (1 node)"]
    onnx_op(op_type="Latecomer")(abs)
    assert sprat.inspect(model).unsupported == []


def test_threads_meet_inside_the_function_and_it_may_run_a_model():
    inner, meeting = load(lambda x: x * 2), threading.Barrier(4, timeout=60)

    def outer(x):
        meeting.wait()
        return inner.run(x)["y0"] + x

    model = load(outer)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda n: model.run(np.full(100_000, n, F))["y0"], range(40))
    assert [np.unique(y).tolist() for y in results] == [[3 * n] for n in range(40)]


def test_the_interpreter_exits_while_threads_are_in_operators(tmp_path):
    (tmp_path / "model.onnx").write_bytes(one_node("Own", [floats(1)], [F]).SerializeToString())
    script = """
import threading, time, numpy as np, sprat, sprat.extensions
entered = threading.Semaphore(0)
@sprat.extensions.onnx_op()
def Own(x):
    entered.release()
    time.sleep(float(x[0]))
    return x
model = sprat.load("model.onnx")
def work(x):
    while True:
        model.run(x)
for x in np.zeros(1, "f"), np.full(1, 1e-3, "f"), np.zeros(10**6, "f"):
    threading.Thread(target=work, args=[x], daemon=True).start()
for _ in range(100):
    entered.acquire()
"""
    for _ in range(3):
        assert python("-c", script, cwd=tmp_path).stderr == ""


@pytest.mark.parametrize("name", ["QuantizeLinear", "DequantizeLinear", "MatMulNBits", "Linear"])
def test_an_operator_may_have_the_name_of_a_built_in_one(name):
    onnx_op(op_type=name, inputs=[PyOp.dt_float] * 2, outputs=[PyOp.dt_uint8])(
        lambda x, y: np.uint8(x > y)
    )
    x = floats(40)
    (y,) = SPRAT.run(name, [x, np.array(0.5, F)], [np.uint8])
    assert y.tolist() == (x > 0.5).tolist()
