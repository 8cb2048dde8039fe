"""One compiled program serves many shapes, and no size leaks from one run into another."""

import numpy as np
import pytest
from onnx import TensorProto

import sprat
from graphs import floats, make_model, node
from oracle import assert_agrees, assert_same_bits, oracle

ROWS = {"x": (np.float32, ["rows", 4])}


@pytest.mark.parametrize("optimize", [True, False])
def test_numbers_computed_from_a_size_follow_it_within_one_program(optimize):
    nodes = [
        node("Shape", "x", "shape"),
        node("Gather", "shape zero", "rows"),
        node("Cast", "rows", "count", to=TensorProto.FLOAT),
        node("Sqrt", "count", "root"),
        node("Div", "x root", "scaled"),
        node("Range", "zero rows one", "positions"),
        node("Mul", "shape shape", "squares"),
    ]
    constants = {"zero": np.int64(0), "one": np.int64(1)}
    model = sprat.load(
        make_model(nodes, ROWS, "scaled positions squares", constants), optimize=optimize
    )
    for rows in (9, 2, 400, 9):
        x = floats(rows, 4)
        expected = {
            "scaled": x / np.sqrt(np.float32(rows)),
            "positions": np.arange(rows),
            "squares": np.array([rows * rows, 16]),
        }
        assert_agrees(model.run(x), expected)
    assert model.statistics()["programs_compiled"] == 1


def test_a_size_that_changes_the_broadcast_gets_another_program():
    inputs = {"a": (np.float32, ["n"]), "b": (np.float32, ["n"])}
    model = sprat.load(make_model([node("Add", "a b", "y")], inputs, "y"))
    for sizes in [(5, 5), (7, 7), (1, 1), (7, 1), (3, 1), (1, 3)]:
        a, b = floats(sizes[0]), floats(sizes[1], seed=1)
        assert_same_bits(model.run([a, b]), {"y": a + b})
    assert model.statistics()["programs_compiled"] == 3
    with pytest.raises(sprat.InputError, match=r'"a" of shape \[2\], "b" of shape \[3\]'):
        model.run([floats(2), floats(3)])


def test_a_size_that_outgrows_int32_wraps_as_the_cast_does():
    nodes = [
        node("Shape", "x", "shape"),
        node("Mul", "shape large", "product"),
        node("Cast", "product", "y", to=TensorProto.INT32),
    ]
    model = sprat.load(make_model(nodes, ROWS, "y", {"large": np.int64(1 << 28)}))
    for rows in (3, 9):
        expected = (np.array([rows, 4]) << 28).astype(np.int32)
        assert_same_bits(model.run(floats(rows, 4)), {"y": expected})


def test_weights_are_held_once_however_many_programs_use_them():
    weights = floats(512, 512)
    inputs = {"x": (np.float32, None)}
    model = sprat.load(make_model([node("MatMul", "x w", "y")], inputs, "y", {"w": weights}))
    for shape in [(512,), (3, 512), (2, 3, 512)]:
        x = floats(*shape)
        assert_agrees(model.run(x), {"y": x @ weights})
    assert model.statistics()["programs_compiled"] == 3
    assert weights.nbytes <= model.statistics()["memory_bytes"] < 1.1 * weights.nbytes


@pytest.mark.parametrize(
    ("product", "x", "weights"),
    [
        (node("MatMul", "x w", "y"), floats(3, 21), floats(21, 35)),
        (node("Gemm", "x w", "y", transB=1), floats(3, 21), floats(35, 21)),
        (node("Conv", "x w", "y", group=2), floats(1, 6, 5, 5), floats(38, 3, 2, 3)),
        (node("Conv", "x w", "y", group=6), floats(1, 6, 5, 5), floats(6, 1, 2, 3)),
    ],
)
def test_a_packed_weight_is_unpacked_bit_for_bit_for_another_use(product, x, weights):
    inputs = {"x": x, "sign": np.array(-1, np.float32)}
    source = make_model(
        [product, node("Mul", "w sign", "negated")], inputs, "y negated", {"w": weights}
    )
    results = sprat.load(source).run(inputs)
    assert_agrees(results, oracle(source)(inputs))
    assert results["negated"].tobytes() == (-weights).tobytes()


def test_outputs_that_are_inputs_constants_or_each_other_are_separate_copies():
    nodes = [node("Relu", "x", "a"), node("Identity", "a", "b"), node("Identity", "w", "c")]
    x, w = floats(3, 4), floats(2)
    model = sprat.load(make_model(nodes, ROWS, "a b c x", {"w": w}))
    for _ in range(2):
        results = model.run(x)
        assert_same_bits(results, {"a": np.maximum(x, 0), "b": np.maximum(x, 0), "c": w, "x": x})
        assert not np.shares_memory(results["a"], results["b"])
        assert not np.shares_memory(results["x"], x)
        results["c"][:] = 0


def test_memory_stays_flat_over_many_shapes():
    nodes = [node("MatMul", "x w", "h"), node("Softmax", "h", "y")]
    model = sprat.load(make_model(nodes, ROWS, "y", {"w": floats(4, 50)}))
    model.run(floats(1000, 4))
    for_the_largest = model.statistics()["memory_bytes"]
    for rows in range(1000):
        model.run(floats(rows, 4))
    assert model.statistics()["memory_bytes"] <= for_the_largest


def test_what_fits_the_memory_limit_does_not_depend_on_earlier_shapes():
    inputs = {"x": (np.float32, [1, 256, "h", "w"])}
    conv = node("Conv", "x w", "y", pads=[1] * 4)
    source = make_model([conv], inputs, "y", {"w": floats(256, 256, 3, 3)})
    model = sprat.load(source, memory_limit=17_000_000, threads=1)
    for size in (8, 20, 8):
        feed = {"x": floats(1, 256, size, size)}
        assert_agrees(model.run(feed), oracle(source)(feed))
