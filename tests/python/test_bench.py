"""The parts of the benchmark that its figures, and the other tests, rest on."""

import numpy as np
import pytest

from bench.agreement import disagreements
from bench.inputs import noise, tokens
from bench.models import model_path
from bench.work import multiply_adds
from processes import REPOSITORY, python


@pytest.mark.parametrize(
    ("actual", "expected", "agrees"),
    [
        ([100.0, 0.009], [100.0, 0.0], True),
        ([100.0, 0.011], [100.0, 0.0], False),
        ([np.nan, np.inf, 1], [np.nan, np.inf, 1], True),
        ([np.inf, 2], [np.inf, 1], False),
        ([np.nan], [1.0], False),
        ([1.0], [np.nan], False),
        ([10**9 + 1], [10**9], False),
        ([1], [1.0], False),
        ([[1.0]], [1.0], False),
    ],
)
def test_agreement(actual, expected, agrees):
    assert (disagreements({"y": np.array(actual)}, {"y": np.array(expected)}) == []) == agrees


def test_multiply_adds_match_the_architectures():
    perceptron = multiply_adds(model_path("perceptron"), noise("x", 2, 32))
    assert perceptron == 2 * (32 * 64 + 64 * 64 + 64 * 10)
    layer = 16 * (4 * 384 * 384 + 2 * 384 * 1536) + 2 * 16 * 16 * 384
    assert multiply_adds(model_path("minilm"), tokens(1, 16)) == 6 * layer


@pytest.mark.slow
def test_compiled_models_agree_with_their_own_runtimes_at_each_size():
    table = python("-m", "bench.compiled", "--quick", cwd=REPOSITORY).stdout
    assert sum(line.endswith("x |") for line in table.splitlines()) == 9


@pytest.mark.slow
def test_harness_prints_a_row_for_each_thread_count():
    table = python("-m", "bench", "perceptron", "--quick", cwd=REPOSITORY).stdout
    assert table.count("| perceptron/1 ") == 2
