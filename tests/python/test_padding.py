"""Tokens that a mask silences are left out only where no result can tell."""

import numpy as np
import pytest

import sprat
from encoders import LOWEST, MASKS, READERS, Encoder
from oracle import assert_agrees, assert_agrees_or_is_ill_conditioned, assert_same_bits, oracle


def operators(model, inputs):
    return [step.operator for step in model.profile(inputs).steps]


@pytest.mark.parametrize("seed", range(80))
def test_random_encoders_agree_with_the_plain_run_on_odd_masks(seed):
    encoder = Encoder(seed)
    plain = sprat.load(encoder.model, optimize=False)
    tuned, alone = (sprat.load(encoder.model, threads=count) for count in (3, 1))
    for kind in MASKS:
        inputs = encoder.inputs(encoder.pick(1, 2, 5), encoder.pick(1, 2, 9, 30), kind)
        actual = tuned.run(inputs)
        assert_agrees_or_is_ill_conditioned(encoder.model, inputs, actual, plain.run(inputs))
        assert_same_bits(alone.run(inputs), actual)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("reader", READERS)
def test_tokens_are_packed_unless_an_output_shows_them(reader, seed):
    encoder = Encoder(seed, reader=reader, fill=LOWEST)
    inputs = encoder.inputs(4, 11, "right")
    model = sprat.load(encoder.model)
    assert_agrees(model.run(inputs), oracle(encoder.model)(inputs))
    packs = "PackTokens" in operators(model, inputs)
    assert packs == (reader in ("first", "last", "mean", "query"))


@pytest.mark.parametrize("marker", [np.nan, np.inf, 3e38])
def test_a_silent_row_that_is_not_finite_still_spreads(marker):
    encoder = Encoder(1, reader="first", fill=LOWEST)
    inputs = encoder.inputs(3, 9, "full")
    inputs["mask"][1, 4:] = 0
    inputs["x"][1, 7] = marker * np.sign(inputs["x"][1, 7])
    expected = sprat.load(encoder.model, optimize=False).run(inputs)
    assert [np.isnan(row).all() for row in next(iter(expected.values()))] == [False, True, False]
    assert_agrees(sprat.load(encoder.model).run(inputs), expected)
