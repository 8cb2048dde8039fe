from types import MappingProxyType

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import samples
import sprat
from oracle import assert_same_bits
from samples import AFFINE_OF_ROWS, ROWS

DTYPES = ["bool", "float32", "float64"] + [f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)]


class OnlyDLPack:
    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.fixture(scope="module")
def affine():
    return sprat.load(samples.affine())


@pytest.mark.parametrize(
    "form",
    [
        pytest.param(np.copy, id="array"),
        pytest.param(np.ndarray.tolist, id="nested lists"),
        pytest.param(lambda x: x.astype(int).tolist(), id="nested lists of integers"),
        pytest.param(np.asfortranarray, id="column-major"),
        pytest.param(lambda x: x[::-1, ::-1].copy()[::-1, ::-1], id="negative strides"),
        pytest.param(lambda x: x.astype(">f4"), id="big-endian"),
        pytest.param(lambda x: x.astype(np.float64), id="float64"),
        pytest.param(lambda x: x.astype(np.float16), id="float16"),
        pytest.param(lambda x: x.astype(ml_dtypes.bfloat16), id="bfloat16"),
        pytest.param(lambda x: x.astype(np.uint8), id="uint8"),
        pytest.param(read_only, id="read-only"),
        pytest.param(misaligned, id="misaligned"),
        pytest.param(memoryview, id="buffer"),
        pytest.param(OnlyDLPack, id="DLPack"),
        pytest.param(lambda x: OnlyDLPack(np.asfortranarray(x)), id="DLPack with strides"),
    ],
)
def test_every_form_of_array_gives_the_same_result(affine, form):
    x = form(ROWS)
    for inputs in (x, {"x": x}, MappingProxyType({"x": x})):
        assert_same_bits(affine.run(inputs), {"y": AFFINE_OF_ROWS})


def test_list_of_one_array_is_by_position(affine):
    assert_same_bits(affine.run([ROWS]), {"y": AFFINE_OF_ROWS})


def test_several_inputs_go_by_name_or_position():
    model = sprat.load(samples.sum_and_difference())
    a, b = np.float32([5, 7]), np.float32([1, 2])
    for inputs in ({"b": b, "a": a}, [a, b], (a, b), [[5, 7], [1, 2]]):
        expected = {"sum": np.float32([6, 9]), "difference": np.float32([4, 5])}
        assert_same_bits(model.run(inputs), expected)
    with pytest.raises(sprat.InputError, match='"b" is missing'):
        model.run(a)
    with pytest.raises(sprat.InputError, match="too many"):
        model.run([a, b, a])


@pytest.mark.parametrize("x", [3, 3.0, np.float32(3), np.int8(3), np.array(3), [3], {"x": 3}])
def test_scalars(x):
    assert_same_bits(sprat.load(samples.identity(np.float32, [])).run(x), {"y": np.float32(3)})


@pytest.mark.parametrize("x", [[], [3], [3, 4]])
def test_flat_list_is_a_vector(x):
    assert_same_bits(sprat.load(samples.identity(np.int32, ["n"])).run(x), {"y": np.int32(x)})


@given(st.data(), st.sampled_from(DTYPES), hnp.array_shapes(min_dims=0, max_dims=4, min_side=0))
def test_any_view_arrives_unchanged(data, dtype, shape):
    array = data.draw(hnp.arrays(dtype, shape))
    view = np.asarray(array[data.draw(hnp.basic_indices(shape, allow_newaxis=True))])
    view = view.transpose(data.draw(st.permutations(range(view.ndim))))
    assert_same_bits(sprat.load(samples.identity(dtype)).run({"x": view}), {"y": view})


def test_broadcast_view(affine):
    result = affine.run(np.broadcast_to(ROWS[0], (3, 4)))
    assert_same_bits(result, {"y": np.tile(AFFINE_OF_ROWS[0], (3, 1))})


def test_floats_are_rounded_to_the_models_type():
    result = sprat.load(samples.identity(np.float32)).run(np.float64([0.1]))
    assert_same_bits(result, {"y": np.float32([0.1])})


@pytest.mark.parametrize(
    ("dtype", "value"),
    [("int64", 0.5), ("int64", np.nan), ("uint8", -1), ("int8", 128), ("bool", 2)],
)
def test_conversion_that_changes_a_value_is_refused(dtype, value):
    with pytest.raises(sprat.InputError, match=f'"x".*{dtype}'):
        sprat.load(samples.identity(dtype)).run(np.array([1, value]))


@pytest.mark.parametrize(
    ("dtype", "items"),
    [
        ("uint64", [2**63 + 1, 1]),
        ("int64", [-(2**53) - 1, 1.0]),
        ("int64", [np.uint64(2**62 + 1), np.int64(-1)]),
    ],
)
def test_a_list_keeps_large_integers_that_numpy_would_make_floats(dtype, items):
    model = sprat.load(samples.identity(dtype))
    assert model.run({"x": [items]})["y"].tolist() == [[int(item) for item in items]]
    for other in (0.5, np.inf, np.nan, -1e19):
        with pytest.raises(sprat.InputError, match=f'"x".*{dtype}'):
            model.run({"x": [*items, other]})


@pytest.mark.parametrize(
    ("name", "x", "cause"),
    [
        *samples.BAD_INPUTS.values(),
        ("x", [[1, 2, 3, 4], [1]], '"x" is not an array'),
        ("x", np.array([["a"] * 4]), '"x" has elements of type str'),
        ("x", None, '"x" has elements of type object'),
        (0, ROWS, "0 is not a name"),
        ("x\0y", ROWS, "is not a name"),
    ],
)
def test_bad_input_names_its_cause_and_the_model_still_works(affine, name, x, cause):
    with pytest.raises(sprat.InputError, match=cause) as error:
        affine.run({name: x})
    assert isinstance(error.value, ValueError)
    assert_same_bits(affine.run(ROWS), {"y": AFFINE_OF_ROWS})


@pytest.mark.parametrize("content", [["text"], {"a": 1}, [[1], [2, 3]]])
def test_an_unknown_name_is_reported_whatever_it_holds(content):
    with pytest.raises(sprat.InputError, match=r'no input "text".*"x"'):
        sprat.load(samples.affine()).run({"text": content})
