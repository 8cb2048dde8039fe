"""Sizes that depend on the elements of an input, or on what the model has computed."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import TensorProto

import sprat
from graphs import floats, make_model, node
from oracle import assert_agrees, assert_same_bits, oracle
from promptness import promptly
from single_node import Fixed, assert_gives, single_node

both_paths = pytest.mark.parametrize("optimize", [True, False])


@both_paths
def test_an_input_that_holds_sizes_is_followed_by_one_program(optimize):
    nodes = [node("Add", "sizes one", "larger"), node("Reshape", "x larger", "y")]
    inputs = {"x": floats(24), "sizes": (np.int64, [2])}
    model = sprat.load(make_model(nodes, inputs, "y", {"one": np.int64(1)}), optimize=optimize)
    for shape in [(2, 12), (4, 6), (8, 3), (4, 6)]:
        results = model.run([inputs["x"], np.array(shape) - 1])
        assert_same_bits(results, {"y": inputs["x"].reshape(shape)})
    assert model.statistics()["programs_compiled"] == 1
    with pytest.raises(sprat.InputError, match=r"\(Reshape\)"):
        model.run([inputs["x"], np.array([4, 4])])


@both_paths
def test_scales_that_are_an_input_are_not_remembered_from_an_earlier_run(optimize):
    inputs = {"x": floats(1, 2, 3, 4), "scales": (np.float32, [4])}
    source = make_model([node("Resize", ["x", "", "scales"], "y")], inputs, "y")
    model = sprat.load(source, optimize=optimize)
    for scale in (2, 1.5, 2):
        feed = inputs | {"scales": np.array([1, 1, scale, scale], np.float32)}
        assert_agrees(model.run(feed), oracle(source)(feed))


def repeated_cuts(count):
    """Each round keeps as many elements as the largest of them says, and lowers them by one."""
    nodes = []
    for i in range(count):
        nodes += [
            node("ReduceMax", f"x{i}", f"largest{i}"),
            node("Cast", f"largest{i}", f"end{i}", to=TensorProto.INT64),
            node("Slice", f"x{i} start end{i}", f"kept{i}"),
            node("Sub", f"kept{i} one", f"x{i + 1}"),
        ]
    constants = {"start": np.array([0]), "one": np.float32(1)}
    return make_model(nodes, {"x0": (np.float32, ["n"])}, f"x{count} largest0 x0", constants)


@both_paths
def test_sizes_computed_in_the_run_cut_the_model_and_values_cross_the_cuts(optimize):
    source = repeated_cuts(5)
    model = sprat.load(source, optimize=optimize)
    for length, largest in [(20, 12), (9, 30), (20, 7), (20, 12)]:
        feed = {"x0": np.linspace(largest, 0, length, dtype=np.float32)}
        assert_same_bits(model.run(feed), oracle(source)(feed))
    assert model.statistics()["programs_compiled"] <= 12


def test_callers_that_meet_a_cut_at_the_same_time_all_get_their_result():
    source = repeated_cuts(20)
    feeds = [{"x0": np.linspace(25 + i, 0, 40, dtype=np.float32)} for i in range(8)]
    expected = list(map(oracle(source), feeds))
    with ThreadPoolExecutor(8) as pool:
        for _ in range(10):
            for actual, wanted in zip(
                pool.map(sprat.load(source).run, feeds), expected, strict=True
            ):
                assert_same_bits(actual, wanted)


def test_a_reversed_slice_reads_the_largest_end_alike_when_it_is_data():
    constants = {"start": [-1], "axis": [0], "step": [-1]}
    inputs = {"x": np.arange(5, dtype=np.float32), "end": np.array([1])}
    source = make_model([node("Slice", "x start end axis step", "y")], inputs, "y", constants)
    model = sprat.load(source)
    for end in (1, 2**63 - 1, 2):
        feed = inputs | {"end": np.array([end])}
        assert_same_bits(model.run(feed), oracle(source)(feed))


def test_an_input_that_decides_a_size_still_wraps_round_elsewhere():
    nodes = [node("Expand", "x size", "y"), node("Mul", "size large", "product")]
    inputs = {"x": floats(1), "size": np.array([1])}
    model = sprat.load(make_model(nodes, inputs, "y product", {"large": np.array([2**62])}))
    for size in (np.array([1]), np.array([5])):
        assert model.run(inputs | {"size": size})["product"] == size * 2**62


@both_paths
def test_hundreds_of_cuts_give_the_same_as_a_few(optimize):
    source = repeated_cuts(200)
    feed = {"x0": np.linspace(230, 0, 300, dtype=np.float32)}
    assert_same_bits(sprat.load(source, optimize=optimize).run(feed), oracle(source)(feed))


def test_a_timeout_is_noticed_between_cuts():
    model = sprat.load(repeated_cuts(2000))
    with pytest.raises(sprat.Cancelled):
        model.run(np.linspace(2300, 0, 3000, dtype=np.float32), timeout=1e-3)
    assert model.statistics()["programs_compiled"] < 1000


@both_paths
@pytest.mark.parametrize("outputs", ["y mask", "mask", "y"])
def test_dropout_whose_mode_is_computed_runs_after_a_cut(optimize, outputs):
    nodes = [
        node("ReduceMax", "x", "largest", keepdims=0),
        node("Greater", "largest ten", "trains"),
        node("Cast", "largest", "count", to=TensorProto.INT64),
        node("Unsqueeze", "count start", "end"),
        node("Slice", "x start end", "kept"),
        node("Dropout", "kept half trains", "y mask", seed=3),
    ]
    constants = {"start": np.array([0]), "ten": np.float32(10), "half": np.float32(0.5)}
    source = make_model(nodes, {"x": (np.float32, ["n"])}, outputs, constants)
    model = sprat.load(source, optimize=optimize)
    for largest, stays in [(4, np.ones(4, bool)), (20, np.random.RandomState(3).rand(20) >= 0.5)]:
        y = np.float32(stays * largest * (2 if largest > 10 else 1))
        expected = {name: {"y": y, "mask": stays}[name] for name in outputs.split()}
        assert_same_bits(model.run(np.full(30, largest, np.float32)), expected)


def test_thousands_of_inputs_may_each_decide_a_size():
    count = 5000
    nodes = [node("Reshape", f"v{i} s{i}", f"v{i + 1}") for i in range(count)]
    inputs = {"v0": floats(6)} | {f"s{i}": np.int64([1 + i % 3, -1]) for i in range(count)}
    source = make_model(nodes, inputs, f"v{count}")
    with promptly():
        (result,) = sprat.load(source).run(inputs).values()
    np.testing.assert_array_equal(result, floats(6).reshape(2, 3), strict=True)


@pytest.mark.parametrize("given", [np.asarray, Fixed])
def test_the_longest_lists_of_sizes_are_taken(given):
    x = floats(*[1] * 32)
    assert_gives(single_node("Pad", x, given([0] * 63 + [1])), np.concatenate([x, 0 * x], -1))
    x = floats(600)
    model, inputs = single_node("Split", x, given([2] * 300), outputs=300)
    assert_gives((model, inputs), x[:2])
    assert_same_bits(sprat.load(model, outputs="y7").run(inputs), {"y7": x[14:16]})
