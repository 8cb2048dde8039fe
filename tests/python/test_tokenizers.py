"""The tokenizers, on graphs from onnxruntime-extensions' exporter, against Hugging Face's."""

import functools
import json
import tempfile
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

import sprat
from bench.vocabularies import PUBLISHED, description, exported
from extension_graphs import RUNTIMES, lists, texts
from promptness import promptly

NAMES = [*PUBLISHED, "clip"]
PIECES, PAIRS = ["t5", "xlm-roberta"], ["gpt2", "roberta", "clip"]
PLAIN = ["Hello, world! It's 4.", "the unaffable tokenizers don't mind", "a"]
HARD = [
    "",
    " ",
    "Héllo Wörld, naïve café: Ångström, Việt Nam, İstanbul, ΟΔΥΣΣΕΥΣ, Straße",
    "cafe\u0301 nai\u0308ve",
    "生活的真谛是 こんにちは世界、ガギグ。한국어 문장",
    "😀 so good👍🏽 👨‍👩‍👧 🇯🇵",
    "  two  spaces\ttab\n\nlines \r\n end  ",
    "no\u00a0break\u3000wide\u200bzero\ufeff",
    "I'll we'VE 'tis ''s 3.14 ½ Ⅷ 1000000 $5+x^2",
    "a [MASK] b<mask> <s>c</s> <|endoftext|>d [SEP] <unk> <pad>",
    "Donaudampfschifffahrtsgesellschaftskapitän",
]


@functools.cache
def reference(name, max_length=None):
    source = description(name)
    if max_length:
        cut = {"max_length": max_length, "strategy": "LongestFirst", "stride": 0}
        source = source | {"truncation": cut}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tokenizer.json")
        path.write_text(json.dumps(source))
        tokenizer = tokenizers.Tokenizer.from_file(str(path))
    return tokenizer.compile()


@functools.cache
def _loaded(name, runtime, **options):
    return RUNTIMES[runtime].load(exported(name, **options))


def loaded(name, runtime="sprat", **options):
    return _loaded(name, runtime, **options)


def ids(name, batch, runtime="sprat", **attributes):
    """Each text's ids, without padding."""
    run = loaded(name, runtime, **attributes)
    if name in PIECES:
        flat, starts, _ = run(texts(*batch))
        return [flat[begin:end].tolist() for begin, end in pairwise(starts)]
    if name in PAIRS:
        padded, mask, *_ = run(texts(*batch))
        return [row[kept == 1].tolist() for row, kept in zip(padded, mask, strict=True)]
    return [run(texts(text))[0].tolist() for text in batch]


def expected(name, batch, max_length=None):
    return [reference(name, max_length).encode(text).ids for text in batch]


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("name", NAMES)
def test_plain_text(name, runtime):
    assert ids(name, PLAIN, runtime) == expected(name, PLAIN)


@pytest.mark.parametrize("name", NAMES)
def test_accented_cjk_emoji_and_empty_text(name):
    assert ids(name, HARD) == expected(name, HARD)


# Hugging Face's BERT goes by old tables of characters, so these are all of long standing.
KNOWN = st.characters(codec="utf-8", max_codepoint=0xFFFF).filter(
    lambda c: unicodedata.ucd_3_2_0.category(c) == unicodedata.category(c) != "Cn"
)
FRAGMENTS = ["the", "ing", "'s", "'ll", " ", "  ", "\n", "42", "é", "你好", "😀", "한", "!?", "A"]
TEXT = st.lists(st.sampled_from(FRAGMENTS) | KNOWN, max_size=30).map("".join)


@pytest.mark.parametrize("name", [name for name in NAMES if name not in PIECES])
@given(batch=st.lists(TEXT, min_size=1, max_size=8))
def test_any_text(name, batch):
    assert ids(name, batch) == expected(name, batch)


def is_alone(character):
    """Hugging Face's copy of SentencePiece's rules drops some marks, and keeps some controls."""
    return unicodedata.category(character)[0] in "LNPS" and not "\u1100" <= character <= "\u11ff"


@pytest.mark.parametrize("name", PIECES)
@given(batch=st.lists(TEXT, min_size=1, max_size=8))
def test_any_text_in_pieces(name, batch):
    whole = [text.replace("\0", "") for text in batch]  # The peer stops at a zero byte.
    assert ids(name, whole) == ids(name, whole, "peer")
    unmarked = ["".join(c for c in text if c in " \n" or is_alone(c)) for text in batch]
    assert ids(name, unmarked) == expected(name, unmarked)


def test_pieces_start_where_the_peers_do():
    batch = texts(*(text for text in PLAIN + HARD if "<" not in text))
    assert lists(loaded("t5")(batch)) == lists(loaded("t5", "peer")(batch))


