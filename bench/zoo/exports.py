"""Networks as PyTorch's two exporters write them, and a scikit-learn pipeline."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from unittest import mock

import onnx
import torch
import torchvision
import transformers
from skl2onnx import to_onnx
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench.agreement import Arrays
from bench.exports import calibrate
from bench.inputs import photographs
from bench.zoo import inputs


class _Wrapped(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, network: Any, function: Callable[..., Sequence[Any]]) -> None:
        super().__init__()
        self.network = network
        self.function = function

    def forward(self, *tensors: Any) -> tuple[Any, ...]:
        return tuple(self.function(*tensors))


def _export(
    network: Any,
    function: Callable[..., Sequence[Any]],
    example: Arrays,
    varying: dict[str, int],
    path: Path,
    dynamo: bool,
) -> None:
    """`varying` gives, for some inputs, the axis whose size is left open."""
    if dynamo:
        axes = [{varying[x]: torch.export.Dim.DYNAMIC} if x in varying else {} for x in example]
        options: dict[str, Any] = {"dynamic_shapes": (tuple(axes),), "external_data": False}
    else:
        named = {name: {axis: f"{name}_length"} for name, axis in varying.items()}
        options = {"dynamic_axes": named, "opset_version": 17}
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            _Wrapped(network, function).eval(),
            tuple(torch.tensor(array) for array in example.values()),
            str(path),
            input_names=list(example),
            dynamo=dynamo,
            verbose=False,
            **options,
        )


def _pretrained(
    kind: str, repository: str, example: Arrays, results: str, path: Path, dynamo: bool
) -> None:
    network = getattr(transformers, kind).from_pretrained(repository)
    network.config.use_cache = False

    def function(*tensors: Any) -> list[Any]:
        outputs = network(**dict(zip(example, tensors, strict=True)))
        return [outputs[name] for name in results.split()]

    varying = {name: 1 for name, array in example.items() if array.ndim == 2}
    _export(network, function, example, varying, path, dynamo)


def distilgpt2(path: Path, dynamo: bool) -> None:
    network = transformers.GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2")

    def function(ids: Any, mask: Any, *past: Any) -> list[Any]:
        cache = transformers.DynamicCache(list(zip(past[::2], past[1::2], strict=True)))
        logits = network(input_ids=ids, attention_mask=mask, past_key_values=cache).logits
        return [logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))]

    example = {
        "input_ids": torch.ones(1, 3, dtype=torch.int64).numpy(),
        "attention_mask": torch.ones(1, 8, dtype=torch.int64).numpy(),
        **{f"past{i}": torch.zeros(1, 12, 5, 64).numpy() for i in range(12)},
    }
    varying = {name: array.ndim // 2 for name, array in example.items()}
    _export(network, function, example, varying, path, dynamo)


def t5_small(path: Path, dynamo: bool) -> None:
    kind = "T5ForConditionalGeneration"
    _pretrained(kind, "google-t5/t5-small", inputs.translation(), "logits", path, dynamo)


def whisper_tiny(path: Path, dynamo: bool) -> None:
    kind = "WhisperForConditionalGeneration"
    _pretrained(kind, "openai/whisper-tiny", inputs.transcription(), "logits", path, dynamo)


def vit(path: Path, dynamo: bool) -> None:
    kind = "ViTForImageClassification"
    _pretrained(kind, "google/vit-base-patch16-224", inputs.photograph(224), "logits", path, dynamo)


def detr(path: Path, dynamo: bool) -> None:
    kind, results = "DetrForObjectDetection", "logits pred_boxes"
    _pretrained(kind, "facebook/detr-resnet-50", inputs.photograph(480), results, path, dynamo)


def _batched_nms(boxes: Any, scores: Any, labels: Any, threshold: float) -> Any:
    """Without torchvision's test for no boxes, which torch.export cannot follow."""
    apart = boxes + 1000 * labels.to(boxes)[:, None]  # So that no two classes' boxes overlap.
    return torchvision.ops.nms(apart, scores, threshold)


def ssdlite(path: Path, dynamo: bool) -> None:
    """Seeded weights, with statistics from photographs, and NonMaxSuppression in the graph."""
    torch.manual_seed(0)
    network = torchvision.models.detection.ssdlite320_mobilenet_v3_large(
        weights_backbone=None, num_classes=4, detections_per_img=20
    ).eval()
    calibrate(network, torch.from_numpy(photographs(8, 320)))

    def function(images: Any) -> list[Any]:
        return list(network([images[0]])[0].values())

    patch = mock.patch("torchvision.ops.boxes.batched_nms", _batched_nms)
    with patch if dynamo else nullcontext():
        _export(network, function, inputs.photograph(320), {}, path, dynamo)


def pipeline(path: Path) -> None:
    steps = make_pipeline(SimpleImputer(), StandardScaler(), PCA(5), LogisticRegression())
    table = inputs.wines()["X"]
    onnx.save(to_onnx(steps.fit(table, load_wine().target), table), path)
