"""MiniLM in each precision is as close to its float32 original as ONNX Runtime's exact path is."""

import pytest

import sprat
from bench.agreement import error
from bench.inputs import tokens
from bench.models import model_path
from bench.peer import onnxruntime_session
from bench.quantised import MINILM
from oracle import assert_agrees, assert_same_bits, oracle

INPUTS = tokens(4, 33, padded=True)


@pytest.fixture(scope="module")
def original():
    return oracle(model_path("minilm"))(INPUTS)["last_hidden_state"]


# The first is published; the rest take a while to make.
@pytest.mark.parametrize(
    "name", [MINILM[0], *(pytest.param(name, marks=pytest.mark.slow) for name in MINILM[1:])]
)
def test_is_as_close_to_float32_as_onnx_runtime(original, name):
    path = model_path(name)
    (theirs,) = onnxruntime_session(path, exact=True).run(None, INPUTS)
    ours = sprat.load(path, threads=1).run(INPUTS)
    assert_same_bits(sprat.load(path, threads=3).run(INPUTS), ours)
    for outputs in (ours, sprat.load(path, optimize=False).run(INPUTS)):
        # One last bit can round an activation the other way, so the two errors only come out alike.
        assert error(outputs["last_hidden_state"], original) <= 1.05 * error(theirs, original)
        if name.endswith(("q4", "bnb4")):
            assert_agrees(outputs, {"last_hidden_state": theirs})
