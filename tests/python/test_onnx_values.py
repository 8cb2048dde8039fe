"""Strings, narrow types, sequences, maps and optionals: in files, and in and out of Python."""

import gc

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import samples
import sprat
from graphs import floats, make_model, node
from single_node import Fixed, assert_gives, single_node

FLOATS = helper.make_tensor_type_proto(TensorProto.FLOAT, ["n"])
SEQUENCE = helper.make_sequence_type_proto(FLOATS)
MAP = helper.make_map_type_proto(
    TensorProto.STRING, helper.make_tensor_type_proto(TensorProto.FLOAT, [])
)


def passing_on(kind):
    return sprat.load(samples.passing_on(kind))


def strings(*items):
    return np.array(items, object)


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("element", sorted(set(TensorProto.DataType.values()) - {0, 8}))
def test_weights_of_every_element_type(element, raw):
    dtype = helper.tensor_dtype_to_np_dtype(element)
    weights = np.array([1, -2, 0.5, 1, 1, 0, -1]).astype(np.float32)
    weights = (weights if dtype.name[0] != "u" else abs(weights)).astype(dtype)
    model = make_model([node("Identity", "w", "y")], {}, "y")
    model.graph.initializer.append(
        numpy_helper.from_array(weights, "w")
        if raw
        else helper.make_tensor("w", element, [7], weights)
    )
    expected = numpy_helper.to_array(model.graph.initializer[0])
    y = sprat.load(model).run({})["y"]
    assert (y.dtype, y.shape, y.tobytes()) == (dtype, (7,), expected.tobytes())


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_weights_and_constants_are_made_dense(indices):
    values = numpy_helper.from_array(np.float32([3, 4]), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), [2, 3])
    nodes = [node("Constant", [], "c", sparse_value=sparse), node("Add", "w c", "y")]
    model = make_model(nodes, {}, "y")
    model.graph.sparse_initializer.append(sparse)
    assert_gives((model, {}), np.float32([[0, 6, 0], [0, 0, 8]]))
    model.graph.sparse_initializer[0].dims[1] = 2
    with pytest.raises(sprat.ModelError, match=r'"w".*outside shape \[2, 2\]'):
        sprat.load(model)


@pytest.mark.parametrize("form", [list, np.array, lambda x: np.array(x, object)[::-1][::-1]])
def test_strings_come_in_any_form_and_leave_as_objects(form):
    model, _ = single_node("StringConcat", strings("", ""), Fixed(strings("é\0!")))
    y = sprat.load(model).run({"x0": form(["日本", ""])})["y0"]
    np.testing.assert_array_equal(y, strings("日本é\0!", "é\0!"), strict=True)


def test_bytes_that_are_not_utf_8_survive():
    model = passing_on(helper.make_tensor_type_proto(TensorProto.STRING, [1]))
    y = model.run({"x": [b"\xff"]})["y"]
    assert model.run(y)["y"][0].encode(errors="surrogateescape") == b"\xff"
    with pytest.raises(sprat.InputError, match=r'"x" holds an item of type int'):
        model.run({"x": [1]})


def test_case_changes_beyond_ascii():
    case = single_node(
        "StringNormalizer", strings("ÉTÉ", "über"), case_change_action="UPPER", stopwords=["été"]
    )
    assert_gives(case, strings("ÜBER"))


def test_a_bad_pattern_is_refused_at_load():
    with pytest.raises(sprat.ModelError, match="pattern"):
        sprat.load(single_node("RegexFullMatch", strings("a"), pattern="(")[0])


def test_a_sequence_is_a_list_whose_items_are_the_caller_s():
    model = passing_on(SEQUENCE)
    given = [floats(2), floats(3)]
    last = model.run(given)["y"][1]
    assert not np.shares_memory(last, given[1])
    model.close()
    gc.collect()
    np.testing.assert_array_equal(last, floats(3), strict=True)


def test_containers_may_be_empty():
    assert passing_on(SEQUENCE).run({"x": []}) == {"y": []}
    assert passing_on(MAP).run({"x": {}}) == {"y": {}}
    assert passing_on(helper.make_optional_type_proto(SEQUENCE)).run({"x": None}) == {"y": None}


def test_maps_are_dicts():
    rows = [{"a": 1.5, "b": 2}, {"c": -1}]
    assert passing_on(helper.make_sequence_type_proto(MAP)).run({"x": rows}) == {"y": rows}


def test_a_container_s_spec_describes_its_items():
    (spec,) = passing_on(helper.make_sequence_type_proto(MAP)).inputs
    values = sprat.TensorSpec("", np.dtype(np.float32), ())
    each = sprat.ContainerSpec("", np.dtype(object), None, "map", values)
    assert spec == sprat.ContainerSpec("x", None, None, "sequence", each)


@pytest.mark.parametrize(
    ("kind", "given", "cause"),
    [
        (SEQUENCE, floats(2), "takes a list"),
        (SEQUENCE, [floats(2), floats(2, 2)], r'"x\[1\]" has shape \[2, 2\]'),
        (MAP, [1], "takes a dict"),
        (MAP, {"a": [1, 2]}, "one value for each key"),
    ],
)
def test_a_container_of_the_wrong_form_is_refused(kind, given, cause):
    with pytest.raises(sprat.InputError, match=cause):
        passing_on(kind).run({"x": given})


def test_inserting_into_a_sequence_leaves_the_original():
    nodes = [
        node("SequenceConstruct", "x", "one"),
        node("SequenceInsert", "one x", "two"),
        node("SequenceErase", "one", "none"),
        node("SequenceAt", "one at", "y"),
    ]
    model = sprat.load(make_model(nodes, {"x": floats(2), "at": np.array(0)}, "two none one y"))
    outputs = model.run([floats(2), -1])
    assert [len(outputs[name]) for name in ("none", "one", "two")] == [0, 1, 2]
    with pytest.raises(sprat.InputError, match="no position 1 in a sequence of 1"):
        model.run([floats(2), 1])
