"""ONNX's own node tests on each device, so that no attribute or type is quietly misread there."""

import warnings

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper
from onnx.backend.test.loader import load_model_tests

import sprat
from bench.agreement import disagreements
from devices import KINDS, usable

pytestmark = pytest.mark.slow

SHARES = 8


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings(action="ignore"):
        return load_model_tests(kind="node")


def faults_on(device, case):
    """How the device differs from the plain path; None if either does not take the case."""
    given = case.data_sets[0][0]
    arrays = [numpy_helper.to_array(x) if isinstance(x, TensorProto) else x for x in given]
    inputs = {port.name: x for port, x in zip(case.model.graph.input, arrays, strict=True)}
    try:
        expected = sprat.load(case.model, optimize=False).run(inputs)
    except sprat.Error:
        return None
    if not all(isinstance(x, np.ndarray) for x in expected.values()):
        return None
    model = sprat.load(case.model, device=device, cache=False)
    actual = model.run(inputs)
    return None if model.placement else disagreements(actual, expected)


@pytest.mark.parametrize("share", range(SHARES))
@pytest.mark.parametrize("kind", KINDS)
def test_node_cases_match_the_plain_path(kind, share, cases):
    device = usable(kind)
    faults = {case.name: faults_on(device, case) for case in cases[share::SHARES]}
    assert {name: found for name, found in faults.items() if found} == {}
    assert sum(found == [] for found in faults.values()) > 60
