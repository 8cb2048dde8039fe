"""Damaged files give one of Sprat's errors or a result, and never a crash."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import settings
from onnx import AttributeProto, TensorProto, numpy_helper

import sprat
from random_nodes import MAKERS, Dice

ROUNDS = 2 * settings().max_examples
EXTREMES = [0, 1, -1, 2, 33, -33, 2**31 - 1, 2**31, -(2**31), 2**62, 2**63 - 1, -(2**63)]


def outcome(content, inputs, optimize):
    try:
        sprat.inspect(content)
        sprat.load(content, optimize=optimize, memory_limit=1 << 24).run(inputs, timeout=1)
    except sprat.Error as error:
        # The base class stands for a fault of Sprat's own.
        if type(error) is sprat.Error:
            raise
        return "refused"
    return "ran"


def with_changed_bytes(model, dice):
    content = bytearray(model.SerializeToString())
    # Nodes come first and declarations last; between them lie weights, where any bytes will do.
    for _ in range(dice.int(1, 3)):
        place = dice.int(-min(len(content), 100), min(len(content), 250) - 1)
        content[place] = dice.pick(dice.int(0, 255), content[place] ^ 1 << dice.int(0, 7))
    return bytes(content)


def with_extreme_number(model, dice):
    lists = [a.ints for a in model.graph.node[0].attribute if a.ints]
    for tensor in model.graph.initializer:
        if tensor.data_type == TensorProto.INT64 and tensor.raw_data:
            tensor.int64_data.extend(np.ravel(numpy_helper.to_array(tensor)))
            tensor.ClearField("raw_data")
            lists.append(tensor.int64_data)
    singles = [a for a in model.graph.node[0].attribute if a.type == AttributeProto.INT]
    for _ in range(dice.int(1, 2)):
        if lists and dice.int(0, 3):
            numbers = dice.pick(*lists)
            numbers[dice.int(0, len(numbers) - 1)] = dice.pick(*EXTREMES)
        elif singles:
            dice.pick(*singles).i = dice.pick(*EXTREMES)
    return model.SerializeToString()


@pytest.mark.parametrize("make", MAKERS)
def test_damaged_models_run_or_are_refused(make):
    outcomes = Counter()
    for seed in range(ROUNDS):
        dice = Dice(seed)
        model, inputs = make(dice)
        for damage in (with_changed_bytes, with_extreme_number):
            outcomes[outcome(damage(model, dice), inputs, optimize=seed % 2 == 0)] += 1
    assert set(outcomes) == {"ran", "refused"}


@pytest.mark.parametrize("make", MAKERS[:4])
def test_every_truncation_is_refused(make):
    content = make(Dice(0))[0].SerializeToString()
    for length in range(1, len(content)):
        with pytest.raises(sprat.ModelError, match="truncated"):
            sprat.load(content[:length])
