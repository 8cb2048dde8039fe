"""Attention over so many tokens that a number for each pair would dwarf its operands."""

from functools import partial

import numpy as np

from graphs import floats, importing
from single_node import single_node

TOKENS = 1501
MICROSOFT = "com.microsoft"

# Left padding, so that the first queries of one sequence see no key.
KEPT = np.arange(TOKENS) >= np.array([[0], [70]])


def standard(*more, queries=TOKENS, heads=2, **attributes):
    q, k, v = floats(2, heads, queries, 4), floats(2, 2, TOKENS, 4), floats(2, 2, TOKENS, 3)
    return single_node("Attention", 3 * q, k, v, *more, opset=25, **attributes)


def microsoft(operator, *operands, **attributes):
    model, inputs = single_node(operator, *operands, domain=MICROSOFT, **attributes)
    return importing(model, MICROSOFT), inputs


def multi_head(mask=None, **attributes):
    qkv = (floats(2, TOKENS, 8, seed=seed) for seed in range(3))
    return microsoft("MultiHeadAttention", *qkv, None, mask, num_heads=2, **attributes)


def grouped(**attributes):
    qkv = (floats(2, TOKENS, width, seed=seed) for seed, width in enumerate([32, 16, 16]))
    lengths = np.int32([TOKENS - 1] * 2), np.int32(TOKENS)
    heads = {"num_heads": 4, "kv_num_heads": 2, "outputs": 3}
    return microsoft("GroupQueryAttention", *qkv, None, None, *lengths, **heads, **attributes)


PAST = floats(2, 2, 9, 4), floats(2, 2, 9, 3)
STANDARD = {
    "whole": standard,
    "causal": partial(standard, is_causal=1),
    "padded": partial(standard, KEPT[:, None, None]),
    "causal and padded": partial(standard, KEPT[:, None, None], is_causal=1, heads=4),
    "a term for each head and key": partial(standard, floats(4, 1, TOKENS), is_causal=1, heads=4),
    "a short mask": partial(standard, floats(TOKENS - 50), left_window_size=20),
    "windowed": partial(standard, left_window_size=100, right_window_size=7, heads=6),
    "windowed after a past": partial(
        standard, None, *PAST, left_window_size=30, is_causal=1, outputs=3
    ),
    "of given lengths": partial(
        standard, None, None, None, np.int64([TOKENS, 700]), is_causal=1, queries=900
    ),
    "capped": partial(standard, softcap=2.0, scale=0.9),
    "capped and causal": partial(standard, softcap=2.0, is_causal=1),
}
OF_MICROSOFT = {
    "unidirectional": partial(multi_head, unidirectional=1),
    "unidirectional and padded": partial(multi_head, np.int32(KEPT[:, ::-1]), unidirectional=1),
    "grouped": grouped,
    "grouped, windowed and capped": partial(grouped, local_window_size=128, softcap=1.5),
}
