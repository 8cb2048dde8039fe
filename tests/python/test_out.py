"""Results written to the caller's arrays."""

import numpy as np
import pytest

import samples
import sprat
from graphs import floats, make_model, node
from samples import AFFINE_OF_ROWS, ROWS


def affine_in_stages():
    """`affine`, with a node at its end that works on whole values."""
    proto = samples.affine()
    proto.graph.node[-1].output[0] = "sum"
    proto.graph.node.append(node("SequenceConstruct", "sum", "list"))
    proto.graph.node.append(node("ConcatFromSequence", "list", "y", axis=0))
    return proto


@pytest.fixture(params=[samples.affine, affine_in_stages])
def model(request):
    return sprat.load(request.param())


def read_only():
    array = np.zeros((2, 2), np.float32)
    array.flags.writeable = False
    return array


LAYOUTS = {
    "rows": lambda: np.zeros((2, 2), np.float32),
    "columns": lambda: np.zeros((2, 2), np.float32, order="F"),
    "reversed": lambda: np.zeros((2, 2), np.float32)[::-1, ::-1],
    "spaced": lambda: np.zeros((4, 6), np.float32)[::2, ::3],
    "unaligned": lambda: np.zeros(17, np.uint8)[1:].view(np.float32).reshape(2, 2),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_result_is_written_in_place(model, layout):
    y = LAYOUTS[layout]()
    assert model.run(ROWS, out={"y": y})["y"] is y
    assert np.array_equal(y, AFFINE_OF_ROWS)


def test_a_run_without_a_buffer_leaves_the_last_one_alone(model):
    y = np.zeros((2, 2), np.float32)
    model.run(ROWS, out={"y": y})
    model.run(-ROWS)
    assert np.array_equal(y, AFFINE_OF_ROWS)


def test_other_outputs_are_returned_and_a_buffer_is_filled_even_if_not_asked_for():
    model = sprat.load(samples.sum_and_difference())
    a, b, total = floats(3), floats(3, seed=1), np.zeros(3, np.float32)
    results = model.run([a, b], outputs=["difference"], out={"sum": total})
    assert list(results) == ["difference"]
    assert np.array_equal(results["difference"], a - b)
    assert np.array_equal(total, a + b)


def test_outputs_that_are_inputs_constants_or_each_other_reach_their_buffers():
    nodes = [node("Neg", "x", "a"), node("Identity", "a", "b"), node("Identity", "w", "c")]
    model = sprat.load(make_model(nodes, {"x": ROWS}, "a b c x", {"w": 2 * ROWS}))
    out = {name: np.zeros_like(ROWS) for name in "abcx"}
    model.run(ROWS, out=out)
    assert np.array_equal(list(out.values()), [-ROWS, -ROWS, 2 * ROWS, ROWS])


def test_a_result_in_a_buffer_does_not_count_against_the_memory_limit():
    model = sprat.load(samples.identity(np.float32), memory_limit=100_000)
    x, y = floats(100_000), np.zeros(100_000, np.float32)
    model.run(x, out={"y": y})
    assert np.array_equal(x, y)


def test_a_size_that_depends_on_data_must_match():
    model = sprat.load(make_model([node("NonZero", "x", "y")], {"x": (np.float32, [3])}, "y"))
    y = np.zeros((1, 2), np.int64)
    model.run(np.float32([1, 0, 1]), out={"y": y})
    assert y.tolist() == [[0, 2]]
    with pytest.raises(sprat.InputError, match=r"shape \[1, 3\], but its buffer.*\[1, 2\]"):
        model.run(np.float32([1, 1, 1]), out={"y": y})


BAD_BUFFERS = {
    '"y" is read-only': read_only(),
    r"float32 of shape \[2, 2\], but its buffer is float32 of shape \[4\]": np.zeros(4, "f4"),
    r"but its buffer is float32 of shape \[2, 3\]": np.zeros((2, 6), "f4")[:, ::2],
    "is float32 of .* but its buffer is float64": np.zeros((2, 2)),
    "of type >f4": np.zeros((2, 2), ">f4"),
    "of type object": np.zeros((2, 2), object),
    "is a list, not an array": [[0, 0], [0, 0]],
    "share memory": np.lib.stride_tricks.as_strided(np.zeros(3, "f4"), (2, 2), (4, 4)),
}


@pytest.mark.parametrize("message", BAD_BUFFERS)
def test_a_bad_buffer_is_named_and_left_alone(model, message):
    with pytest.raises(sprat.InputError, match=message):
        model.run(ROWS, out={"y": BAD_BUFFERS[message]})
    assert not np.any(BAD_BUFFERS[message])


def test_overlaps_are_refused():
    model = sprat.load(samples.sum_and_difference())
    memory = np.arange(12, dtype=np.float32)
    inputs = [memory[:3], memory[3:6]]
    with pytest.raises(sprat.InputError, match='"sum" overlaps input "b"'):
        model.run(inputs, out={"sum": memory[7:4:-1]})
    with pytest.raises(sprat.InputError, match='"difference" overlaps that for output "sum"'):
        model.run(inputs, out={"sum": memory[6:9], "difference": memory[8:11]})
    with pytest.raises(sprat.InputError, match='no output "total"'):
        model.run(inputs, out={"total": memory[6:9]})
    model.run(inputs, out={"sum": memory[6:9], "difference": memory[9:]})
    assert memory.tolist() == [0, 1, 2, 3, 4, 5, 3, 5, 7, -3, -3, -3]
