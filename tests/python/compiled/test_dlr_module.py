"""sprat.dlr"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import samples
from models import INPUTS, W, X, Z, arrays_in, assert_same, mixed_results, write_meta
from sprat import dlr


def test_graph_folder(graph):
    model = dlr.DLRModel(str(graph), "cpu", 0, use_default_dlr=True)
    assert (model.backend, model.num_inputs, model.num_outputs) == ("tvm", 2, 3)
    assert model.get_input_names() == model.input_names == ["x", "z"]
    assert (model.get_input_name(1), model.get_input_dtype(1)) == ("z", "int64")
    assert model.get_input_dtypes() == ["float32", "int64"]
    assert model.get_output_dtypes() == ["float32", "int64", "bool"]
    assert [shape.tolist() for shape in model.output_shapes] == [[2, 12], [3], [3]]
    assert (model.has_metadata(), model.get_output_names()) == (False, [])
    assert model.get_version() == "1.10.0"

    assert_same(model.run(INPUTS), mixed_results())
    assert_same(model.run(np.asfortranarray(-X, np.float64)), mixed_results(-X))
    assert_same([model.get_input("x"), model.get_input("w", (8, 6))], [-X, W])
    assert_same(model.run({"w": 2 * W}), mixed_results(-X, 2 * W))


def test_meta_file_names_the_outputs(graph):
    model = dlr.DLRModel(write_meta(graph, ["a", "b", "c"]))
    assert model.has_metadata()
    assert (model.get_output_names(), model.get_output_name(2)) == (["a", "b", "c"], "c")


@pytest.mark.parametrize("release", ["treelite-0.93", "tl2cgen"])
def test_forest_takes_any_number_of_rows_and_too_few_columns(forests, release):
    data, expected, _ = arrays_in(forests(release) / "binary.npz")
    model = dlr.DLRModel(forests(release) / "binary.so")
    assert (model.backend, model.output_shapes[0].tolist()) == ("treelite", [-1, 1])
    for count in (1, 700, 0, 3):
        assert_same(model.run(data[:count]), [expected.reshape(-1, 1)[:count]])
    data[:, 3:] = np.nan
    assert_same(model.run(data[:, :3]), model.run(data))


def test_relax_library_with_a_changing_batch(relax):
    model = dlr.DLRModel(relax / "mixed.so")
    assert model.backend == "relayvm"
    for number in range(3):
        inputs, expected = (
            arrays_in(relax / f"mixed.{number}.{s}.npz") for s in ("inputs", "outputs")
        )
        assert_same(model.run(dict(zip(model.input_names, inputs, strict=True))), expected)


def test_onnx_model_from_many_threads(tmp_path):
    model = dlr.DLRModel(samples.save(samples.affine(), tmp_path).parent)
    assert model.get_output_names() == ["y"]

    def run(count):
        assert_same(model.run(samples.ROWS[:count]), [samples.AFFINE_OF_ROWS[:count]])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, [1, 2] * 200))


def test_errors_are_of_dlrs_kinds(graph, tmp_path):
    with pytest.raises(ValueError, match="doesn't exist"):
        dlr.DLRModel(tmp_path / "absent")
    with pytest.raises(dlr.DLRError, match=r"compiled for cpu, not for cuda \(gpu\)"):
        dlr.DLRModel(graph, "gpu")
    with pytest.raises(dlr.DLRError, match="dev_type is 'tpu'"):
        dlr.DLRModel(graph, "tpu")
    model = dlr.DLRModel(graph)
    for inputs, cause in [
        ({"y": X}, "y is not a valid input name"),
        ({"z": Z.astype(np.int32)}, "is int32, but the model takes int64"),
        ([X, Z], "an array or a dict"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.run(inputs)
    with pytest.raises(dlr.DLRError, match=r"has shape \[3, 8\]"):
        model.run(X[:3])
    with pytest.raises(dlr.DLRError, match="index 2 is out of range"):
        model.get_input_name(2)
    with pytest.raises(ValueError, match="cannot reshape"):
        model.get_input("w", (2,))