@pytest.mark.parametrize("name", NAMES)
def test_one_very_long_word(name):
    batch = ["ab" * 50_000, "a" + "\u0323\u0301" * 10_000, " " * 100_000 + "x", "語" * 20_000]
    batch += ["x" * 100, "é" * 100, "y" * 101]  # BERT gives up after 100 characters.
    # Repeats can be cut in ways that tie, and Hugging Face rounds its sums of scores differently.
    if name in PIECES:
        assert ids(name, batch) == ids(name, batch, "peer")
    else:
        assert ids(name, batch) == expected(name, batch)


def test_a_run_of_unknown_characters_is_one_piece_however_long():
    """SentencePiece by itself takes minutes for this."""
    short = ids("t5", ["a語語b"])
    with promptly():
        long = ids("t5", ["a" + "語" * 500_000 + "b"])
    assert long == short == expected("t5", ["a語語b"])


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_pair_for_bert(runtime):
    pair = ("Who is it?", "It is nobody.")
    encoding = reference("bert-cased").encode(pair)
    flat = lists(loaded("bert-cased", runtime)(texts(*pair))[:3])
    assert flat == [encoding.ids, encoding.type_ids, encoding.attention_mask]
    vocabulary = "\n".join(description("bert-cased")["model"]["vocab"])
    batched = RUNTIMES[runtime].run(
        "HfBertTokenizer", [texts(pair)], [np.int64] * 3, vocab_file=vocabulary, do_lower_case=0
    )
    assert lists(batched) == [[encoding.ids], [encoding.attention_mask], [encoding.type_ids]]


@given(st.integers(0, 12), st.integers(0, 12), st.sampled_from([8, 9]))
def test_bert_cuts_as_hugging_face_does(first, second, limit):
    pair = (" ".join("abcdefghijkl"[:first]), " ".join("mnopqrstuvwx"[:second]))
    run = loaded("bert-cased", max_length=limit)
    assert run(texts(*pair))[0].tolist() == reference("bert-cased", limit).encode(pair).ids
    assert [run(texts(pair[0]))[0].tolist()] == expected("bert-cased", pair[:1], limit)


@pytest.mark.parametrize("name", PAIRS)
def test_padding_length_pads_as_the_peer_and_cuts_as_hugging_face(name):
    short = texts("a b", "c")
    ours, peer = (loaded(name, runtime, padding_length=6)(short)[:2] for runtime in RUNTIMES)
    assert lists(ours) == lists(peer)
    assert ids(name, PLAIN, padding_length=6) == expected(name, PLAIN, 6)


@pytest.mark.parametrize(
    ("name", "spans"),
    [
        ("bert-uncased", ["", "Naïve", "你", ",", "token", "izer", ""]),
        ("roberta", ["", "Na", "ïve", "", "", "你", "你", ",", "token", "izer", ""]),
    ],
)
def test_offsets_count_the_characters_of_the_text(name, spans):
    text = "Naïve  你, tokenizer"
    offsets = loaded(name)(texts(text))[-1].reshape(-1, 2)
    assert [text[begin:end] for begin, end in offsets] == spans


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("name", ["gpt2", "roberta", *PIECES])
def test_decoding_gives_the_text_back(name, runtime):
    text = "Héllo, it's a café."
    numbers = np.array(ids(name, [text])[0])
    skipping = {} if name in PIECES else {"skip_special_tokens": 1}
    assert lists(loaded(name, runtime, decoder=True, **skipping)(numbers)) == [[text]]


@given(st.lists(st.lists(st.integers(0, 50256) | st.integers(90, 255), min_size=6, max_size=6)))
def test_any_ids_decode_as_hugging_face_does(rows):
    (decoded,) = loaded("gpt2", decoder=True)(np.array(rows, np.int64).reshape(-1, 6))
    assert decoded.tolist() == [reference("gpt2").decode(row, False) for row in rows]


def test_clips_decoder_puts_spaces_between_words():
    numbers = np.array(ids("clip", ["A photo, tokenized"]))
    decode = loaded("clip", decoder=True, skip_special_tokens=1)
    assert lists(decode(numbers)) == [["a photo , tokenized"]]


@pytest.mark.parametrize("name", ["gpt2", "t5"])
def test_threads_share_a_tokenizer(name):
    model, batch = sprat.load(exported(name), threads=3), texts(*(PLAIN + HARD) * 30)
    alone = lists(sprat.load(exported(name), threads=1).run(batch).values())
    with ThreadPoolExecutor(20) as pool:
        results = pool.map(lambda _: lists(model.run(batch).values()), range(20))
    assert all(result == alone for result in results)
