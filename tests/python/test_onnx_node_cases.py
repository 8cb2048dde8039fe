"""ONNX's own node tests, for every operator that docs/onnx.md lists."""

import re
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from onnx.backend.test.loader import load_model_tests

import sprat
from graphs import make_model, node
from oracle import oracle
from single_node import run_both_ways

MANUAL = (Path(__file__).parents[2] / "docs" / "onnx.md").read_text()
OPERATORS = sorted(re.findall(r"`(\w+)`", MANUAL.split("## Operators")[1].split("##")[0]))

TYPES = {TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.BOOL} | {
    getattr(TensorProto, f"{sign}INT{bits}") for sign in ("", "U") for bits in (8, 16, 32, 64)
}

# The inputs that decide a size, or whether a node trains. The cases feed them as data.
DECIDING = {
    "ConstantOfShape": [0],
    "CumSum": [1],
    "Dropout": [1, 2],
    "Expand": [1],
    "Pad": [1, 3],
    "Range": [0, 1, 2],
    "Reshape": [1],
    "Resize": [2, 3],
    "Slice": [1, 2, 3, 4],
    "Split": [1],
    "Squeeze": [1],
    "Tile": [1],
    "Unsqueeze": [1],
    "Upsample": [1],
} | {name: [1] for name in OPERATORS if name.startswith("Reduce")}

# Cases that must be refused, by a pattern for their names, with what the message must say.
REFUSED = {
    r"tf_crop_and_resize": "tf_crop_and_resize",
    r"batchnorm.*training_mode": "BatchNormalization",
    r"training_dropout(?!_zero_ratio)": "training_mode",
}

# Cases whose own outputs are not right, and which are held to ONNX Runtime's instead. The first
# counts what ceil_mode reaches past the padding. The second expects of Log(1 + tiny), spelt out in
# nodes, digits that the sum has already lost.
MISTAKEN = r"large_count_include_pad_is_1_ceil_mode_is_True|small_log_probability.*_expanded"


def is_in_scope(graph):
    types = {port.type.tensor_type.elem_type for port in [*graph.input, *graph.output]}
    for step in graph.node:
        types |= {a.i for a in step.attribute if a.name == "to"}
        types |= {a.t.data_type for a in step.attribute if a.HasField("t")}
    return types <= TYPES and all(not n.domain and n.op_type in OPERATORS for n in graph.node)


@pytest.fixture(scope="module")
def cases():
    """The cases in scope by operator; those of several nodes are under None."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        every = load_model_tests(kind="node")
    by_operator = defaultdict(list)
    for case in every:
        graph = case.model.graph
        if is_in_scope(graph):
            by_operator[graph.node[0].op_type if len(graph.node) == 1 else None].append(case)
    return by_operator


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def deciding_tensors(graph):
    """Every tensor whose elements some size depends on."""
    names = set()
    for step in reversed(graph.node):
        if names & set(step.output) and step.op_type not in ("Shape", "Size"):
            names |= set(step.input[:1] if step.op_type == "CastLike" else step.input)
        names |= {x for i, x in enumerate(step.input) if i in DECIDING.get(step.op_type, [])}
    return names


def check(case):
    for given, expected in case.data_sets:
        model = onnx.ModelProto()
        model.CopyFrom(case.model)
        inputs = {port.name: as_array(x) for port, x in zip(model.graph.input, given, strict=True)}
        for name in sorted(deciding_tensors(model.graph) & set(inputs)):
            model.graph.initializer.append(numpy_helper.from_array(inputs.pop(name), name))
        # A case names the opset in which its operator last changed, which may be very old.
        model.opset_import[0].version = max(model.opset_import[0].version, 7)
        if re.search(MISTAKEN, case.name):
            expected = oracle(model)(inputs).values()
        for outputs in run_both_ways(model, inputs):
            for actual, wanted in zip(outputs.values(), map(as_array, expected), strict=True):
                if wanted.dtype.kind == "f":
                    np.testing.assert_allclose(actual, wanted, case.rtol, case.atol, strict=True)
                else:
                    np.testing.assert_array_equal(actual, wanted, strict=True)


@pytest.mark.parametrize("operator", [*OPERATORS, pytest.param(None, id="expanded_functions")])
def test_node_cases_pass(cases, operator):
    assert cases[operator]
    failures = []
    for case in cases[operator]:
        refusal = next((why for name, why in REFUSED.items() if re.search(name, case.name)), None)
        if refusal:
            with pytest.raises(sprat.ModelError, match=refusal):
                check(case)
            continue
        try:
            check(case)
        except (AssertionError, sprat.Error) as error:
            failures.append(f"{case.name}: {error}")
    assert not failures, "\n".join(failures)


def test_the_manual_lists_exactly_the_supported_operators():
    names = {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}
    model = make_model([node(name, [], [name]) for name in names], {}, ["Abs"])
    missing = {reason.split()[1] for reason in sprat.inspect(model).unsupported}
    assert sorted(names - missing) == OPERATORS
