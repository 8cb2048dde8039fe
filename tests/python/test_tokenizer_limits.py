"""Vocabularies at the bounds that keep tokenizing linear, and SentencePiece within its arrays."""

import numpy as np
import pytest

import sprat
from extension_graphs import SPRAT
from graphs import field
from tiny_tokenizers import gpt2, in_pieces, rules_for_runs

NORMAL, UNKNOWN, CONTROL, USER_DEFINED = 1, 2, 3, 4


def piece_model(*pieces, kind=NORMAL, rules=b"", trainer=b""):
    """Its ids are <unk>, </s>, the mark of a word, and then `pieces`."""
    typed = [("<unk>", UNKNOWN), ("</s>", CONTROL), ("▁", NORMAL), *((p, kind) for p in pieces)]
    messages = [field(1, field(1, text.encode()) + bytes([0x18, type_])) for text, type_ in typed]
    return b"".join(messages) + field(2, trainer) + field(3, field(2, rules))


def ids(model, text):
    return in_pieces(model, text)[0][:-2]


def decoded(token):
    letters = "\n".join(f"{byte}\t{byte}" for byte in range(256))
    return SPRAT.run("BpeDecoder", [np.int64([0])], [object], id_vocab=token, byte_decoder=letters)


def test_rules_that_match_at_one_place():
    assert ids(piece_model("b", rules=rules_for_runs(range(1, 33))), "a" * 64) == [2, 3, 3]
    with pytest.raises(sprat.LimitError, match="more than 32 of its rules"):
        ids(piece_model("b", rules=rules_for_runs(range(1, 34))), "a" * 64)


def test_the_length_of_a_rule():
    longest = piece_model("b", rules=rules_for_runs([256], b"b" * 256))
    assert ids(longest, "a" * 256) == [2] + [3] * 256
    for rules in (
        rules_for_runs([257]),
        rules_for_runs([1], b"b" * 257),
        rules_for_runs([2], loops=True),
    ):
        with pytest.raises(sprat.LimitError, match="longer than 256 bytes"):
            ids(piece_model("b", rules=rules), "a" * 1000)


def test_pieces_that_match_at_one_place():
    runs = ["a" * length for length in range(1, 66)]
    assert ids(piece_model(*runs[:64], "b", kind=USER_DEFINED), "a" * 64) == [2, 66]
    with pytest.raises(sprat.LimitError, match="more than 64 of its user-defined pieces"):
        ids(piece_model(*runs, kind=USER_DEFINED), "a" * 65)


def test_a_piece_of_an_unknown_type():
    with pytest.raises(sprat.ModelError, match="a piece is of an unknown type"):
        ids(piece_model("a", kind=7), "a")


@pytest.mark.parametrize(
    "use",
    [
        lambda token: ids(piece_model(token), "a"),
        lambda token: ids(piece_model("a", trainer=field(44, token.encode())), "a"),
        lambda token: gpt2("a", added_token=f"{token}=9"),
        decoded,
    ],
    ids=["piece", "unknown", "added", "decoded"],
)
def test_the_length_of_a_token(use):
    use("a" * 4096)
    with pytest.raises(sprat.LimitError, match="longer than 4096 bytes"):
        use("a" * 4097)
