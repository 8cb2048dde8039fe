"""Ranks sentences by how close their meaning is to a question, with all-MiniLM-L6-v2.

python examples/search.py [QUESTION [SENTENCE...]]
"""

import sys
import time

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import CompiledTokenizer, Padding, Tokenizer, Truncation

import sprat

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
LONGEST = 512
QUESTION = "How do I keep my bread from going stale?"
SENTENCES = [
    "The night train to Vienna leaves from platform nine.",
    "Sprats are small fish that swim in large shoals.",
    "A loaf stays fresh for days if it is wrapped in cloth and stored somewhere cool.",
    "Keep your passwords from being stolen by never reusing them.",
    "Knead the dough for ten minutes, then leave it to rise.",
]


def embed(
    model: sprat.Model, tokenizer: CompiledTokenizer, texts: list[str]
) -> NDArray[np.float32]:
    """One unit vector for each text: the mean of its tokens' vectors."""
    encodings = tokenizer.encode_batch(texts, padding=Padding(), truncation=Truncation(LONGEST))
    ids = np.array([encoding.ids for encoding in encodings])
    mask = np.array([encoding.attention_mask for encoding in encodings])
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    vectors = model.run(inputs)["last_hidden_state"].sum(axis=1, where=mask[..., None] == 1)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def main() -> None:
    question = sys.argv[1] if len(sys.argv) > 1 else QUESTION
    sentences = sys.argv[2:] or SENTENCES

    path = hf_hub_download(REPOSITORY, "onnx/model.onnx")
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json")).compile()

    start = time.perf_counter()
    model = sprat.load(path)
    loaded = time.perf_counter()
    vectors = embed(model, tokenizer, [question, *sentences])
    embedded = time.perf_counter()

    print(question)
    for score, sentence in sorted(zip(vectors[1:] @ vectors[0], sentences, strict=True))[::-1]:
        print(f"{score:7.3f}  {sentence}")
    print(
        f"Loaded the model in {(loaded - start) * 1e3:.0f} ms and embedded {len(vectors)} texts "
        f"in {(embedded - loaded) * 1e3:.1f} ms (threads: {model.threads})."
    )


if __name__ == "__main__":
    main()
