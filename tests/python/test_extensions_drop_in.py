"""Python operators: the same tests on onnxruntime with onnxruntime-extensions, and on Sprat."""

import struct

import numpy as np
import onnxruntime_extensions
import pytest

import sprat.extensions
from extension_graphs import RUNTIMES, custom, lists, one_node, texts, with_domains
from graphs import floats, make_model, node

F, I = np.float32, np.int64  # noqa: E741


@pytest.fixture(params=RUNTIMES)
def runtime(request):
    return RUNTIMES[request.param]


def test_defaults_are_the_functions_name_and_one_float(runtime):
    @runtime.extensions.onnx_op()
    def Doubled(x):
        return x * 2

    x = floats(2, 3)
    assert lists(runtime.run("Doubled", [x], [F])) == [(x * 2).tolist()]
    assert Doubled(4) == Doubled.body(4) == 8
    assert Doubled.op_type == "Doubled"
    assert isinstance(Doubled, runtime.extensions.Opdef)


def test_the_decorator_needs_its_parentheses(runtime):
    with pytest.raises(RuntimeError):
        runtime.extensions.onnx_op(abs)


def test_several_inputs_and_outputs_with_shapes_from_the_data(runtime):
    op = runtime.extensions.PyOp

    def above(x, least):
        return x[x > least], np.flatnonzero(x > least)

    runtime.extensions.Opdef.create(
        above,
        op_type="Above",
        inputs=[op.dt_float, op.dt_int64],
        outputs=[op.dt_float, op.dt_int64],
    )
    x = np.array([1, 5, 2, 7], F)
    run = runtime.load(one_node("Above", [x, np.array([0])], [F, I]))
    assert lists(run(x, np.array([2]))) == [[5, 7], [1, 3]]
    assert lists(run(x, np.array([6]))) == [[7], [3]]


INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


@pytest.mark.parametrize("name", ["float", "double", "bool", *INTEGERS])
def test_element_types(runtime, name):
    code = getattr(runtime.extensions.PyOp, f"dt_{name}")
    flip = runtime.extensions.onnx_op(op_type=f"Flip_{name}", inputs=[code], outputs=[code])
    flip(lambda x: x[::-1])
    x = np.array([0, 1, 100]).astype({"float": F}.get(name, name))
    (y,) = runtime.run(f"Flip_{name}", [x], [x.dtype])
    assert (y.dtype, y.tolist()) == (x.dtype, x[::-1].tolist())


def test_strings(runtime):
    text = runtime.extensions.PyOp.dt_string

    @runtime.extensions.onnx_op(inputs=[text], outputs=[text])
    def Shouted(x):
        return np.array([item.upper() + "!" for item in x.ravel()]).reshape(x.shape)

    assert lists(runtime.run("Shouted", [texts(["é", ""], ["你", "😀"])], [object])) == [
        [["É!", "!"], ["你!", "😀!"]]
    ]


def test_attributes_come_by_keyword_and_others_are_passed_over(runtime):
    op, seen = runtime.extensions.PyOp, []

    @runtime.extensions.onnx_op(attrs={"by": op.dt_float, "n": op.dt_int64, "mode": op.dt_string})
    def Typed(x, **keywords):
        seen.append(keywords)
        return x

    @runtime.extensions.onnx_op(attrs=["mode"])
    def Listed(x, mode):
        seen.append(mode)
        return x

    runtime.run("Typed", [floats(1)], [F], by=1.5, n=-3, mode="é", other=1)
    runtime.run("Listed", [floats(1)], [F], mode="b")
    assert seen == [{"by": 1.5, "n": -3, "mode": "é"}, "b"]
    assert {key: type(value) for key, value in seen[0].items()} == {
        "by": float,
        "n": int,
        "mode": str,
    }


