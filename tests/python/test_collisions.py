"""Keys that were chosen to collide in a fixed hash load as quickly as others."""

import itertools
import json

import lightgbm
import numpy as np
import pandas as pd
import pytest

import sprat
from extension_graphs import one_node, texts
from graphs import floats, make_model, node
from promptness import promptly
from sprat import _native

MURMUR_FACTOR, GCC_SEED = 0xC6A4A7935BD1E995, 0xC70F6907


def mixed(words, factor):
    """MurmurHash64A's step for eight bytes. With the inverse factor, its inverse."""
    words = words * np.uint64(factor)
    return (words ^ words >> np.uint64(47)) * np.uint64(factor)


@pytest.fixture(scope="module")
def names():
    """Names with one std::hash: each of three parts has 45 spellings that lead to state zero."""
    letters = np.random.default_rng(0).integers(97, 123, (400_000, 8), np.uint8)
    parts = []
    for state in (GCC_SEED ^ 48 * MURMUR_FACTOR % 2**64, 0, 0):
        halfway = np.uint64(state) ^ mixed(letters.view(np.uint64), MURMUR_FACTOR)
        ends = mixed(halfway * np.uint64(MURMUR_FACTOR), pow(MURMUR_FACTOR, -1, 2**64))
        spellings = np.hstack([letters, ends.view(np.uint8)])
        printable = spellings[np.all((spellings > 32) & (spellings < 127), axis=1)]
        parts.append([row.tobytes().decode() for row in printable[:45]])
    names = list(map("".join, itertools.product(*parts)))
    assert len(set(names)) == 45**3
    assert len({_native.string_hash(name.encode(), True) for name in names[::99]}) == 1
    return names


def load_quickly(model):
    with promptly():
        return sprat.load(model, threads=1)


def test_the_names_of_tensors(names):
    nodes = [node("Split", "x", names, num_outputs=len(names)), node("Neg", names[-1:], "y")]
    x = floats(len(names))
    model = load_quickly(make_model(nodes, {"x": x}, "y", opset=18))
    assert model.run(x)["y"] == -x[-1]


def test_the_names_of_categories(names):
    frame = pd.DataFrame({"c": pd.Categorical(["a", "b"] * 50)})
    data = lightgbm.Dataset(frame, [0, 1] * 50)
    booster = lightgbm.train({"verbose": -1, "num_threads": 1}, data, 1)
    text = booster.model_to_string().replace('[["a", "b"]]', json.dumps([names]))
    scores = load_quickly(text.encode()).run(pd.DataFrame({"c": pd.Categorical(names[:2])}))
    np.testing.assert_allclose(scores["prediction"].ravel(), booster.predict(frame[:2]))


def tokenizer(vocabulary, merges):
    vocabulary = json.dumps(vocabulary | {"<|endoftext|>": 2**30})
    merges = "\n".join(merges)
    return one_node("GPT2Tokenizer", [texts("")], [np.int64], vocab=vocabulary, merges=merges)


def test_the_tokens_of_a_vocabulary(names):
    model = tokenizer(dict.fromkeys(names, 0) | {"a": 1, "b": 2, "ab": 3}, ["a b"])
    assert load_quickly(model).run(texts("aba"))["y0"].tolist() == [[3, 1]]


def test_merges_whose_ids_share_a_place_are_told_apart():
    """A Fibonacci number times the golden ratio is nearly whole, and so are its first multiples."""
    fibonacci = 9_227_465
    vocabulary = {"a": 0, "b": 1, "ab": 2}
    for i in range(1, 200):
        vocabulary |= {f"b{i}": i * fibonacci, f"ab{i}": 2 + i}
    merges = ["a b"] + [f"a b{i}" for i in range(1, 200)]
    model = sprat.load(tokenizer(vocabulary, merges))
    assert model.run(texts("abaab"))["y0"].tolist() == [[2, 0, 2]]
