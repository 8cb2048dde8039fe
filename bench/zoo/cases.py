"""What is run: one row for each case."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

from bench.agreement import Arrays
from bench.models import cached, model_path
from bench.zoo import inputs, kokoro

File = Callable[[], Path]


class Case(NamedTuple):
    name: str
    path: File
    inputs: Callable[[], Arrays]
    original: File | None = None  # The float32 model, for one in another precision.
    in_float64: Callable[[], NDArray[Any]] | None = None  # The result, if it is ill-conditioned.
    parts: "Case | None" = None  # What can be checked more strictly than the whole.


def _hub(repository: str, file: str) -> File:
    return lambda: Path(hf_hub_download(repository, file))


def _packaged(package: str, file: str) -> File:
    return lambda: Path(str(distribution(package).locate_file(f"{package}/{file}.onnx")))


def _built(name: str, exporter: str = "") -> File:
    def write(path: Path) -> None:
        from bench.zoo import exports  # PyTorch is slow to import.

        getattr(exports, name)(path, *([exporter == "dynamo"] if exporter else []))

    return partial(cached, f"{name}-{exporter}" if exporter else name, write)


def _exported(exporter: str) -> list[Case]:
    gpt2 = _built("distilgpt2", exporter)
    rows: list[tuple[str, File, Callable[[], Arrays]]] = [
        ("distilgpt2 prompt", gpt2, inputs.gpt2_prompt),
        ("distilgpt2 step", gpt2, partial(inputs.gpt2_next_token, gpt2)),
        ("t5-small", _built("t5_small", exporter), inputs.translation),
        ("whisper-tiny", _built("whisper_tiny", exporter), inputs.transcription),
        ("vit", _built("vit", exporter), partial(inputs.photograph, 224)),
        ("detr", _built("detr", exporter), partial(inputs.photograph, 480)),
        ("ssdlite", _built("ssdlite", exporter), partial(inputs.photograph, 320)),
    ]
    return [Case(f"{name}, {exporter}", path, feed) for name, path, feed in rows]


_MINILM = partial(model_path, "minilm")
_OCR = partial(_packaged, "rapidocr")
_VAD = partial(_packaged, "silero_vad")
_CUT_KOKORO = Case("cut", partial(cached, "kokoro-cut", kokoro.write_cut), kokoro.inputs_of_cut)

CASES = [
    Case("minilm", _MINILM, inputs.sentences),
    *(
        Case(f"minilm {name}", partial(model_path, f"minilm.{name}"), inputs.sentences, _MINILM)
        for name in ("quantized", "fp16", "int8", "uint8", "q4", "q4f16", "bnb4")
    ),
    Case("rapidocr det", _OCR("models/PP-OCRv6_det_small"), partial(inputs.scan, 0, 191, 320, 640)),
    Case("rapidocr rec", _OCR("models/PP-OCRv6_rec_small"), partial(inputs.scan, 8, 38, 48, 608)),
    Case(
        "rapidocr cls",
        _OCR("models/ch_ppocr_mobile_v2.0_cls_mobile"),
        partial(inputs.scan, 8, 38, 48, 192),
    ),
    Case("silero-vad", _VAD("data/silero_vad"), inputs.speech_chunk),
    Case("silero-vad 16k", _VAD("data/silero_vad_16k_op15"), inputs.speech_chunk),
    Case("silero-vad sequence", _VAD("data/silero_vad_16k_sequence"), inputs.speech_chunks),
    Case("magika", _packaged("magika", "models/standard_v3_3/model"), inputs.file_ends),
    Case("piper", _hub(*inputs.PIPER), inputs.piper_phonemes),
    Case(
        "kokoro",
        _hub(*inputs.KOKORO),
        inputs.kokoro_phonemes,
        in_float64=kokoro.waveform_in_float64,
        parts=_CUT_KOKORO,
    ),
    Case("scikit-learn pipeline", _built("pipeline"), inputs.wines),
    *_exported("torchscript"),
    *_exported("dynamo"),
]