def test_a_domain_of_its_own(runtime):
    runtime.extensions.onnx_op(op_type="com.example::Negated")(lambda x: -x)
    assert lists(runtime.run("Negated", [np.ones(1, F)], [F], "com.example")) == [[-1]]


def test_in_a_loops_body_between_ordinary_nodes(runtime):
    runtime.extensions.onnx_op(op_type="Tripled")(lambda x: x * 3)
    vector, truth = (F, [2]), (bool, [])
    steps = [custom("Tripled", "h", "t"), node("Neg", "t", "next"), node("Identity", "go", "again")]
    body = make_model(
        steps, {"i": (I, []), "go": truth, "h": vector}, {"again": truth, "next": vector}
    )
    loop = node("Loop", ["n", "", "x"], "y", body=body.graph)
    model = with_domains(make_model([loop], {"x": vector}, {"y": vector}, {"n": I(3)}))
    assert lists(runtime.load(model)(np.array([1, 2], F))) == [[-27, -54]]


def test_a_model_as_a_function(runtime):
    op = runtime.extensions.PyOp
    declare = runtime.extensions.Opdef.declare
    declare(op_type="Both", inputs=[op.dt_float, op.dt_int64], outputs=[op.dt_float] * 2)(
        lambda x, n: (x + int(n), x - int(n))
    )
    x = np.array([5], F)
    function = runtime.extensions.OrtPyFunction.from_model(one_node("Both", [x, I(0)], [F, F]))
    assert (function.input_names, function.output_names) == (["x0", "x1"], ["y0", "y1"])
    assert lists(function(x, 2)) == [[7], [3]]
    negate = make_model([node("Neg", "x", "y")], {"x": x}, {"y": x})
    assert runtime.extensions.OrtPyFunction.from_model(negate)(x).tolist() == [-5]


def test_python_operators_can_be_turned_off(runtime):
    runtime.extensions.onnx_op(op_type="Switched")(lambda x: x)
    model = one_node("Switched", [floats(1)], [F])
    assert runtime.extensions.enable_py_op(False) is True
    try:
        with pytest.raises(Exception, match="Switched"):
            runtime.load(model)
    finally:
        assert runtime.extensions.enable_py_op(True) is False
    assert lists(runtime.load(model)(np.ones(1, F))) == [[1]]


def test_constants_are_the_peers():
    names = [name for name in dir(onnxruntime_extensions.PyOp) if name.startswith("dt_")]
    assert len(names) == 16
    for name in [*names, "undefined"]:
        ours = getattr(sprat.extensions.PyCustomOpDef, name)
        assert ours == getattr(onnxruntime_extensions.PyOp, name)
    assert sprat.extensions.default_opset_domain() == onnxruntime_extensions.default_opset_domain()


def tensorflows_hash(data):
    factor, mask = 0xC6A4A7935BD1E995, 2**64 - 1
    whole = len(data) // 8 * 8
    state = 0xDECAFCAFFE ^ (len(data) * factor & mask)
    for (word,) in struct.iter_unpack("<Q", data[:whole]):
        spread = word * factor & mask
        state = (state ^ (spread ^ spread >> 47) * factor) * factor & mask
    if data[whole:]:
        state = (state ^ int.from_bytes(data[whole:], "little")) * factor & mask
    state = (state ^ state >> 47) * factor & mask
    return state ^ state >> 47


@pytest.mark.parametrize("buckets", [23, 2**31 - 1])
def test_hashes_are_the_peers_and_tensorflows(buckets):
    ours, peers = sprat.extensions.hash_64, onnxruntime_extensions.hash_64
    for text in (start + "a" * count for start in ("", "é😀") for count in range(26)):
        assert ours(text, buckets, True) == peers(text, buckets, True)
        assert ours(text, buckets, False) == tensorflows_hash(text.encode()) % buckets
        # The peer departs from TensorFlow when the bytes fill whole words.
        if len(text.encode()) % 8 != 0:
            assert ours(text, buckets, False) == peers(text, buckets, False)
