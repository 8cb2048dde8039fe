"""Runs tokenizers on vocabularies of a few entries."""

import json
import struct

import numpy as np

from extension_graphs import SPRAT, lists, texts

LETTERS = json.dumps({"a": 0, "b": 1, "ab": 2, "#": 3, "##": 4})


def gpt2(text, **attributes):
    attributes = {"vocab": LETTERS, "merges": "# #\na b"} | attributes
    return SPRAT.run("GPT2Tokenizer", [texts(text)], [np.int64], **attributes)[0].tolist()


def in_pieces(model, text="Héllo ﬁne world", runtime=SPRAT, reverse=False, add_bos=False):
    flags = [np.array([flag]) for flag in (add_bos, True, reverse)]
    inputs = [texts(text, ""), np.zeros(1, np.int64), np.zeros(1, np.float32), *flags]
    return lists(runtime.run("SentencepieceTokenizer", inputs, [np.int32, np.int64], model=model))


def rules_for_runs(lengths, replacement=b"b", *, loops=False):
    """A trie that replaces each of these runs of "a". Node n is at the start of block n + 1."""
    last = max(lengths)
    units = np.full(256 * (last + 2), 1 << 31, "<u4")
    units[0] = 256 << 10
    for length in range(1, last + 1):
        place = 256 * length + ord("a")
        child = 256 * (1 if loops and length == last else length + 1)
        units[place] = (place ^ child) << 10 | (length in lengths) << 8 | ord("a")
    return struct.pack("<I", units.nbytes) + units.tobytes() + replacement + b"\0"
