"""If, Loop and Scan, against ONNX Runtime and plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sprat
from graphs import floats, make_model, node
from oracle import assert_agrees, assert_matches_peer, oracle
from single_node import assert_gives, run_both_ways

ANY = (np.float32, None)
ROWS = (np.float32, ["rows", 3])
COUNT, TRUTH = (np.int64, []), (bool, [])


def graph(*arguments):
    return make_model(*arguments).graph


def nested_loop():
    """Each trip picks a branch by the sign of a sum, and the branches use values two graphs out."""
    grow = graph([node("MatMul", "h w", "grown")], {}, {"grown": ROWS})
    shift = graph([node("Sub", "h late", "shifted")], {}, {"shifted": ROWS})
    nodes = [
        node("ReduceSum", "h", "total", keepdims=0),
        node("Less", "total zero", "negative"),
        node("If", "negative", "chosen", then_branch=grow, else_branch=shift),
        node("Tanh", "chosen", "next"),
        node("Less", "i stop", "again"),
        node("Cast", "i", "step", to=1),
    ]
    results = {"again": TRUTH, "next": ROWS, "step": (np.float32, [])}
    body = graph(nodes, {"i": COUNT, "go": TRUTH, "h": ROWS}, results)
    return make_model(
        [node("Abs", "x", "late"), node("Loop", "trips start x", "y steps", body=body)],
        {"x": ROWS, "trips": COUNT, "stop": COUNT, "start": TRUTH},
        {"y": ROWS, "steps": (np.float32, [None])},
        {"w": floats(3, 3), "zero": np.float32(0)},
    )


@given(st.integers(1, 4), st.integers(0, 5), st.integers(0, 5), st.booleans())
def test_a_branch_in_a_loop_agrees_with_the_peer(rows, trips, stop, start):
    scalars = {"trips": trips, "stop": stop, "start": start}
    inputs = {"x": floats(rows, 3, seed=trips)} | {k: np.array(v) for k, v in scalars.items()}
    assert_matches_peer(nested_loop(), inputs)


def test_a_node_may_capture_what_is_written_after_it():
    model = nested_loop()
    inputs = {"x": floats(2, 3), "trips": np.array(4), "stop": np.array(9), "start": np.array(True)}
    expected = oracle(model)(inputs)
    model.graph.node.reverse()
    assert_agrees(sprat.load(model).run(inputs), expected)


def test_a_branch_that_is_not_taken_need_not_fit_the_input():
    fits = graph([node("Neg", "x", "a")], {}, "a")
    misfit = graph([node("Reshape", "x seven", "b")], {}, "b", {"seven": np.int64([7])})
    nodes = [node("If", "c", "y", then_branch=fits, else_branch=misfit)]
    model = make_model(nodes, {"c": TRUTH, "x": floats(2)}, "y")
    assert_gives((model, {"c": True, "x": floats(2)}), -floats(2))
    with pytest.raises(sprat.InputError, match="cannot reshape"):
        sprat.load(model).run({"c": False, "x": floats(2)})


def test_a_branch_may_return_what_it_captures():
    branches = {"then_branch": graph([], {}, "x"), "else_branch": graph([], {}, "w")}
    model = make_model([node("If", "c", "y", **branches)], {"c": TRUTH, "x": ANY}, "y", {"w": 7.0})
    assert_gives((model, {"c": True, "x": floats(2)}), floats(2))
    assert_gives((model, {"c": False, "x": floats(2)}), np.float64(7))


def test_a_carried_value_may_grow():
    nodes = [node("Concat", "h x", "longer", axis=0), node("Identity", "go", "again")]
    body = graph(nodes, {"i": COUNT, "go": TRUTH, "h": ANY}, {"again": TRUTH, "longer": ANY})
    model = make_model([node("Loop", ["n", "", "x"], "y", body=body)], {"x": ANY}, "y", {"n": 40})
    assert_gives((model, {"x": floats(2)}), np.tile(floats(2), 41))


def running_sum():
    nodes = [node("Add", "h row", "next"), node("Neg", "next", "out")]
    return graph(nodes, {"h": ANY, "row": ANY}, {"next": ANY, "out": ANY})


@given(st.integers(-3, 2), st.integers(-3, 2), st.booleans(), st.booleans())
def test_scan_follows_its_axes_and_directions(axis_in, axis_out, reads_back, writes_back):
    x = floats(2, 3, 4)
    scan = node(
        "Scan",
        "start x",
        "end y",
        body=running_sum(),
        num_scan_inputs=1,
        scan_input_axes=[axis_in],
        scan_output_axes=[axis_out],
        scan_input_directions=[int(reads_back)],
        scan_output_directions=[int(writes_back)],
    )
    sums = np.moveaxis(x, axis_in, 0)[:: -1 if reads_back else 1].cumsum(0)
    inputs = {"start": np.zeros_like(sums[0]), "x": x}
    expected = {"end": sums[-1], "y": np.moveaxis(-sums[:: -1 if writes_back else 1], 0, axis_out)}
    for outputs in run_both_ways(make_model([scan], inputs, "end y"), inputs):
        assert_agrees(outputs, expected)


@pytest.mark.parametrize("direction", [0, 1])
def test_opset_8_scans_each_example_to_its_length(direction):
    scan = node(
        "Scan", "n start x", "end y", body=running_sum(), num_scan_inputs=1, directions=[direction]
    )
    inputs = {"n": np.int64([4, 2]), "start": floats(2, 3), "x": floats(2, 4, 3)}
    assert_matches_peer(make_model([scan], inputs, "end y", opset=8), inputs)


def test_a_body_of_the_wrong_form_is_refused_at_load():
    loop = node("Loop", ["", "", "x"], "y", body=running_sum(), name="repeat")
    with pytest.raises(sprat.ModelError, match=r'"repeat".*2 inputs and 2 outputs, but needs 3'):
        sprat.load(make_model([loop], {"x": ANY}, "y"))
