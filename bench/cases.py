"""What is timed: one row for each case."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bench import workloads
from bench.agreement import Arrays
from bench.inputs import images, noise, photographs, tokens
from bench.models import model_path


class Case(NamedTuple):
    family: str
    name: str
    path: Callable[[], Path]
    calls: Callable[[], Sequence[Arrays]]  # The inputs of each call. They are timed as one.
    original: Callable[[], Path] | None = None  # The float32 model, for a quantised one.


def _sized(family: str, model: str, inputs: Callable[..., Arrays], *sizes: str) -> list[Case]:
    """A size such as "8x128" gives `inputs` its arguments."""
    original, _, precision = model.partition(".")

    def case(size: str) -> Case:
        return Case(
            family,
            f"{model}/{size}",
            partial(model_path, model),
            lambda: [inputs(*map(int, size.split("x")))],
            partial(model_path, original) if precision else None,
        )

    return [case(size) for size in sizes]


def _from_zoo(family: str, name: str) -> Case:
    def case() -> Any:
        from bench.zoo.cases import CASES  # It needs packages that the other cases do not.

        return next(case for case in CASES if case.name == name)

    return Case(family, name.replace(" ", "_"), lambda: case().path(), lambda: [case().inputs()])


_GPT2 = _from_zoo("", "distilgpt2 step, torchscript").path
_3X3, _1X1, _DENSE = "3x3 convolutions", "1x1 convolutions", "dense transformers"
_RAGGED, _SMALL, _SPEECH = "ragged batches", "small and streaming", "decoding and speech"

CASES = [
    *_sized(_3X3, "resnet18", images, "1", "8"),
    *_sized(_3X3, "detector", partial(images, size=640), "1", "8"),
    *_sized(_3X3, "unet", partial(images, size=256), "1", "8"),
    *_sized("mobile", "mobilenet_v2", images, "1", "8"),
    *_sized("mobile", "mobilenet_v3", images, "1", "8"),
    *_sized("mobile", "efficientnet_b0", images, "1", "8"),
    *(_from_zoo("mobile", f"rapidocr {part}") for part in ("det", "rec", "cls")),
    *_sized(_1X1, "resnet50", images, "1", "8"),
    *_sized(_1X1, "convnext_t", images, "1", "8"),
    *_sized(_DENSE, "minilm", tokens, "1x16", "8x16", "1x128", "8x128"),
    *_sized(_DENSE, "bert_base", tokens, "1x128", "8x128"),
    *_sized(_DENSE, "vit_b", lambda batch: {"pixel_values": photographs(batch)}, "1", "8"),
    *_sized(_DENSE, "whisper_encoder", lambda n: noise("input_features", n, 80, 3000), "1"),
    *_sized(_RAGGED, "reranker", workloads.passages, "8", "32"),
    *_sized(_RAGGED, "sentiment", workloads.sentences, "8", "32"),
    *_sized(_SMALL, "perceptron", lambda batch: noise("x", batch, 32), "1", "8"),
    _from_zoo(_SMALL, "silero-vad"),
    *_sized(_SMALL, "lstm", lambda batch, steps: noise("x", batch, steps, 40), "1x1", "1x100"),
    *_sized("quantised", "minilm.quantized", tokens, "1x16", "1x128"),
    *_sized("quantised", "minilm.q4", tokens, "1x16", "1x128"),
    *_sized("quantised", "resnet50.qdq", images, "1", "8"),
    Case(_SPEECH, "distilgpt2/24_tokens", _GPT2, lambda: workloads.decoding(_GPT2(), 24)),
    _from_zoo(_SPEECH, "piper"),
]
