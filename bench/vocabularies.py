"""Tokenizer graphs for published vocabularies, made by onnxruntime-extensions' own exporter."""

import functools
import json
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from onnx import ModelProto
from onnxruntime_extensions import gen_processing_models

# Each name's repository, and the class by whose name the exporter knows it.
PUBLISHED = {
    "bert-uncased": ("google-bert/bert-base-uncased", "BertTokenizer"),
    "bert-cased": ("google-bert/bert-base-cased", "BertTokenizer"),
    "gpt2": ("openai-community/gpt2", "GPT2Tokenizer"),
    "roberta": ("FacebookAI/roberta-base", "RobertaTokenizer"),
    "xlm-roberta": ("FacebookAI/xlm-roberta-base", "XLMRobertaTokenizer"),
    "t5": ("google-t5/t5-small", "T5Tokenizer"),
}
_PIECE_FILES = {"xlm-roberta": "sentencepiece.bpe.model", "t5": "spiece.model"}
_START, _END = "<|startoftext|>", "<|endoftext|>"


@functools.cache
def description(name: str) -> dict[str, Any]:
    """The content of Hugging Face's tokenizer.json."""
    if name == "clip":
        return _like_clip(description("gpt2"))
    return dict(
        json.loads(Path(hf_hub_download(PUBLISHED[name][0], "tokenizer.json")).read_bytes())
    )


def exported(name: str, decoder: bool = False, **attributes: Any) -> ModelProto:
    """The graph from text to ids, or the one back."""
    # The exporter reads only these fields of a tokenizer from transformers 4.
    kind = "CLIPTokenizer" if name == "clip" else PUBLISHED[name][1]
    tokenizer = type(kind, (), _fields(name))()
    wanted = {"post_kwargs" if decoder else "pre_kwargs": attributes}
    model: ModelProto = gen_processing_models(tokenizer, **wanted)[decoder]
    return model


def _fields(name: str) -> dict[str, Any]:
    if name in _PIECE_FILES:
        return {"vocab_file": hf_hub_download(PUBLISHED[name][0], _PIECE_FILES[name])}
    source = description(name)
    vocab = source["model"]["vocab"]
    if source["model"].get("merges") is None:
        return {"vocab": vocab, "init_kwargs": {"do_lower_case": source["normalizer"]["lowercase"]}}
    added = {token["content"]: token["id"] for token in source["added_tokens"]}
    visible = [byte for byte in range(33, 256) if not 127 <= byte <= 160 and byte != 173]
    others = [byte for byte in range(256) if byte not in visible]
    return {
        "is_fast": False,
        "encoder": vocab,
        "decoder": {number: token for token, number in vocab.items()},
        "bpe_ranks": {tuple(pair.split()): i for i, pair in enumerate(source["model"]["merges"])},
        "byte_decoder": {chr(byte): byte for byte in visible}
        | {chr(256 + i): byte for i, byte in enumerate(others)},
        "added_tokens_encoder": added,
        "added_tokens_decoder": {number: token for token, number in added.items()},
        "all_special_ids": list(added.values()),
    }


def _like_clip(gpt2: dict[str, Any]) -> dict[str, Any]:
    """CLIP's steps, as transformers sets them up, with a vocabulary derived from GPT-2's."""
    inner = [pair for pair in gpt2["model"]["merges"] if "Ġ" not in pair]
    merges = [pair + end for pair in inner for end in ("</w>", "")]
    tokens = [byte + end for end in ("", "</w>") for byte in list(gpt2["model"]["vocab"])[:256]]
    tokens += [pair.replace(" ", "") for pair in merges] + [_START, _END]
    vocab = {token: number for number, token in enumerate(tokens)}
    word = (
        r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"
    )
    split = {"type": "Split", "pattern": {"Regex": word}, "behavior": "Removed", "invert": True}
    spaces = {"type": "Replace", "pattern": {"Regex": r"\s+"}, "content": " "}
    ends = {"cls": [_START, vocab[_START]], "sep": [_END, vocab[_END]]}
    plain = {"trim_offsets": False, "add_prefix_space": False}
    return gpt2 | {
        "added_tokens": [
            gpt2["added_tokens"][0] | {"content": token, "id": number}
            for token, number in ends.values()
        ],
        "normalizer": {
            "type": "Sequence",
            "normalizers": [{"type": "NFC"}, spaces, {"type": "Lowercase"}],
        },
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [split, gpt2["pre_tokenizer"]]},
        "post_processor": {"type": "RobertaProcessing", **ends, **plain},
        "model": gpt2["model"]
        | {"vocab": vocab, "merges": merges, "end_of_word_suffix": "</w>", "unk_token": _END},
    }
