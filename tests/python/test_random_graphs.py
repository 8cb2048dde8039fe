"""Every rewrite and tuned step, against the plain path, on graphs that nobody chose."""

import numpy as np
import pytest

import sprat
from oracle import assert_agrees, assert_optimised_matches_plain, oracle
from random_graphs import random_graph


@pytest.mark.parametrize("seed", range(400))
def test_optimised_runs_agree_with_plain_ones_and_with_a_fresh_model(seed):
    assert_optimised_matches_plain(*random_graph(seed), allows_ill_conditioned=True)


def test_arithmetic_on_short_rows_of_packed_tokens():
    assert_optimised_matches_plain(*random_graph(3149))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(400, 5000))
def test_many_more_graphs_agree(seed):
    assert_optimised_matches_plain(*random_graph(seed), allows_ill_conditioned=True)


@pytest.mark.parametrize("seed", range(100))
def test_plain_runs_agree_with_onnx_runtime(seed):
    source, feeds = random_graph(seed)
    assert_agrees(sprat.load(source, optimize=False).run(feeds[2]), oracle(source)(feeds[2]))


def test_the_graphs_reach_every_fused_step_and_give_varied_numbers():
    operators, varied = set(), 0
    for seed in range(100):
        source, feeds = random_graph(seed)
        model = sprat.load(source)
        operators |= {step.operator for step in model.profile(feeds[2]).steps}
        result = next(iter(model.run(feeds[2]).values()))
        varied += np.isfinite(result).all() and np.unique(result).size > 1
    assert varied >= 85
    assert operators >= {
        *("Linear", "ConvNhwc", "MaxPoolNhwc", "AveragePoolNhwc", "GlobalAveragePoolNhwc"),
        *("FusedAttention", "LayerNormalization", "Gelu", "Swish", "HardSwish", "MatMul"),
    }
