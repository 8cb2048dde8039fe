"""The models that are timed and tested: fetched by name, or built once into a cache."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper

from bench import exports
from bench.precisions import PRECISIONS

CACHE = Path(os.environ.get("SPRAT_MODEL_CACHE") or Path(__file__).parents[1] / ".cache")


def _perceptron(path: Path) -> None:
    """Three layers, so small that the cost of a call is most of its time."""
    random = np.random.default_rng(0)
    nodes: list[onnx.NodeProto] = []
    weights: list[onnx.TensorProto] = []
    value = "x"
    for layer, (columns, rows) in enumerate([(32, 64), (64, 64), (64, 10)]):
        if layer > 0:
            nodes.append(helper.make_node("Relu", [value], [value := f"active{layer}"]))
        matrix = random.standard_normal((rows, columns), np.float32) / columns**0.5
        bias = random.standard_normal(rows, np.float32)
        names = [f"weight{layer}", f"bias{layer}"]
        weights += map(numpy_helper.from_array, (matrix, bias), names)
        nodes.append(helper.make_node("Gemm", [value, *names], [value := f"y{layer}"], transB=1))
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["batch", 32])
    y = helper.make_tensor_value_info(value, onnx.TensorProto.FLOAT, ["batch", 10])
    graph = helper.make_graph(nodes, "perceptron", [x], [y], weights)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


# Name -> repository and file on Hugging Face.
PUBLISHED = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm.quantized": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
}

_TEXT = ["input_ids", "attention_mask", "token_type_ids"]
_CLASSIFIER, _STATES = "AutoModelForSequenceClassification", "last_hidden_state"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def _transformer(*arguments: Any) -> Callable[[Path], None]:
    return partial(exports.pretrained_transformer, *arguments)


# Name -> a function that writes the file.
BUILT: dict[str, Callable[[Path], None]] = {
    "resnet18": partial(exports.pretrained_timm, "resnet18.a1_in1k"),
    "resnet50": partial(exports.pretrained_timm, "resnet50.a1_in1k"),
    "mobilenet_v2": partial(exports.seeded_torchvision, "mobilenet_v2"),
    "efficientnet_b0": partial(exports.seeded_torchvision, "efficientnet_b0"),
    "mobilenet_v3": partial(exports.seeded_torchvision, "mobilenet_v3_large"),
    # With the initial layer scale of 1e-6, no fault inside a block would show.
    "convnext_t": partial(exports.seeded_torchvision, "convnext_tiny", layer_scale=0.5),
    "detector": partial(exports.seeded_network, "Detector", 640, ["boxes", "scores"]),
    "unet": partial(exports.seeded_network, "UNet", 256, ["logits"]),
    "lstm": partial(exports.seeded_network, "Recurrent", None, ["logits"]),
    "bert_base": _transformer("AutoModel", "google-bert/bert-base-uncased", _TEXT, _STATES),
    "vit_b": _transformer(
        "AutoModelForImageClassification", "google/vit-base-patch16-224", ["pixel_values"], "logits"
    ),
    "whisper_encoder": _transformer(
        "AutoModel", "openai/whisper-tiny", ["input_features"], _STATES
    ),
    "reranker": _transformer(_CLASSIFIER, RERANKER, _TEXT, "logits"),
    "sentiment": _transformer(_CLASSIFIER, SENTIMENT, _TEXT[:2], "logits"),
    "perceptron": _perceptron,
}


def cached(name: str, write: Callable[[Path], None]) -> Path:
    path = CACHE / f"{name}.onnx"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        # An interrupted export must not leave a file that the next run would trust.
        with TemporaryDirectory(dir=CACHE) as folder:
            unfinished = Path(folder, path.name)
            write(unfinished)
            unfinished.replace(path)
    return path


def model_path(name: str) -> Path:
    """A name such as "minilm.q4" is a model in one of the PRECISIONS."""
    if name in PUBLISHED:
        return Path(hf_hub_download(*PUBLISHED[name]))
    original, _, precision = name.partition(".")
    if precision:
        return cached(name, lambda path: PRECISIONS[precision](model_path(original), path))
    return cached(name, BUILT[name])
