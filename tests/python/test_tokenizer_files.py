"""Vocabularies as people save them, and damaged ones."""

import base64

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sprat
from bench.vocabularies import exported
from extension_graphs import CONTRIB, EXTENSIONS, RUNTIMES, SPRAT, texts
from tiny_tokenizers import LETTERS, gpt2, in_pieces

I = np.int64  # noqa: E741
WORDS = ["[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]", "a", "##b", "cafe"]
LINES = "\n".join(WORDS)


def bert(*batch, runtime=SPRAT, domain=CONTRIB, vocab_file=LINES, **attributes):
    inputs = [texts(*batch)]
    outputs = runtime.run(
        "BertTokenizer", inputs, [I] * 3, domain, vocab_file=vocab_file, **attributes
    )
    return outputs[0].tolist()


@pytest.fixture(scope="module")
def pieces():
    return exported("t5").graph.node[0].attribute[0].s


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("domain", [CONTRIB, EXTENSIONS])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\n\n"])
def test_berts_vocabulary_with_any_line_ends(runtime, domain, end):
    file = end.join(WORDS) + end
    assert bert("ab c", runtime=RUNTIMES[runtime], domain=domain, vocab_file=file) == [
        1,
        5,
        6,
        0,
        2,
    ]


def test_files_from_windows():
    assert bert("ab c", vocab_file="\ufeff" + "\r\n".join(WORDS)) == [1, 5, 6, 0, 2]
    merges = "\ufeff#version: 0.2\r\n# #\r\na b\r\n"
    assert gpt2("ab##", vocab="\ufeff" + LETTERS, merges=merges) == gpt2("ab##") == [[2, 4]]


def test_accents_stay_if_the_vocabulary_has_them():
    accented = "\n".join([*WORDS, "café"])
    assert bert("Café") == bert("Café", vocab_file=accented, strip_accents=1) == [1, 7, 2]
    assert bert("Café", vocab_file=accented) == [1, 8, 2]


def test_berts_other_attributes():
    assert bert("ab a, A", do_basic_tokenize=0) == [1, 5, 6, 0, 0, 2]
    assert bert("你好", tokenize_chinese_chars=0, cls_token="[PAD]") == [3, 0, 2]
    for strategy, kept in {
        "only_first": [1, 5, 2, 7, 7, 5, 2],
        "only_second": [1, 5, 5, 7, 2, 7, 2],
        "longest_from_back": [1, 5, 7, 2, 7, 5, 2],
    }.items():
        assert (
            bert("a a cafe", "cafe cafe a", max_length=7, truncation_strategy_name=strategy) == kept
        )


@pytest.mark.parametrize(
    ("tokenize", "attributes", "message"),
    [
        (bert, {"vocab_file": ""}, r'of 0 lines, does not have "\[UNK\]"'),
        (bert, {"vocab_file": "vocab.txt"}, r'of 1 lines, does not have "\[UNK\]"'),
        (bert, {"vocab_file": "\n".join(WORDS).encode("utf-16")}, "is not valid UTF-8"),
        (bert, {"max_length": 1}, "max_length is 1, too short"),
        (gpt2, {"vocab": LETTERS[:-5]}, "its vocabulary is not valid JSON, from byte"),
        (gpt2, {"vocab": "[" * 100_000 + "]" * 100_000}, "must map tokens to ids"),
        (gpt2, {"vocab": '{"a": -1}'}, 'token "a" of its vocabulary has no valid id'),
        (gpt2, {"vocab": '{"a": 1e999}'}, "a number that is out of range"),
        (gpt2, {"merges": ""}, "it has no merges"),
        (gpt2, {"merges": "a b\nab"}, 'merge "ab" is not two tokens'),
        (gpt2, {"merges": "b a"}, 'merge "b a" needs token "ba"'),
        (gpt2, {"added_token": "<x>=five"}, 'a line without a valid number: "<x>=five"'),
        (gpt2, {"padding_length": 0}, "padding_length is 0"),
        (gpt2, {"model_name": "Llama"}, "Llama"),
    ],
)
def test_a_damaged_vocabulary_is_named(tokenize, attributes, message):
    with pytest.raises(sprat.ModelError, match=f'node "it" .*{message}'):
        tokenize("a", **attributes)


def test_text_that_does_not_fit(pieces):
    for tokenize in bert, gpt2, lambda text: in_pieces(pieces, text):
        with pytest.raises(sprat.InputError, match="not valid UTF-8"):
            tokenize(b"a\xc3")
    with pytest.raises(sprat.InputError, match="no token for byte 0x63"):
        gpt2("c")
    with pytest.raises(sprat.InputError, match="one text or a pair, but is given 3"):
        bert("a", "b", "c")
    with pytest.raises(sprat.InputError, match="add_bos is set, but its model has no such piece"):
        in_pieces(pieces, add_bos=True)
    with pytest.raises(sprat.InputError, match="id 4294967301 is none of its model's 32000 pieces"):
        SPRAT.run("SentencepieceDecoder", [np.array([2**32 + 5])], [object], model=pieces)
    with pytest.raises(sprat.LimitError):
        gpt2("a", padding_length=2**50)


def test_a_piece_model_in_base64_and_reversed(pieces):
    encoded = base64.b64encode(pieces)
    ours, peer = (in_pieces(encoded, runtime=each, reverse=True) for each in RUNTIMES.values())
    assert ours == peer


def test_a_piece_model_whose_words_are_not_separate(pieces):
    # A second message for the normaliser is merged into the first. This one keeps all spaces.
    keeping = pieces + b"\x1a\x02\x20\x00"
    ours, peer = (in_pieces(keeping, " a  b ", each) for each in RUNTIMES.values())
    assert ours == peer != in_pieces(pieces, " a  b ")


def test_a_piece_model_that_is_cut_off_or_is_none(pieces):
    between = pieces.index(b"\x0a\x0e\x0a\x05<unk>")
    for damaged in b"", b"spiece.model", pieces[:between], pieces[:1000], pieces[:-100]:
        with pytest.raises(sprat.ModelError, match="its SentencePiece model is damaged"):
            in_pieces(damaged)


@given(place=st.floats(0, 1), noise=st.binary(min_size=1, max_size=64))
def test_a_damaged_piece_model_runs_or_is_refused(pieces, place, noise):
    # Most of the pieces go, so that the damage falls mostly on the rules, and loading is quick.
    rules = pieces.index(b"\x0a\x08nmt_nfkc") - 4
    small = pieces[: pieces.index("▁the".encode()) - 4] + pieces[rules:]
    assert in_pieces(small)
    at = int(place**4 * len(small))
    try:
        in_pieces(small[:at] + noise + small[at + len(noise) :])
    except sprat.Error as error:
        assert isinstance(error, sprat.ModelError | sprat.InputError)  # noqa: PT017
