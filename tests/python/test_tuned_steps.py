"""Steps large enough to be shared among threads."""

import os

import numpy as np
import pytest

import sprat
from graphs import make_model
from oracle import assert_agrees, assert_same_bits, oracle
from processes import command_error, command_json
from step_cases import CASES, four_bits, linear, rectified, single


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_onnx_runtime_and_has_the_same_bits_on_any_number_of_threads(name):
    nodes, inputs, constants = CASES[name]
    source = make_model(nodes, inputs, "y", constants)
    alone = sprat.load(source, threads=1)
    assert not any(step.plain for step in alone.profile(inputs).steps)
    assert_agrees(alone.run(inputs), oracle(source)(inputs))
    for threads in (2, 3, 7):
        assert_same_bits(sprat.load(source, threads=threads).run(inputs), alone.run(inputs))


@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_zeros_are_not_skipped_where_a_weight_is_not_finite(poison):
    nodes, inputs, constants = rectified(linear(40, 128, 200))
    constants["w"][5, 7] = poison
    y = sprat.load(make_model(nodes, inputs, "y", constants)).run(inputs)["y"]
    assert np.isfinite(y).all(axis=0).tolist() == [column != 7 for column in range(200)]
    assert not np.isfinite(y[:, 7]).any()


def test_large_weights_of_four_bits_are_never_all_floats():
    nodes, inputs, constants = four_bits(30, 1024, 8192)
    source = make_model(nodes, inputs, "y", constants)
    assert_agrees(sprat.load(source, memory_limit=24 << 20).run(inputs), oracle(source)(inputs))


def test_layers_between_large_tensors_run_as_one_step():
    nodes, inputs, constants = CASES["chain"]
    steps = sprat.load(make_model(nodes, inputs, "y", constants)).profile(inputs).steps
    assert any("ConvNhwc+ConvNhwc" in step.operator for step in steps)


def test_the_cap_is_obeyed_and_a_mistyped_one_is_named(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(make_model(*single("Tanh", (3,))[:2], "y").SerializeToString())
    report = command_json("bench", path, "--runs", 1, env=os.environ | {"SPRAT_CPU": "SCALAR"})
    assert report["instruction_set"] == "scalar"
    message = command_error("check", path, status=2, env=os.environ | {"SPRAT_CPU": "avx3"})
    assert 'SPRAT_CPU is "avx3"' in message


@pytest.mark.parametrize("poison", [np.nan, np.inf])
@pytest.mark.parametrize("name", CASES)
def test_what_is_not_finite_on_the_plain_path_is_not_finite_here(name, poison):
    nodes, inputs, constants = CASES[name]
    source = make_model(nodes, inputs, "y", constants)
    inputs = {key: array.copy() for key, array in inputs.items()}
    next(iter(inputs.values())).flat[0] = poison
    expected = sprat.load(source, optimize=False).run(inputs)["y"]
    actual = sprat.load(source).run(inputs)["y"]
    assert not np.isfinite(actual[~np.isfinite(expected)]).any()
    assert np.isfinite(actual).any() or not np.isfinite(expected).any()
