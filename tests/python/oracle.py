"""ONNX Runtime as the oracle, and the two ways in which results are compared."""

import numpy as np
import onnx
import onnxruntime
import pytest

import sprat
from bench.agreement import disagreements
from samples import AFFINE_OF_ROWS, ROWS
from single_node import run_both_ways


def oracle(source):
    """A function from inputs to outputs by name, on ONNX Runtime with its rewrites off."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3
    model = source.SerializeToString() if hasattr(source, "SerializeToString") else str(source)
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(None, inputs), strict=True))


def assert_agrees(actual, expected):
    """Same names, types and shapes; floats within 1e-4 of each output's largest; the rest exact."""
    assert disagreements(actual, expected) == []


def assert_matches_peer(model, inputs):
    for outputs in run_both_ways(model, inputs):
        assert_agrees(outputs, oracle(model)(inputs))


def assert_same_bits(actual, expected):
    assert list(actual) == list(expected)
    for name, array in actual.items():
        other = np.asarray(expected[name])
        assert (array.dtype, array.shape) == (other.dtype, other.shape), name
        same_bits = array.tobytes() == other.tobytes()
        assert same_bits, f"{name} differs in {np.sum(array != other)} of {array.size} elements"


def in_float64(source):
    wide = onnx.ModelProto()
    wide.CopyFrom(source)
    for constant in wide.graph.initializer:
        if constant.data_type == onnx.TensorProto.FLOAT:
            numbers = onnx.numpy_helper.to_array(constant).astype(np.float64)
            constant.CopyFrom(onnx.numpy_helper.from_array(numbers, constant.name))
    for port in wide.graph.input:
        if port.type.tensor_type.elem_type == onnx.TensorProto.FLOAT:
            port.type.tensor_type.elem_type = onnx.TensorProto.DOUBLE
    return wide


def assert_agrees_or_is_ill_conditioned(source, feed, actual, expected):
    """Where rounding leaves the plain run itself short of digits, float64 is the judge."""
    if not disagreements(actual, expected):
        return
    exact = sprat.load(in_float64(source), optimize=False).run(feed)
    peer = oracle(source)(feed)
    for name, result in actual.items():
        if disagreements({name: result}, {name: expected[name]}):
            assert (result.dtype, result.shape) == (expected[name].dtype, expected[name].shape)
            assert np.abs(result - exact[name]).max() <= 4 * np.abs(peer[name] - exact[name]).max()


def assert_tuned_matches_plain(source, feed):
    """With the same bits on one thread and on three."""
    actual = sprat.load(source, threads=3).run(feed)
    assert_agrees(actual, sprat.load(source, optimize=False).run(feed))
    assert_same_bits(sprat.load(source, threads=1).run(feed), actual)


def assert_optimised_matches_plain(source, feeds, *, allows_ill_conditioned=False):
    """One model takes every feed in turn, and must also give the bits of a fresh one."""
    plain = sprat.load(source, optimize=False)
    tuned = sprat.load(source, threads=3)
    for feed in feeds:
        try:
            expected = plain.run(feed)
        except sprat.InputError:
            with pytest.raises(sprat.InputError):
                tuned.run(feed)
            continue
        actual = tuned.run(feed)
        if allows_ill_conditioned:
            assert_agrees_or_is_ill_conditioned(source, feed, actual, expected)
        else:
            assert_agrees(actual, expected)
        assert_same_bits(sprat.load(source, threads=1).run(feed), actual)


def assert_is_affine(model):
    assert_same_bits(model.run(ROWS), {"y": AFFINE_OF_ROWS})
