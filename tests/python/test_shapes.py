"""Sizes that the user fixes or bounds, what follows from them, and warm-up."""

import numpy as np
import pytest

import samples
import sprat
from graphs import floats, make_model, node
from oracle import assert_agrees, oracle
from processes import command_error, command_json


def convolution(shape=("batch", 3, "height", "width"), declared=None):
    nodes = [node("Conv", "x w", "y", strides=[2, 2])]
    outputs = {"y": (np.float32, declared)}
    return make_model(nodes, {"x": (np.float32, shape)}, outputs, {"w": floats(5, 3, 3, 3)})


@pytest.mark.parametrize(
    ("given", "inputs", "outputs"),
    [
        ([2, 3, 9, 11], (2, 3, 9, 11), (2, 5, 4, 5)),
        ([None, None, 9, 11], ("batch", 3, 9, 11), ("batch", 5, 4, 5)),
        ([(1, 4, 8), None, 9, (5, 7, 99)], ("batch", 3, 9, "width"), ("batch", 5, 4, None)),
        # The three sizes give the same result here, but only because the division rounds.
        ([1, 3, 9, (5, 5, 6)], (1, 3, 9, "width"), (1, 5, 4, None)),
    ],
)
def test_output_sizes_that_follow_are_known_before_a_run(given, inputs, outputs):
    model = sprat.load(convolution(), shapes={"x": given})
    assert (model.inputs[0].shape, model.outputs[0].shape) == (inputs, outputs)


def test_an_output_axis_takes_the_range_of_the_input_axis_that_it_is():
    model = sprat.load(convolution(), shapes={"x": [(1, 4, 8), None, np.int64(9), None]})
    assert model.ranges == {
        "x": ((1, 4, 8), (3, 3, 3), (9, 9, 9), None),
        "y": ((1, 4, 8), (5, 5, 5), (4, 4, 4), None),
    }


def test_every_size_in_a_range_runs_and_no_other():
    model = sprat.load(convolution(), shapes={"x": [(1, 2, 3), None, 7, (5, 6, 8)]})
    reference = oracle(convolution())
    for batch, width in [(1, 5), (3, 8), (2, 6), (1, 8)]:
        inputs = {"x": floats(batch, 3, 7, width)}
        assert_agrees(model.run(inputs), reference(inputs))
    for shape in [(0, 3, 7, 5), (4, 3, 7, 5), (1, 3, 8, 5), (1, 3, 7, 9)]:
        with pytest.raises(sprat.InputError, match=r'"x" has shape.*takes \[1..3, 3, 7, 5..8\]'):
            model.run(floats(*shape))


def test_a_size_that_the_file_declares_gives_way():
    proto = convolution([1, 3, 9, 9], declared=[1, 5, 4, 4])
    model = sprat.load(proto, shapes={"x": [(1, 2, 4), 3, 11, 11]})
    assert model.outputs[0].shape == (None, 5, 5, 5)
    inputs = {"x": floats(3, 3, 11, 11)}
    assert_agrees(model.run(inputs), oracle(convolution())(inputs))


def test_a_batch_that_is_built_into_a_reshape_does_not():
    nodes = [node("Reshape", "x sizes", "rows", name="flatten"), node("Softmax", "rows", "y")]
    proto = make_model(nodes, {"x": floats(1, 4)}, "y", {"sizes": np.int64([1, -1])})
    with pytest.raises(sprat.InputError, match='first size of 1 is built into node "flatten"'):
        sprat.load(proto, shapes={"x": [2, 4]})
    assert sprat.load(proto, shapes={"x": [1, 6]}).outputs[0].shape == (1, 6)


@pytest.mark.parametrize(("rows", "known"), [(3, 3), ((1, 2, 3), "n")])
def test_sizes_that_depend_on_data_hide_no_others(rows, known):
    nodes = [
        node("NonZero", "x", "places"),
        node("ArgMax", "x", "best", keepdims=0),
        node("ConstantOfShape", "best", "block"),
        node("Transpose", "x", "y"),
    ]
    proto = make_model(nodes, {"x": (np.float32, ["n", 4])}, "places block y")
    outputs = sprat.load(proto, shapes={"x": [rows, 4]}).outputs
    assert [spec.shape for spec in outputs] == [None, None, (4, known)]


def test_a_range_is_not_claimed_for_an_axis_that_may_be_broadcast():
    one = sprat.load(samples.sum_and_difference(), shapes={"a": [(1, 2, 4)]})
    both = sprat.load(samples.sum_and_difference(), shapes=dict.fromkeys("ab", ((1, 2, 4),)))
    assert (one.ranges["sum"], both.ranges["sum"]) == ((None,), ((1, 2, 4),))


def test_an_input_with_no_declared_rank_gets_one():
    model = sprat.load(samples.identity(np.int32), shapes={"x": [2, None]})
    assert model.outputs[0].shape == (2, None)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({"x": [(8, 4, 1), 4]}, r'axis 0 of input "x".*\(8, 4, 1\), but min is above max'),
        ({"x": [(1, 9, 8), 4]}, "opt is not between"),
        ({"x": [-1, 4]}, r"-1, but must be a size, \(min, opt, max\) or None"),
        ({"x": [(1, 8), 4]}, r"\(1, 8\), but must be"),
        ({"x": [1.5, 4]}, "1.5, but must be"),
        ({"x": [4]}, r"1 axis, but the model takes \[batch, 4\]"),
        ({"z": [1, 4]}, '"z", but the model takes "x"'),
    ],
)
def test_a_bad_shape_is_named(shapes, message):
    with pytest.raises(sprat.InputError, match=message):
        sprat.load(samples.affine(), shapes=shapes)


def test_fixed_sizes_that_the_nodes_cannot_take_are_refused_at_load():
    with pytest.raises(sprat.ModelError, match='node "multiply"'):
        sprat.load(samples.affine(), shapes={"x": [1, 5]})


def test_warm_up_prepares_the_opt_shape():
    shapes = {"x": [(1, 4, 8), None]}
    assert sprat.load(samples.affine(), shapes=shapes).statistics()["shapes_bound"] == 0
    model = sprat.load(samples.affine(), shapes=shapes, warmup=2)
    assert model.statistics()["shapes_bound"] == 1
    model.run(floats(4, 4))
    assert model.statistics()["shapes_bound"] == 1


def test_warm_up_gives_axes_of_one_symbol_one_size():
    model = sprat.load(samples.sum_and_difference(), shapes={"b": [(2, 5, 9)]}, warmup=1)
    model.run([floats(5), floats(5)])
    assert model.statistics()["shapes_bound"] == 1


def test_warm_up_that_cannot_be_done_says_why():
    with pytest.raises(sprat.InputError, match=r'warm up.*"x" declares no shape'):
        sprat.load(samples.identity(np.float32), warmup=1)
    with pytest.raises(sprat.UsageError, match="warmup is -1"):
        sprat.load(samples.affine(), warmup=-1)


def test_the_command_takes_ranges(tmp_path):
    path = samples.save(convolution(), tmp_path)
    flags = ["--shape", "x=1:4:8,?,9,7", "--warmup", 1]
    assert command_json("bench", path, *flags, "--runs=1")["inputs"] == {"x": [4, 3, 9, 7]}
    np.save(tmp_path / "x.npy", floats(9, 3, 9, 7))
    assert "takes [1..8, 3, 9, 7]" in command_error("run", path, tmp_path / "x.npy", *flags)
    assert "min is above max" in command_error("run", path, "--shape", "x=8:4:1,3,9,7", status=2)
