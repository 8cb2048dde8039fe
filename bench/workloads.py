"""Real text for the classifiers, and a decoder's calls for a whole sentence."""

import re
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import onnxruntime

from bench.agreement import Arrays
from bench.models import RERANKER, SENTIMENT


def _prose(count: int, *, sentences: bool) -> list[str]:
    """Paragraphs or sentences drawn from the language reference that ships with Python."""
    blocks = [block for topic in topics.values() for block in topic.split("\n\n")]
    texts = [" ".join(block.split()) for block in blocks if re.match(r"[A-Z].*\.$", block, re.S)]
    if sentences:
        texts = [part for text in texts for part in re.split(r"(?<=\.) (?=[A-Z])", text)]
    return list(map(str, np.random.default_rng(count).choice(sorted(set(texts)), count, False)))


def _padded(repository: str, *texts: list[str], types: bool) -> Arrays:
    """Padded to the longest in the batch, which is the least padding that a caller can have."""
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(repository)
    return dict(tokenizer(*texts, padding=True, return_tensors="np", return_token_type_ids=types))


def passages(batch: int) -> Arrays:
    question = ["when is a default argument evaluated"] * batch
    return _padded(RERANKER, question, _prose(batch, sentences=False), types=True)


def sentences(batch: int) -> Arrays:
    return _padded(SENTIMENT, _prose(batch, sentences=True), types=False)


def decoding(path: Path, steps: int) -> list[Arrays]:
    """The calls after the prompt. Each has one more key and value than the one before."""
    from bench.zoo.inputs import gpt2_prompt

    session = onnxruntime.InferenceSession(path)
    calls = [gpt2_prompt()]
    for _ in range(steps):
        logits, *present = session.run(None, calls[-1])
        calls.append(
            {
                "input_ids": logits[:, -1:].argmax(-1),
                "attention_mask": np.ones((1, present[0].shape[2] + 1), np.int64),
                **{f"past{i}": array for i, array in enumerate(present)},
            }
        )
    return calls[1:]
