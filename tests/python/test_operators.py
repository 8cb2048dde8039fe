"""Seeded random nodes, against ONNX Runtime."""

import pytest
from hypothesis import settings
from onnx import helper

from oracle import assert_agrees, oracle
from random_nodes import MAKERS, Dice
from single_node import run_both_ways


@pytest.mark.parametrize("make", MAKERS)
def test_random_nodes_agree_with_onnx_runtime(make):
    for seed in range(settings().max_examples):
        model, inputs = make(Dice(seed))
        try:
            expected = oracle(model)(inputs)
            for outputs in run_both_ways(model, inputs):
                assert_agrees(outputs, expected)
        except Exception as error:
            shapes = {name: array.shape for name, array in inputs.items()}
            error.add_note(f"seed {seed}: {helper.printable_node(model.graph.node[0])} on {shapes}")
            raise
