"""Real input for each model: text, photographs, a scanned page, speech and source files."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from scipy.signal import resample_poly
from skimage import data, transform
from sklearn.datasets import load_wine
from transformers import AutoTokenizer, WhisperFeatureExtractor

from bench.agreement import Arrays
from bench.inputs import photographs

PIPER = ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
KOKORO = ("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx")

_SENTENCES = [
    "The small boat left the harbour before dawn, and came back at noon with a hold full of fish.",
    "Nobody had expected the rain.",
]
_PHONEMES = "ðə smˈɔːl bˈoʊt lˈɛft ðə hˈɑːɹbɚ."  # noqa: RUF001
_SPEECH_RATE = 16_000


def _tokens(repository: str, text: str | list[str], **options: Any) -> dict[str, NDArray[Any]]:
    return dict(AutoTokenizer.from_pretrained(repository)(text, return_tensors="np", **options))


def _for_decoder(tokens: Arrays) -> Arrays:
    return {f"decoder_{name}": array for name, array in tokens.items()}


def sentences() -> Arrays:
    return _tokens("Xenova/all-MiniLM-L6-v2", _SENTENCES, padding=True, return_token_type_ids=True)


def gpt2_prompt() -> Arrays:
    ids = _tokens("distilbert/distilgpt2", _SENTENCES[0])["input_ids"]
    nothing = np.zeros((1, 12, 0, 64), np.float32)
    past = {f"past{i}": nothing for i in range(12)}
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), **past}


def gpt2_next_token(path: Callable[[], Path]) -> Arrays:
    """The step after the prompt, with the keys and values that the prompt left."""
    logits, *present = onnxruntime.InferenceSession(path()).run(None, gpt2_prompt())
    return {
        "input_ids": logits[:, -1:].argmax(-1),
        "attention_mask": np.ones((1, logits.shape[1] + 1), np.int64),
        **{f"past{i}": array for i, array in enumerate(present)},
    }


def translation() -> Arrays:
    source = _tokens("google-t5/t5-small", f"translate English to German: {_SENTENCES[0]}")
    begun = _tokens("google-t5/t5-small", "<pad> Das kleine Boot", add_special_tokens=False)
    return {**source, **_for_decoder(begun)}


def piper_phonemes() -> Arrays:
    """The first and last scales are those of the noise."""
    voice = json.loads(Path(hf_hub_download(PIPER[0], f"{PIPER[1]}.json")).read_text())
    ids = [voice["phoneme_id_map"][symbol][0] for symbol in "_".join(f"^{_PHONEMES}$")]
    return {
        "input": np.array([ids]),
        "input_lengths": np.array([len(ids)]),
        "scales": np.array([0, 1, 0], np.float32),
    }


def kokoro_phonemes() -> Arrays:
    tokenizer = json.loads(Path(hf_hub_download(KOKORO[0], "tokenizer.json")).read_text())
    ids = [tokenizer["model"]["vocab"][symbol] for symbol in _PHONEMES]
    return {
        "input_ids": np.array([[0, *ids, 0]]),
        "style": 0.1 * np.random.default_rng(0).standard_normal((1, 256), np.float32),
        "speed": np.ones(1, np.float32),
    }


@cache
def _speech() -> NDArray[np.float32]:
    """The Piper voice, as ONNX Runtime speaks it."""
    (wave,) = onnxruntime.InferenceSession(hf_hub_download(*PIPER)).run(None, piper_phonemes())
    return np.asarray(resample_poly(wave.ravel(), _SPEECH_RATE, 22_050), np.float32)


def speech_chunk() -> Arrays:
    return {
        "input": _speech()[None, 8000:8576],
        "state": np.zeros((2, 1, 128), np.float32),
        "sr": np.array(_SPEECH_RATE),
    }


def speech_chunks() -> Arrays:
    state = np.zeros((1, 1, 128), np.float32)
    return {"input": _speech()[: 32 * 576].reshape(32, 576), "h": state, "c": state}


def transcription() -> Arrays:
    features = WhisperFeatureExtractor()(_speech(), sampling_rate=_SPEECH_RATE, return_tensors="np")
    start = "<|startoftranscript|><|en|><|transcribe|><|notimestamps|> The small"
    begun = _tokens("openai/whisper-tiny", start, add_special_tokens=False)
    return {"input_features": features["input_features"], **_for_decoder(begun)}


def photograph(size: int) -> Arrays:
    return {"pixel_values": photographs(1, size)}


def scan(top: int, bottom: int, height: int, width: int) -> Arrays:
    """Some rows of a printed page."""
    grey = transform.resize(data.page()[top:bottom], (height, width))
    return {"x": np.tile(2 * grey - 1, (1, 3, 1, 1)).astype(np.float32)}


def file_ends() -> Arrays:
    """The first and last kibibyte of this file."""
    content = Path(__file__).read_bytes()
    return {"bytes": np.array([list(content[:1024] + content[-1024:])], np.int32)}


def wines() -> Arrays:
    return {"X": load_wine().data.astype(np.float32)}
