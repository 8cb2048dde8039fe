"""How ONNX files are read: their encodings, their structure, and files that are something else."""

import io
import pickle
import re
import struct
import zipfile

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import sprat
from graphs import field, floats, make_model, node
from single_node import assert_gives

X = {"x": np.float32([-1, 2])}
RELU = make_model([node("Relu", "x", "y")], X, "y").SerializeToString()


def zipped():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps({}))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "is empty"),
        (RELU[:20], "truncated"),
        (RELU[:2], "truncated"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Git LFS pointer"),
        (b"\xef\xbb\xbf\r\n<!DOCTYPE html><html>404</html>", "HTML"),
        (zipped(), "PyTorch checkpoint"),
        (pickle.dumps({}, 2), "pickle"),
        (struct.pack("<Q", 8) + b'{"a":{}}', "safetensors"),
        (b"Entry not found", "not an ONNX model"),
        (numpy_helper.from_array(floats(3)).SerializeToString(), "not an ONNX model"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_model_is_named_with_the_cause(tmp_path, content, cause):
    path = tmp_path / "mistake.onnx"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(sprat.ModelError, match=rf"mistake\.onnx.*{cause}"):
        sprat.load(path)


def holding(tensor):
    model = make_model([node("Identity", "w", "y")], {}, "y")
    model.graph.initializer.append(tensor)
    return model


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("code", "fdbBhHiIlL?")
def test_weights_of_every_type_and_encoding(code, raw):
    dtype = np.dtype(code)
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype if code != "?" else np.uint8)
    weights = np.array([[limits.min, 0], [1, limits.max]], dtype)
    element = helper.np_dtype_to_tensor_dtype(dtype)
    data = weights.tobytes() if raw else weights.ravel()
    assert_gives((holding(helper.make_tensor("w", element, [2, 2], data, raw)), {}), weights)


def with_graph(graph):
    return b"\x08\x08" + field(7, graph) + field(8, b"\x10\x11")


def test_repeated_fields_may_be_packed_or_not():
    # The onnx package writes dims unpacked and float_data packed; this is the reverse, and a mix.
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT).SerializeToString()
    tensor += field(1, b"\x01\x03") + b"\x25" + struct.pack("<f", 1)
    tensor += field(4, struct.pack("<2f", 2, 3))
    graph = make_model([node("Identity", "w", "y")], {}, "y").graph.SerializeToString()
    assert_gives((with_graph(graph + field(5, tensor)), {}), np.float32([[1, 2, 3]]))


def test_any_nonzero_byte_is_true():
    tensor = TensorProto(name="w", data_type=TensorProto.BOOL, dims=[3], raw_data=b"\x00\x02\xff")
    assert sprat.load(holding(tensor)).run({})["y"].tobytes() == b"\x00\x01\x01"


@pytest.mark.parametrize("data", [{"raw_data": bytes(8)}, {"float_data": [1, 2]}, {}])
@pytest.mark.parametrize("size", [1, 2**40])
def test_a_weight_must_have_the_data_that_its_shape_needs(size, data):
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[size], **data)
    with pytest.raises(sprat.ModelError, match=rf'"w".*\[{size}\] needs'):
        sprat.load(holding(tensor))


@pytest.mark.parametrize(
    ("attribute", "expected"),
    [
        ("value_float", np.float32(1.5)),
        ("value_floats", np.float32([1.5, 2])),
        ("value_int", np.int64(-3)),
        ("value_ints", np.int64([-3, 4])),
    ],
)
def test_every_form_of_constant(attribute, expected):
    model = make_model([node("Constant", [], "y", **{attribute: expected.tolist()})], {}, "y")
    assert_gives((model, {}), expected)


def test_weights_listed_as_inputs_are_constants():
    weights = {"w": np.float32([10, 20])}
    model = make_model([node("Add", "x w", "y")], X | weights, "y", weights)
    description = sprat.inspect(model)
    assert [spec.name for spec in description.inputs] == ["x"]
    assert description.tensors == ["x", "w", "y"]
    assert (description.parameters, description.weight_bytes) == (2, 8)
    assert_gives((model, X), np.float32([9, 22]))


def test_a_long_chain_may_be_written_backwards():
    length = 20_001
    nodes = [node("Neg", f"t{i}", f"t{i + 1}") for i in reversed(range(length))]
    model = make_model(nodes, {"t0": X["x"]}, f"t{length}")
    assert_gives((model, {"t0": X["x"]}), -X["x"])


def test_an_unnamed_output_of_a_split_keeps_its_share():
    assert_gives((make_model([node("Split", "x", ["", "y"])], X, "y"), X), np.float32([2]))


