"""Any tensor as an output, and nothing computed that none needs."""

import pickle

import numpy as np
import onnx
import pytest

import samples
import sprat
from graphs import floats, make_model, node
from oracle import assert_agrees, assert_same_bits, oracle
from processes import command_error, command_json
from samples import AFFINE_OF_ROWS, BIAS, ROWS, WEIGHTS


def with_outputs(proto, names):
    cut = onnx.ModelProto()
    cut.CopyFrom(proto)
    del cut.graph.output[:]
    cut.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    return cut


def fusable():
    """A block in which rewrites remove, or change the layout of, every tensor but the last."""
    nodes = [
        node("Conv", "x w", "conv", pads=[1] * 4),
        node("BatchNormalization", "conv scale shift mean variance", "norm"),
        node("Relu", "norm", "relu"),
        node("Conv", "relu depthwise", "spread", pads=[1] * 4, group=8),
        node("Add", "spread relu", "sum"),
        node("MaxPool", "sum", "pooled", kernel_shape=[2, 2], strides=[2, 2]),
        node("Flatten", "pooled", "flat"),
        node("MatMul", "flat dense", "product"),
        node("Sigmoid", "product", "gate"),
        node("Mul", "product gate", "y"),
    ]
    constants = {"w": floats(8, 3, 3, 3), "depthwise": floats(8, 1, 3, 3), "dense": floats(128, 5)}
    constants |= {name: floats(8, seed=i) for i, name in enumerate(["scale", "shift", "mean"])}
    constants["variance"] = np.abs(floats(8)) + 1
    return make_model(nodes, {"x": (np.float32, ["batch", 3, 8, 8])}, "y", constants)


@pytest.mark.parametrize("name", sprat.inspect(fusable()).tensors)
def test_any_tensor_can_be_an_output_alone_or_beside_the_last(name):
    inputs = {"x": floats(2, 3, 8, 8)}
    for names in ([name], list(dict.fromkeys(["y", name]))):
        expected = oracle(with_outputs(fusable(), names))(inputs)
        model = sprat.load(fusable(), outputs=names)
        assert_agrees(model.run(inputs), expected)
        assert [spec.dtype for spec in model.outputs] == [np.float32] * len(names)


def test_work_and_weights_that_no_output_needs_are_dropped():
    model = sprat.load(fusable(), outputs="relu", optimize=False)
    steps = model.profile(floats(1, 3, 8, 8)).steps
    assert [step.nodes for step in steps] == [["conv"], ["norm"], ["relu"]]
    assert model.outputs == [("relu", np.float32, ("batch", 8, 8, 8))]
    sprat.load(samples.layers(1), outputs=["x"], memory_limit=10_000)


def test_what_is_dropped_need_not_be_supported():
    nodes = [node("Relu", "x", "kept"), node("Frobnicate", "kept", "y")]
    model = sprat.load(make_model(nodes, {"x": ROWS}, "y"), outputs=["kept"])
    assert_same_bits(model.run(-ROWS), {"kept": np.zeros_like(ROWS)})


def test_a_branch_keeps_what_it_uses_from_outside():
    def branch(op):
        return make_model([node(op, "outer", "inner")], {}, "inner").graph

    nodes = [
        node("Relu", "x", "outer"),
        node("If", "flag", "picked", then_branch=branch("Neg"), else_branch=branch("Abs")),
        node("Exp", "picked", "y"),
    ]
    inputs = {"x": ROWS, "flag": np.array(True)}
    model = sprat.load(make_model(nodes, inputs, "y"), outputs=["picked"])
    assert_same_bits(model.run(inputs), {"picked": -ROWS})


def test_a_float16_tensor_keeps_the_files_type():
    x = ROWS.astype(np.float16)
    proto = make_model([node("Neg", "x", "h"), node("Exp", "h", "y")], {"x": x}, "y")
    assert_same_bits(sprat.load(proto, outputs=["h"]).run(x), {"h": -x})


def test_an_input_that_no_output_needs_may_be_left_out_and_is_ignored():
    vector = (np.float32, ["n"])
    nodes = [node("Neg", "b", "negated"), node("Add", "a negated", "y")]
    model = sprat.load(make_model(nodes, {"a": vector, "b": vector}, "y"), outputs=["negated"])
    assert model.unused_inputs == ["a"]
    b = floats(3)
    for inputs in ({"b": b}, {"a": "anything", "b": b}, [None, b], b):
        assert_same_bits(model.run(inputs), {"negated": -b})
    with pytest.raises(sprat.InputError, match='"b" is missing'):
        model.run({"a": b})


@pytest.mark.parametrize(
    ("asked", "nearest"),
    [("prodct", "product"), ("RELU", "relu"), ("pool", "pooled"), ("conv_1", "conv")],
)
def test_an_unknown_name_suggests_the_nearest(asked, nearest):
    with pytest.raises(sprat.InputError, match=f'no tensor "{asked}"; the nearest are "{nearest}"'):
        sprat.load(fusable(), outputs=[asked])


def test_other_mistakes_in_the_list_are_named():
    with pytest.raises(sprat.InputError, match='"relu" is asked for twice'):
        sprat.load(fusable(), outputs=["relu", "relu"])
    with pytest.raises(sprat.UsageError, match="empty"):
        sprat.load(fusable(), outputs=[])
    with pytest.raises(sprat.InputError, match=r'no output "relu".*at load'):
        sprat.load(fusable()).run(floats(1, 3, 8, 8), outputs=["relu"])


def test_a_pickle_keeps_the_outputs_and_shapes():
    model = sprat.load(samples.affine(), outputs=["product", "y"], shapes={"x": [(1, 2, 3), None]})
    copy = pickle.loads(pickle.dumps(model))
    assert copy.ranges == model.ranges
    assert_same_bits(copy.run(ROWS), {"product": AFFINE_OF_ROWS - BIAS, "y": AFFINE_OF_ROWS})


def test_the_command_takes_outputs(tmp_path):
    path = samples.save(samples.affine(), tmp_path)
    np.save(tmp_path / "x.npy", ROWS)
    report = command_json("run", path, tmp_path / "x.npy", "--outputs", "product,weights")
    values = [output["values"] for output in report["outputs"]]
    assert values == [(ROWS @ WEIGHTS).tolist(), WEIGHTS.tolist()]
    assert command_json("check", path, "--outputs", "product")["outputs"][0]["name"] == "product"
    assert 'nearest are "product"' in command_error("run", path, "--outputs", "prod", status=2)
