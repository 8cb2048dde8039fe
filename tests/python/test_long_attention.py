"""Attention and its forms in com.microsoft need no room for every pair of tokens."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

import sprat
from attention_cases import OF_MICROSOFT, STANDARD, TOKENS, multi_head, standard
from graphs import floats, make_model, node
from oracle import assert_agrees, assert_tuned_matches_plain, in_float64, oracle

CASES = STANDARD | OF_MICROSOFT


def reference(model, inputs):
    if (mask := inputs.get("x3")) is not None:
        # ONNX's evaluator counts the queries by the mask's rows, though one row should broadcast.
        inputs = inputs | {"x3": mask + np.zeros((TOKENS, 1), mask.dtype)}
    names = [output.name for output in model.graph.output]
    return dict(zip(names, ReferenceEvaluator(model).run(None, inputs), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_a_byte_for_each_pair_is_more_than_enough(name):
    model, inputs = CASES[name]()
    actual = sprat.load(model, threads=1, memory_limit=TOKENS**2).run(inputs)
    assert_agrees(actual, reference(model, inputs) if name in STANDARD else oracle(model)(inputs))
    assert_tuned_matches_plain(model, inputs)


def test_a_mask_for_every_pair_joins_a_window():
    mask = np.where(floats(2, 1, TOKENS, TOKENS) > 0, 0, -np.inf).astype(np.float32)
    assert_tuned_matches_plain(*standard(mask, left_window_size=2, is_causal=1))


def test_a_nan_is_not_taken_for_a_query_that_sees_nothing():
    model, inputs = standard(np.full(TOKENS, np.nan, np.float32), left_window_size=2)
    assert np.isnan(sprat.load(model).run(inputs)["y0"]).all()


@pytest.mark.parametrize("rows", [1, TOKENS])
def test_only_the_token_that_is_read_is_computed(rows):
    inputs = {"x": floats(2, TOKENS, 8), "mask": floats(2, 1, rows, TOKENS)}
    nodes = [node("Attention", "x x x mask", "a", is_causal=1, q_num_heads=2, kv_num_heads=2)]
    nodes.append(node("Gather", "a place", "y", axis=1))
    model = make_model(nodes, inputs, "y", {"place": np.int64(-9)}, opset=23)
    assert_tuned_matches_plain(model, inputs)
    steps = [step.operator for step in sprat.load(model).profile(inputs).steps]
    assert steps[-1] == "BoundedAttention"


def test_a_mask_serves_float64_too():
    model, inputs = multi_head(np.int32([TOKENS, 9]))
    wide = {name: x.astype(float) if x.ndim == 3 else x for name, x in inputs.items()}
    actual = sprat.load(in_float64(model)).run(wide)["y0"]
    assert_agrees({"y0": np.float32(actual)}, oracle(model)(inputs))
