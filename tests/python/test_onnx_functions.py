"""A model's local functions."""

import itertools

import numpy as np
import pytest
from onnx import AttributeProto, helper, numpy_helper

import sprat
from graphs import floats, make_model, node
from local_functions import X, call, function, referring, with_functions
from single_node import assert_gives


@pytest.mark.parametrize(
    ("given", "defaults", "slope"),
    [({"by": 0.5}, {"slope": 0.25}, 0.5), ({}, {"slope": 0.25}, 0.25), ({}, {}, 0.01)],
)
def test_an_attribute_is_the_call_s_or_a_default(given, defaults, slope):
    protos = [helper.make_attribute(*entry) for entry in defaults.items()]
    leak = referring(node("LeakyRelu", "a", "b"), "alpha", "slope")
    functions = [
        function("Inner", "a", "b", [leak], attribute_protos=protos),
        function("Outer", "a", "b", [referring(call("Inner", "a", "b"), "slope", "by")]),
    ]
    model = with_functions([call("Outer", "x", "y", **given)], functions)
    assert_gives((model, X), np.float32([-slope, 2]))


def test_names_inside_a_function_are_its_own():
    cube = function("Cube", "y", "x", [node("Mul", "y y", "t"), node("Mul", "t y", "x")])
    model = with_functions([call("Cube", "x", "t"), call("Cube", "t", "y")], [cube])
    assert_gives((model, X), np.float32([-1, 512]))


def test_an_overload_picks_the_function():
    functions = [
        function("F", "a", "b", [node(op, "a", "b")], overload=op) for op in ("Abs", "Neg")
    ]
    nodes = [call("F", "x", "t", overload="Abs"), call("F", "t", "y", overload="Neg")]
    assert_gives((with_functions(nodes, functions), X), np.float32([-1, -2]))


def test_operands_may_be_left_out_or_passed_through():
    clip = function("F", "a least most", "b a", [node("Clip", "a least most", "b")])
    assert_gives((with_functions([call("F", "x", "y")], [clip]), X), X["x"])
    assert_gives((with_functions([call("F", "x", ["", "y"])], [clip]), X), X["x"])


def test_a_function_keeps_its_own_opset():
    lift = function("F", "a", "b", [node("Unsqueeze", "a", "b", axes=[0])], opset=11)
    assert_gives((with_functions([call("F", "x", "y")], [lift]), X), X["x"][None])


def test_a_graph_passed_to_a_function_sees_the_caller_s_names():
    theirs = make_model([node("Neg", "x", "r")], {}, "r").graph
    own = make_model([node("Not", "x", "r")], {}, "r").graph
    choose = referring(
        node("If", "x", "b", else_branch=own), "then_branch", "g", AttributeProto.GRAPH
    )
    inputs = {"c": np.array(True), "x": floats(3)}
    model = with_functions(
        [call("F", "c", "y", g=theirs)], [function("F", "x", "b", [choose])], inputs
    )
    assert_gives((model, inputs), -floats(3))
    assert_gives((model, inputs | {"c": np.array(False)}), np.array(True))


def test_what_a_function_lacks_is_named_at_load():
    functions = [function("F", "a", "b", [node("Mystery", "a", "t"), call("Absent", "t", "b")])]
    with pytest.raises(sprat.ModelError, match=r"operator Mystery.*operator local\.Absent"):
        sprat.load(with_functions([call("F", "x", "y")], functions))


def test_recursion_is_refused():
    loop = function("F", "a", "b", [call("F", "a", "b")])
    with pytest.raises(sprat.LimitError, match="calls itself"):
        sprat.load(with_functions([call("F", "x", "y")], [loop]))


def test_calls_share_a_function_s_tensor():
    table = node("Constant", [], "t", value=numpy_helper.from_array(np.arange(2**17)))
    look_up = function("F", "a", "b", [table, node("Gather", "t a", "b")])
    names = ["x", *(f"h{i}" for i in range(99)), "y"]
    calls = [call("F", *pair) for pair in itertools.pairwise(names)]
    x = {"x": np.int64([7])}
    model = sprat.load(with_functions(calls, [look_up], x), memory_limit=2**23)
    assert model.run(x)["y"] == 7
