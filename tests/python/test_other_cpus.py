"""Every tuned step on other instruction sets, through the command, against the plain path here.

SPRAT_COMMAND names another build's command, with its emulator if it needs one. `make test-arm`,
`test-old-x86`, `test-address` and `test-thread` set it.
"""

import os
import re
import shlex
from functools import partial

import numpy as np
import pytest
from onnx import TensorProto

import attention_cases
import lone_step_cases
import sprat
import step_cases
import tensor_step_cases
from bench.growth.forests import FEATURES, FORESTS
from encoders import MASKS, Encoder
from graphs import floats, make_model, node
from oracle import assert_agrees
from processes import COMMAND, REPOSITORY, execute
from random_nodes import Dice
from single_node import Fixed, single_node

COMMANDS = (
    {"given": shlex.split(os.environ["SPRAT_COMMAND"])}
    if "SPRAT_COMMAND" in os.environ
    else {cap: ["env", f"SPRAT_CPU={cap}", COMMAND] for cap in ("avx2", "sse4", "scalar")}
)


def tuned(nodes, inputs, constants):
    return make_model(nodes, inputs, "y", constants), inputs


def padded(seed):
    encoder = Encoder(seed)
    return encoder.model, encoder.inputs(5, 30, list(MASKS)[seed])


def integer_product(dtype):
    dice = Dice(0)
    a, b = (dice.rng.integers(256, size=shape) for shape in [(101, 300), (300, 70)])
    return single_node("MatMulInteger", a.astype(dtype), Fixed(b.astype(np.int8)), dtype(9))


def casts():
    floats_and_halves = {
        "x": np.concatenate([lone_step_cases.SPECIAL, floats(999) * 999]),
        "halves": np.arange(1 << 16, dtype=np.uint16).view(np.float16),
    }
    nodes = [
        node("Cast", "x", "whole", to=TensorProto.INT32),
        node("Cast", "x", "narrow", to=TensorProto.FLOAT16),
        node("Cast", "halves", "wide", to=TensorProto.FLOAT),
    ]
    return make_model(nodes, floats_and_halves, "whole narrow wide"), floats_and_halves


def lone(op, *operands, **attributes):
    return partial(single_node, op, floats(3, 40, 601), *operands, **attributes)


def forest(make):
    rows = floats(300, FEATURES)
    rows[::7, 3] = np.nan
    return make(40), rows


CASES = {
    **{name: partial(tuned, *case) for name, case in step_cases.CASES.items()},
    **{f"tensor {name}": partial(tuple, case) for name, case in tensor_step_cases.TUNED.items()},
    **{
        f"{make.__name__} {seed}": partial(make, Dice(seed))
        for make in lone_step_cases.KINDS
        for seed in range(3)
    },
    **{
        f"{op} of {dtype.__name__}": partial(make, op, dtype)
        for make, operators in [
            (lone_step_cases.on_bytes, ["Tanh", "GlobalAveragePool"]),
            (lone_step_cases.on_two_of_bytes, ["Add", "Mul"]),
        ]
        for op in operators
        for dtype in (np.uint8, np.int8)
    },
    **{op: lone(op) for op in ("Elu", "Celu", "Selu")},
    "Sub": lone("Sub", floats(40, 1)),
    "CumSum": lone("CumSum", Fixed(1)),
    "DynamicQuantizeLinear": lone("DynamicQuantizeLinear", outputs=3),
    "QuantizeLinear": lone("QuantizeLinear", Fixed(0.02, np.float32), Fixed(9, np.int8)),
    "DequantizeLinear": partial(
        single_node, "DequantizeLinear", np.arange(999).astype(np.uint8), Fixed(0.02, np.float32)
    ),
    "Cast": casts,
    "bounded attention": partial(
        attention_cases.standard, queries=700, softcap=2.0, left_window_size=9
    ),
    "BatchNormalization": lone_step_cases.batch_norm,
    **{f"padded {seed}": partial(padded, seed) for seed in range(len(MASKS))},
    **{f"product of {t.__name__}": partial(integer_product, t) for t in (np.uint8, np.int8)},
    **{name: partial(forest, make) for name, make in FORESTS.items()},
}


@pytest.mark.skipif("given" in COMMANDS, reason="it does not depend on the command")
def test_the_cases_reach_every_tuned_step():
    reached = set()
    for make in CASES.values():
        source, inputs = make()
        for step in sprat.load(source).profile(inputs).steps:
            reached.update([] if step.plain else step.operator.split("+"))
    table = re.findall(r'\{"(\w+)", Floats::', (REPOSITORY / "src/cpu/cpu.cpp").read_text())
    assert table
    assert set(table) - reached == set()


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")  # Signalling NaNs.
@pytest.mark.parametrize("name", CASES)
def test_a_run_agrees_with_the_plain_path(name, tmp_path):
    source, inputs = CASES[name]()
    path = tmp_path / "model"
    path.write_bytes(source if isinstance(source, bytes) else source.SerializeToString())
    plain = sprat.load(path, optimize=False)
    expected = plain.run(inputs)

    words = ["run", path, "--threads", 3]
    given = inputs if isinstance(inputs, dict) else {plain.inputs[0].name: inputs}
    for number, (input_name, array) in enumerate(given.items()):
        np.save(tmp_path / f"in{number}.npy", array)
        words.append(f"{input_name}={tmp_path}/in{number}.npy")
    results = {output: tmp_path / f"out{number}.npy" for number, output in enumerate(expected)}
    words += [f"--output={output}={file}" for output, file in results.items()]
    for label, command in COMMANDS.items():
        print(label)
        execute(*command, *words)
        assert_agrees({output: np.load(file) for output, file in results.items()}, expected)
