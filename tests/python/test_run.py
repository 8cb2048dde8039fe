import json
import sys

import numpy as np
import pytest

import samples
import sprat
from graphs import floats
from oracle import assert_agrees, assert_same_bits, oracle
from processes import python
from samples import AFFINE_OF_ROWS, ROWS
from single_node import single_node


def test_outputs_can_be_chosen():
    model = sprat.load(samples.sum_and_difference())
    inputs = {"a": [5], "b": [1]}
    assert_same_bits(model.run(inputs, outputs=["difference"]), {"difference": np.float32([4])})
    assert list(model.run(inputs, outputs=("difference", "sum"))) == ["difference", "sum"]
    assert list(model.run(inputs, outputs="sum")) == ["sum"]
    with pytest.raises(sprat.Error, match=r'"total".*"sum", "difference"'):
        model.run(inputs, outputs=["total"])
    with pytest.raises(sprat.UsageError, match="empty"):
        model.run(inputs, outputs=[])


def test_results_belong_to_the_caller():
    with sprat.load(samples.affine()) as model:
        first = model.run(ROWS)["y"]
        model.run(ROWS)["y"][:] = 0
        model.run(-ROWS)
    del model
    assert_same_bits({"y": first}, {"y": AFFINE_OF_ROWS})


def test_result_is_no_view_of_the_input():
    x = ROWS.copy()
    assert not np.shares_memory(sprat.load(samples.identity(np.float32)).run(x)["y"], x)


def test_run_keeps_no_reference():
    model = sprat.load(samples.affine())
    x = ROWS.copy()
    name = model.run(x).popitem()[0]
    before = [sys.getrefcount(held) for held in (x, name)]
    for _ in range(100):
        model.run({"x": x}, outputs=[name])
        with pytest.raises(sprat.InputError):
            model.run([x, x])
    assert [sys.getrefcount(held) for held in (x, name)] == before
    assert sys.getrefcount(model.run(x).popitem()[1]) == sys.getrefcount(np.zeros(1))


def test_closed_model_says_so():
    model = sprat.load(samples.affine())
    model.close()
    model.close()
    assert model.inputs[0].name == "x"
    with pytest.raises(sprat.UsageError, match="closed"):
        model.run(ROWS)


def test_input_past_the_memory_limit_is_refused_and_the_model_still_works():
    model = sprat.load(samples.layers(3), memory_limit=5_000_000)
    with pytest.raises(sprat.LimitError, match="limit is 5000000 bytes"):
        model.run(np.zeros((20_000, 128), np.float32))
    inputs = {"x": floats(5, 128)}
    assert_agrees(model.run(inputs), oracle(samples.layers(3))(inputs))
    assert model.statistics()["peak_memory_bytes"] <= 5_000_000
    assert model.statistics()["programs_compiled"] == 1


@pytest.mark.parametrize("optimize", [True, False])
def test_timeout_stops_a_run_and_the_model_still_works(optimize):
    proto, x = samples.endless()
    model = sprat.load(proto, optimize=optimize)
    before = model.run(x[:1])
    with pytest.raises(sprat.Cancelled, match=r"timeout of 0\.05 seconds"):
        model.run(x, timeout=0.05)
    assert_same_bits(model.run(x[:1], timeout=600), before)


@pytest.mark.parametrize("timeout", [0, -1, float("nan")])
def test_timeout_must_be_positive(timeout):
    with pytest.raises(sprat.UsageError, match="timeout"):
        sprat.load(samples.affine()).run(ROWS, timeout=timeout)


def test_ctrl_c_stops_a_run_and_the_model_still_works():
    script = """
import processes, samples, sprat
proto, x = samples.endless()
model, y = sprat.load(proto, threads=1), x - 1
processes.press_ctrl_c_in_first_run(model)
try:
    model.run(x, out={"y": y})
except KeyboardInterrupt as interrupt:
    # A run that had ended first would have filled y with sigmoids.
    print(interrupt.__context__, y.min(), model.run(x[:1])["y"].shape)
"""
    assert python("-c", script).stdout == "None -1.0 (1, 128)\n"


def test_statistics_count_programs_and_shapes():
    model = sprat.load(samples.affine())
    for rows in (2, 3, 2, 3):
        model.run(floats(rows, 4))
    statistics = model.statistics()
    assert (statistics["programs_compiled"], statistics["shapes_bound"]) == (1, 2)


def test_profile_times_each_step_under_the_models_names():
    profile = sprat.load(samples.affine(), optimize=False).profile(ROWS)
    assert [(step.operator, step.shape, step.plain) for step in profile.steps] == [
        ("MatMul", [2, 2], True),
        ("Add", [2, 2], True),
    ]
    assert profile.seconds > 0
    assert "multiply" in str(profile)


def test_profile_saves_a_chrome_trace_with_the_steps_inside_the_run(tmp_path):
    proto = samples.affine()
    proto.graph.node[0].name = 'a "quoted"\nname'
    profile = sprat.load(proto, optimize=False).profile(ROWS.astype(np.float64))
    assert min(profile.input_seconds, profile.output_seconds) > 0
    profile.save(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["name"] for event in events] == [
        "input",
        "run",
        "output",
        'a "quoted"\nname',
        "y",
    ]
    run, last = events[1], events[-1]
    assert run["ts"] <= last["ts"] <= last["ts"] + last["dur"] <= run["ts"] + run["dur"]


def test_a_large_result_that_is_still_held_is_never_given_out_again():
    model = sprat.load(single_node("Neg", np.zeros(1 << 20, np.float32))[0])
    kept = []
    for number in range(6):
        result = model.run(np.full(1 << 20, number, np.float32))["y0"]
        kept += [result] if number % 2 == 0 else []
    assert [np.unique(result).tolist() for result in kept] == [[0], [-2], [-4]]
