import numpy as np
import pytest

import sprat
from models import arrays_in, load, write_meta


@pytest.mark.parametrize("name", ["binary", "classes", "other"])
@pytest.mark.parametrize("release", ["tl2cgen", "treelite-3.9.1", "treelite-0.93"])
def test_results_are_those_of_the_releases_own_runtime(forests, release, name):
    library = forests(release) / f"{name}.so"
    data, *expected = arrays_in(library.with_suffix(".npz"))
    before = data.copy()
    model = load(library, outputs=["prediction", "margin"], threads=2)
    assert (model.format, model.inputs[0].dtype) == ("treelite", data.dtype)
    for count in (len(data), 1, 0):
        results = model.run(data[:count]).values()
        for result, array in zip(results, expected, strict=True):
            np.testing.assert_array_equal(result, array.reshape(len(data), -1)[:count], strict=True)
    np.testing.assert_array_equal(data, before)  # A library built with `quantize` overwrites rows.


def test_default_output_is_the_prediction(forest):
    model = load(forest)
    assert model.inputs == [("data", np.float32, ("rows", 5))]
    assert model.outputs == [("prediction", np.float32, ("rows", 3))]
    assert sprat.inspect(forest, allow_native_code=True).outputs == model.outputs
    with pytest.raises(sprat.InputError, match=r"\[2, 4\], but the model takes \[rows, 5\]"):
        model.run(np.zeros((2, 4)))


def test_sparse_input_makes_zeros_missing(forests, forest):
    data = arrays_in(forests("treelite-0.93") / "classes.npz")[0]
    dense = load(forest)
    sparse = load(write_meta(forest, model={"SparseInput": "1"})).run(data)["prediction"]
    expected = dense.run(np.where(data == 0, np.nan, data))["prediction"]
    np.testing.assert_array_equal(sparse, expected)
    assert not np.array_equal(sparse, dense.run(data)["prediction"])


def test_double_whose_low_bits_spell_missing_is_still_a_number(forests):
    library = forests("tl2cgen") / "other.so"
    data = np.nan_to_num(arrays_in(library.with_suffix(".npz"))[0])
    low_bits_set = (data.view(np.uint64) | 0xFFFFFFFF).view(np.float64)
    neighbours = np.nextafter(low_bits_set, np.copysign(np.inf, data))
    model = load(library)
    np.testing.assert_array_equal(*(model.run(x)["prediction"] for x in (low_bits_set, neighbours)))
