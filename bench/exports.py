"""Exports networks from PyTorch, which is imported only when one is missing from the cache."""

import warnings
from pathlib import Path
from typing import Any

from bench.inputs import photographs


def pretrained_timm(name: str, path: Path) -> None:
    import timm

    _export_classifier(timm.create_model(name, pretrained=True), path)


def calibrate(network: Any, images: Any) -> None:
    """With its initial statistics a network's signal dies out, and any output would agree."""
    import torch

    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            torch.nn.init.uniform_(module.weight, 0.5, 1.0)
            torch.nn.init.normal_(module.bias, 0.5, 0.25)
            module.momentum = 1.0
            module.train()
    with torch.no_grad():
        network(images)


def seeded_torchvision(name: str, path: Path) -> None:
    import torch
    import torchvision

    torch.manual_seed(0)
    network = torchvision.models.get_model(name).eval()
    calibrate(network, torch.from_numpy(photographs(16)))
    _export_classifier(network, path)


def _export_classifier(network: Any, path: Path) -> None:
    import torch

    with warnings.catch_warnings(category=DeprecationWarning, action="ignore"):
        torch.onnx.export(
            network.eval(),
            (torch.zeros(1, 3, 224, 224),),
            str(path),
            input_names=["image"],
            output_names=["logits"],
            dynamic_axes={"image": {0: "batch"}, "logits": {0: "batch"}},
            opset_version=17,
            dynamo=False,
        )
