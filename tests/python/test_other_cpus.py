"""Every tuned step on other instruction sets, through the command, against the plain path here.

SPRAT_COMMAND names another build's command, with its emulator if it needs one. `make test-arm`,
`test-old-x86`, `test-address` and `test-thread` set it.
"""

import os
import shlex
from functools import partial

import numpy as np
import pytest

import sprat
import test_lone_steps
import test_tuned_steps
import test_tuned_tensor_steps
from bench.growth.forests import FEATURES, FORESTS
from encoders import MASKS, Encoder
from graphs import floats, make_model
from oracle import assert_agrees
from processes import COMMAND, execute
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


def forest(make):
    rows = floats(300, FEATURES)
    rows[::7, 3] = np.nan
    return make(40), rows


CASES = {
    **{name: partial(tuned, *case) for name, case in test_tuned_steps.CASES.items()},
    **{
        f"tensor {name}": partial(tuple, case)
        for name, case in test_tuned_tensor_steps.TUNED.items()
    },
    **{
        f"{make.__name__} {seed}": partial(make, Dice(seed))
        for make in test_lone_steps.KINDS
        for seed in range(3)
    },
    **{f"padded {seed}": partial(padded, seed) for seed in range(len(MASKS))},
    **{f"product of {t.__name__}": partial(integer_product, t) for t in (np.uint8, np.int8)},
    **{name: partial(forest, make) for name, make in FORESTS.items()},
}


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
