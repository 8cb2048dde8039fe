"""Xenova/all-MiniLM-L6-v2, as published."""

import pytest

import sprat
from bench.inputs import tokens
from bench.models import model_path
from oracle import assert_agrees, assert_same_bits, oracle
from processes import REPOSITORY, command_json, python

QUICK = [(1, 1), (1, 2), (1, 16), (1, 128), (1, 512), (2, 1), (3, 7), (5, 33), (8, 61), (32, 24)]
WIDE = [(batch, length) for batch in (1, 2, 7, 16, 32) for length in (1, 3, 31, 64, 129, 384, 512)]


@pytest.fixture(scope="module")
def path():
    return model_path("minilm")


@pytest.fixture(scope="module")
def model(path):
    return sprat.load(path)


@pytest.fixture(scope="module")
def expected(path):
    return oracle(path)


@pytest.mark.parametrize(
    ("batch", "length"),
    QUICK + [pytest.param(*size, marks=pytest.mark.slow) for size in WIDE if size not in QUICK],
)
def test_agrees_with_onnx_runtime(model, expected, batch, length):
    inputs = tokens(batch, length, padded=True)
    assert_agrees(model.run(inputs), expected(inputs))


def test_plain_path_agrees_with_onnx_runtime(path, expected):
    plain = sprat.load(path, optimize=False)
    for inputs in (tokens(1, 1), tokens(3, 19, padded=True)):
        assert_agrees(plain.run(inputs), expected(inputs))


def test_left_padding_and_holes_in_the_mask(model, expected):
    inputs = tokens(2, 20)
    inputs["attention_mask"][0, :9] = 0
    inputs["attention_mask"][1, ::3] = 0
    assert_agrees(model.run(inputs), expected(inputs))


@pytest.mark.parametrize("threads", [1, 2, 3, 7])
def test_thread_count_changes_no_bit(path, model, threads):
    other = sprat.load(path, threads=threads)
    for inputs in (tokens(1, 16), tokens(5, 77, padded=True)):
        assert_same_bits(other.run(inputs), model.run(inputs))


@pytest.mark.parametrize(
    ("lengths", "compared"),
    [
        pytest.param([*range(1, 20), 64, 200, 512], {1, 2, 13, 200}, id="some"),
        pytest.param(
            range(1, 513), {2, 3, *range(1, 513, 17), 512}, marks=pytest.mark.slow, id="all"
        ),
    ],
)
def test_lengths_share_programs_and_give_the_bits_of_a_fresh_one(path, lengths, compared):
    rebound = sprat.load(path)
    for length in lengths:
        inputs = tokens(1, length)
        result = rebound.run(inputs)
        if length in compared:
            assert_same_bits(result, sprat.load(path).run(inputs))
    assert rebound.statistics()["programs_compiled"] <= 4
    assert rebound.statistics()["shapes_bound"] == len(lengths)


@pytest.mark.parametrize("fault", ["too long", "unknown token", "lengths differ"])
def test_bad_text_is_refused_and_the_model_still_works(model, expected, fault):
    inputs = tokens(1, 513 if fault == "too long" else 8)
    if fault == "unknown token":
        inputs["input_ids"][0, 3] = 30522
    if fault == "lengths differ":
        inputs["attention_mask"] = inputs["attention_mask"][:, :5]
    with pytest.raises(sprat.InputError):
        model.run(inputs)
    assert_agrees(model.run(tokens(1, 8)), expected(tokens(1, 8)))


def test_command_checks_it(path):
    report = command_json("check", path, "--shape", "input_ids=2,9")
    assert report["agrees"]
    assert report["tensors_compared"] > 6


def test_demo_ranks_by_meaning_and_not_by_shared_words():
    lines = python(REPOSITORY / "examples" / "search.py").stdout.splitlines()
    assert "A loaf stays fresh" in lines[1]
    assert " ms" in lines[-1]
