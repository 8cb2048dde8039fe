"""The steps for recurrent layers, unusual convolutions, resampling and reductions."""

import numpy as np
import pytest

import sprat
from graphs import floats, make_model, node
from oracle import assert_agrees, assert_same_bits, oracle
from tensor_step_cases import CASES, CHANNELS_LAST, TUNED


def steps_of(case):
    return sprat.load(case[0]).profile(case[1]).steps


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_onnx_runtime_and_has_the_same_bits_on_any_number_of_threads(name):
    source, inputs = CASES[name]
    alone = sprat.load(source, threads=1).run(inputs)
    assert_agrees(alone, oracle(source)(inputs))
    for threads in (2, 3, 7):
        assert_same_bits(sprat.load(source, threads=threads).run(inputs), alone)


@pytest.mark.parametrize("name", TUNED)
def test_runs_on_tuned_code(name):
    assert not any(step.plain for step in steps_of(TUNED[name]))


@pytest.mark.parametrize("name", CHANNELS_LAST)
def test_the_channels_stay_last_between_convolutions(name):
    operators = [step.operator for step in steps_of(CHANNELS_LAST[name])]
    assert operators.count("Transpose") == (3 if name == "transposed" else 2)


@pytest.mark.parametrize("auto_pad", ["NOTSET", "SAME_UPPER"])
def test_one_model_serves_every_length(auto_pad):
    nodes = [node("ConvTranspose", "x w", "a", strides=[3], auto_pad=auto_pad)]
    nodes += [node("Transpose", "a", "b", perm=[2, 0, 1]), node("RNN", "b u r", "y", hidden_size=5)]
    weights = {"w": floats(4, 3, 7), "u": floats(1, 5, 3), "r": floats(1, 5, 5) / 8}
    source = make_model(nodes, {"x": (np.float32, ["batch", 4, "length"])}, "y", weights)
    model, expected = sprat.load(source), oracle(source)
    for batch, length in [(2, 9), (2, 10), (1, 1), (3, 50), (1, 2)]:
        inputs = {"x": floats(batch, 4, length)}
        assert_agrees(model.run(inputs), expected(inputs))
