"""Control flow, sizes from data, and recurrent, resampling and quantised layers, at random."""

import numpy as np
import pytest

import sprat
from oracle import assert_agrees, assert_optimised_matches_plain, oracle
from random_blocks import random_graph


@pytest.mark.parametrize("seed", range(300))
def test_optimised_runs_agree_with_plain_ones_and_with_a_fresh_model(seed):
    assert_optimised_matches_plain(*random_graph(seed))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(300, 2000))
def test_many_more_graphs_agree(seed):
    assert_optimised_matches_plain(*random_graph(seed), allows_ill_conditioned=True)


def test_plain_runs_agree_with_onnx_runtime():
    compared = 0
    for seed in range(150):
        source, feeds = random_graph(seed)
        try:
            actual = sprat.load(source, optimize=False).run(feeds[2])
        except sprat.InputError:
            continue  # The data has left an axis empty, and a window or an index needs it.
        if all(result.size > 0 for result in actual.values()):
            assert_agrees(actual, oracle(source)(feeds[2]))
            compared += 1
    assert compared >= 130


def test_the_graphs_reach_every_kind_of_step_and_give_varied_numbers():
    operators, varied = set(), 0
    for seed in range(100):
        source, feeds = random_graph(seed)
        model = sprat.load(source)
        try:
            operators |= {step.operator for step in model.profile(feeds[2]).steps}
        except sprat.InputError:
            continue
        result = next(iter(model.run(feeds[2]).values()))
        varied += np.isfinite(result).all() and np.unique(result).size > 1
    assert varied >= 85
    assert operators >= {
        *("If", "Loop", "Scan", "NonZero", "Compress", "SequenceAt", "Recurrence", "Resize"),
        *("IntegerLinear", "IntegerConvNhwc", "QuantiseBytes", "DequantiseBytes"),
    }
