"""What lies under a NumPy mask never reaches a model."""

import lightgbm
import numpy as np
import pytest

import samples
import sprat
import sprat.backend
import sprat.ort
from graphs import floats, node
from sprat import dlr

ROWS = floats(2, 4)
MASKED = np.ma.array(ROWS, mask=[[0, 0, 0, 0], [0, 0, 1, 0]])
FORMS = {
    "array": MASKED,
    "swapped": MASKED.astype(">f4"),
    "objects": MASKED.astype(object),
    "rows": [[1, 2, 3, 4], MASKED[1]],
    "items": [list(row) for row in MASKED],
}


def refusal():
    return pytest.raises(sprat.InputError, match="has masked elements; fill them")


@pytest.fixture(scope="module", params=["network", "forest"])
def model(request):
    if request.param == "network":
        return sprat.load(samples.affine())
    data = lightgbm.Dataset(floats(50, 4), floats(50))
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, data, 1)
    return sprat.load(booster.model_to_string().encode())


@pytest.mark.filterwarnings("ignore:.*converting a masked element")
@pytest.mark.parametrize("form", FORMS)
def test_a_masked_element_is_refused(model, form):
    with refusal():
        model.run({model.inputs[0].name: FORMS[form]})


@pytest.mark.parametrize("mask", [np.ma.nomask, False])
def test_a_mask_that_hides_nothing_is_accepted(model, mask):
    np.testing.assert_equal(model.run(np.ma.array(ROWS, mask=mask)), model.run(ROWS))


def test_a_masked_string_is_refused():
    with refusal():
        sprat.load(samples.identity(object)).run(np.ma.array(["a", "b"], mask=[0, 1]))


def test_the_other_interfaces_refuse_it_too(tmp_path):
    path = samples.save(samples.affine(), tmp_path)
    for give in (
        dlr.DLRModel(path.parent).run,
        lambda x: sprat.ort.InferenceSession(path).run(None, {"x": x}),
        sprat.ort.OrtValue.ortvalue_from_numpy,
        sprat.ort.OrtValue.ortvalue_from_numpy(ROWS.copy()).update_inplace,
        lambda x: sprat.backend.run_node(node("Neg", "x", "y"), [x]),
    ):
        with refusal():
            give(MASKED)
