"""Strings, narrow types and containers in the `sprat` command."""

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper

import samples
from graphs import floats, make_model, node
from processes import command, command_error, command_json
from single_node import run_both_ways


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("element", range(17, 29))
def test_every_value_of_a_narrow_type_is_written_as_its_number(tmp_path, element):
    dtype = helper.tensor_dtype_to_np_dtype(element)
    bits = (ml_dtypes.iinfo if "int" in dtype.name else ml_dtypes.finfo)(dtype).bits
    weights = np.arange(2**bits).astype(np.uint8).view(dtype)
    path = samples.save(make_model([node("Identity", "w", "y")], {}, "y", {"w": weights}), tmp_path)
    (output,) = command_json("run", path)["outputs"]
    np.testing.assert_array_equal([float(x) for x in output["values"]], weights.astype(np.float64))


def test_strings_go_in_and_containers_come_out(tmp_path):
    nodes = [
        node("StringConcat", "x x", "twice"),
        node("ZipMap", "scores", "rows", domain="ai.onnx.ml", classlabels_int64s=[3, 7]),
        node("Optional", [], "none", type=helper.make_tensor_type_proto(1, None)),
    ]
    model = make_model(
        nodes, {"x": (object, [2])}, "twice rows none", {"scores": np.float32([[0.5, 2]])}
    )
    (tmp_path / "x.json").write_text('["é", "NaN"]')
    words = ["run", samples.save(model, tmp_path), tmp_path / "x.json"]
    values = [output["values"] for output in command_json(*words)["outputs"]]
    assert values == [["éé", "NaNNaN"], [{"3": 0.5, "7": 2}], None]
    assert 'rows: sequence\n  [{"3":0.5,"7":2.0}]' in command(*words)
    assert command_json("check", words[1])["agrees"]


@pytest.mark.parametrize(("shape", "name"), [([2**40, 0], "y.json"), ([0, 2**40], "y.csv")])
def test_a_vast_empty_output_is_not_spelt_out(tmp_path, shape, name):
    model = make_model([node("ConstantOfShape", "s", "y")], {}, "y", {"s": np.int64(shape)})
    path = samples.save(model, tmp_path)
    assert "4194304 empty lists or columns" in command_error("run", path, "-o", tmp_path / name)
    command("run", path, "-o", tmp_path / "y.npy")
    assert np.load(tmp_path / "y.npy").shape == tuple(shape)


def test_check_goes_on_from_quantised_numbers_that_round_a_step_apart(tmp_path):
    nodes = [
        node("MatMul", "x w", "sums"),
        node("QuantizeLinear", "sums step zero", "codes"),
        node("DequantizeLinear", "codes step zero", "rounded"),
    ]
    constants = {"w": floats(300, 300), "step": np.float32(0.004), "zero": np.int16(0)}
    model = make_model(nodes, {"x": (np.float32, [64, 300])}, "codes rounded", constants, opset=21)
    x = floats(64, 300)
    plain, tuned = run_both_ways(model, {"x": x})
    assert np.abs(plain["codes"] - tuned["codes"]).max() == 1
    np.save(tmp_path / "x.npy", x)
    assert command_json("check", samples.save(model, tmp_path), tmp_path / "x.npy")["agrees"]


def values_of(*words):
    return [output["values"] for output in command_json("run", "model.onnx", *words)["outputs"]]


@pytest.mark.parametrize(
    ("shape", "texts", "expected"),
    [
        ([], ["a=b"], "a=b"),
        ([None], ["x=Zoë", "", "[1]"], ["Zoë", "", "[1]"]),
        ([None, 1], ["a", "b"], [["a"], ["b"]]),
        ([1, None], ["a", "b"], [["a", "b"]]),
    ],
)
def test_text_takes_the_inputs_rank(folder, shape, texts, expected):
    samples.save(samples.identity(object, shape), folder)
    assert values_of(*(word for text in texts for word in ("--text", text))) == [expected]


def test_a_text_file_has_a_string_on_each_line(folder):
    samples.save(samples.identity(object, [None]), folder)
    (folder / "lines.TXT").write_bytes('\ufeff"one"\r\n\r\n 3\r\n'.encode())
    assert values_of("lines.TXT") == [['"one"', "", " 3"]]
    (folder / "wide.txt").write_text("one", encoding="utf-16")
    assert "not text in UTF-8" in command_error("run", "model.onnx", "wide.txt")
    assert "--text" in command_error("run", "model.onnx", "hello world")


def test_text_for_a_model_that_takes_none_is_refused(folder):
    samples.save(samples.affine(), folder)
    assert "takes text" in command_error("run", "model.onnx", "--text", "hello")


def test_sequences_and_maps_come_from_json(folder):
    vectorise = node("DictVectorizer", "m", "v", domain="ai.onnx.ml", int64_vocabulary=[7, -2, 5])
    nodes = [node("ConcatFromSequence", "s", "joined", axis=0), vectorise]
    proto = make_model(nodes, {}, "joined v")
    proto.opset_import.append(helper.make_opsetid("ai.onnx.ml", 1))
    number = helper.make_tensor_type_proto(TensorProto.FLOAT, None)
    proto.graph.input.extend(
        [
            helper.make_value_info("s", helper.make_sequence_type_proto(number)),
            helper.make_value_info("m", helper.make_map_type_proto(TensorProto.INT64, number)),
        ]
    )
    samples.save(proto, folder)
    (folder / "both.json").write_text('{"s": [[1], [2, 3]], "m": {"-2": 0.5, "7": 4}}')
    (folder / "s.json").write_text("[[1], [2, 3]]")
    (folder / "m.json").write_text('{"-2": 0.5, "7": 4}')
    assert values_of("both.json") == values_of("s.json", "m=m.json") == [[1, 2, 3], [[4, 0.5, 0]]]
    (folder / "m.json").write_text('{"seven": 4}')
    assert '"seven" is not an integer' in command_error("run", "model.onnx", "s.json", "m=m.json")
