"""ONNX's own node tests, and the backend that they run through."""

import unittest
import warnings

import numpy as np
import pytest
from onnx.backend.test import BackendTest

import sprat.backend
from graphs import floats, make_model, node
from node_cases import GENERATED, KNOWN, MANUAL, all_cases, known_failure, manual_text, surprise


@pytest.mark.parametrize("optimize", [False, True])
def test_each_case_passes_or_fails_as_listed(optimize):
    found = {case.name: surprise(case, optimize) for case in all_cases()}
    surprises = [f"{name}: {what}" for name, what in found.items() if what]
    assert not surprises, "\n".join(surprises)


def test_each_listed_failure_has_cases():
    assert {known_failure(case) for case in all_cases()} == {*KNOWN, None}


def test_the_manual_says_what_passes():
    assert GENERATED.search(MANUAL.read_text())[0] == manual_text(), "run `make onnx-report`"


def test_onnx_s_own_runner_accepts_the_backend():
    with warnings.catch_warnings(action="ignore"):
        cases = BackendTest(sprat.backend).test_cases["OnnxBackendNodeModelTest"]
    names = ["test_add_cpu", "test_sequence_insert_at_back_cpu", "test_string_concat_cpu"]
    result = unittest.TestSuite(map(cases, names)).run(unittest.TestResult())
    assert (result.testsRun, result.errors, result.failures, result.skipped) == (3, [], [], [])


def test_results_go_by_name_and_by_position():
    x = floats(2, 3)
    results = sprat.backend.run_model(make_model([node("Neg", "x", "y")], {"x": x}, "y"), [x])
    assert results[0] is results["y"]
    np.testing.assert_array_equal(results[0], -x)


def test_a_single_node_may_leave_an_input_out():
    clip = node("Clip", ["x", "", "most"], "y")
    (y,) = sprat.backend.run_node(clip, [np.float32([1, 5]), np.float32(3)])
    np.testing.assert_array_equal(y, np.float32([1, 3]), strict=True)


def test_only_real_devices_are_supported():
    assert sprat.backend.supports_device("CPU")
    assert not sprat.backend.supports_device("ABACUS")