def test_newer_versions_and_the_long_domain_name_load():
    model = make_model([node("Relu", "x", "y", domain="ai.onnx")], X, "y")
    model.ir_version = model.opset_import[0].version = 99
    assert_gives((model, X), np.float32([0, 2]))


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ([node("Add", "x y", "a"), node("Relu", "a", "y")], 'cycle: tensor "a"'),
        ([node("Relu", "z", "y", name="act")], 'node "act".*"z" is not defined'),
        ([node("Relu", "x", "z")], '"y" is not defined'),
        ([node("Relu", "x", "y"), node("Neg", "x", "y")], '"y" is defined twice'),
        ([node("Relu", "x", "x")], '"x" is defined twice'),
        ([node("Add", "x", "y")], "1 input, but the operator takes at least 2"),
        ([node("Relu", "x", "y z")], "2 outputs, but the operator takes at most 1"),
        ([node("Concat", ["x", "", "x"], "y", axis=0)], "input 1 is required"),
        ([node("View", "x", "y", domain="sprat")], "operator sprat.View"),
    ],
)
def test_an_invalid_graph_is_refused_by_name(nodes, cause):
    with pytest.raises(sprat.ModelError, match=cause):
        sprat.load(make_model(nodes, X, "y"))


def test_all_that_is_unsupported_is_named_at_once():
    branch = helper.make_graph([node("Inner", [], "i")], "branch", [], [])
    nodes = [
        node("Mystery", "x", "a"),
        node("Mystery", "a", "b", body=branch),
        node("Thing", "b", "c", domain="com.example"),
        node("Relu", "c", "d", colour=1),
        node("Squeeze", "d", "e", axes=[0]),
        node("Cast", "e", "y", to=99),
    ]
    model = make_model(nodes, X, "y", {"w": np.float32([1])})
    model.graph.initializer[0].data_type = 98
    model.graph.input.append(helper.make_sparse_tensor_value_info("s", TensorProto.FLOAT, None))
    expected = [
        'attribute "axes" of Squeeze (1 node)',
        'attribute "colour" of Relu (1 node)',
        "operator Inner (1 node)",
        "operator Mystery (2 nodes)",
        "operator com.example.Thing (1 node)",
        'element type 98 (as in tensor "w")',
        'element type 99 (as in tensor "y")',
        'sparse input "s"',
    ]
    assert sprat.inspect(model).unsupported == expected
    with pytest.raises(sprat.ModelError, match=re.escape("; ".join(expected))):
        sprat.load(model)


def test_an_opset_before_7_is_refused():
    with pytest.raises(sprat.ModelError, match="opset 6"):
        sprat.load(make_model([node("Relu", "x", "y")], X, "y", opset=6))


def test_deep_nesting_is_refused():
    graph = b""
    for _ in range(5000):
        graph = field(1, field(5, field(6, graph)))
    with pytest.raises(sprat.LimitError, match="nested"):
        sprat.load(with_graph(graph))


def test_stft_takes_a_real_signal_without_its_last_axis():
    x, sizes = floats(1, 8), {"step": 4, "length": 4}
    model = make_model([node("STFT", ["x", "step", "", "length"], "y")], {"x": x}, "y", sizes)
    spectrum = np.fft.rfft(x.reshape(1, 2, 4))
    expected = np.stack([spectrum.real, spectrum.imag], -1)
    np.testing.assert_allclose(sprat.load(model).run(x)["y"], expected, atol=1e-5)


def test_attribute_values_are_refused_at_load_together_with_missing_operators():
    nodes = [
        node("Pad", "x pads", "a", mode="mirror"),
        node("Resize", ["a", "", "scales"], "b", mode="area"),
        node("LSTM", "b w w", "c", activations=["Sigmoid", "Tanh", "Sine"]),
        node("Attention", "c w", "d", domain="com.microsoft", num_heads=1, do_rotary=1),
        node("Abacus", "d", "y"),
    ]
    open_shape = (np.float32, ["n", "m", 1])
    inputs = {"x": open_shape, "w": open_shape, "scales": floats(3), "pads": np.zeros(6, int)}
    with pytest.raises(sprat.ModelError) as refusal:
        sprat.load(make_model(nodes, inputs, "y"))
    for words in ('"a" (Pad): mode "mirror"', '"area"', '"Sine"', "do_rotary", "operator Abacus"):
        assert words in str(refusal.value)


@pytest.mark.parametrize("kind", ["GRAPH", "INT"])
def test_a_graph_cannot_bring_inputs_to_an_operator_that_takes_none(kind):
    inner = make_model([node("Neg", "x", "r")], {}, "r").graph
    cast = node("Cast", "x", "y", to=TensorProto.DOUBLE)
    cast.attribute.add(name="saturate", type=kind, g=inner)
    with pytest.raises(sprat.ModelError, match='"saturate" is a graph'):
        sprat.load(make_model([cast], {"x": floats(1)}, "y"))


def test_text_in_a_model_is_not_taken_for_the_mark_of_a_tar_archive():
    model = make_model([node("Neg", "x", "y")], {"x": floats(1)}, "y")
    files = []
    for spaces in range(7):
        model.doc_string = " " * spaces + "mustard" * 50
        files.append(model.SerializeToString())
    (file,) = [file for file in files if file[257:262] == b"ustar"]
    assert sprat.load(file).run([floats(1)])["y"] == -floats(1)
