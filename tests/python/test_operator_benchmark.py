"""The operator benchmark times what it says that it does."""

import numpy as np
import onnx
import pytest

import sprat
from bench.operators.cases import UNTIMED, cases
from bench.operators.nodes import ML, SIZES
from bench.operators.tensor_cases import RANDOM
from oracle import assert_agrees, oracle

SMALL = list(cases(SIZES[0]))


def test_every_operator_has_a_case_or_a_reason():
    names = {schema.name for schema in onnx.defs.get_all_schemas() if schema.domain in ("", ML)}
    assert names - {case.op for case in SMALL} == set(UNTIMED)


@pytest.mark.parametrize("case", SMALL, ids=lambda case: case.name)
def test_both_engines_compute_the_same(case):
    model = onnx.load_from_string(case.model())
    actual, expected = (run(case.inputs()) for run in (sprat.load(model).run, oracle(model)))
    if case.op.startswith(RANDOM):
        assert actual["y0"].shape == expected["y0"].shape
    elif isinstance(expected["y0"], list):
        np.testing.assert_equal(actual, expected)
    else:
        assert_agrees(actual, expected)
