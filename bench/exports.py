"""Exports networks from PyTorch, which is imported only when one is missing from the cache."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench.agreement import Arrays
from bench.inputs import images, noise, photographs, tokens

_SEQUENCES = {"x", "input_ids", "attention_mask", "token_type_ids"}


def pretrained_timm(name: str, path: Path) -> None:
    import timm

    _export(timm.create_model(name, pretrained=True), images(1), ["logits"], path)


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


def seeded_torchvision(name: str, path: Path, **options: Any) -> None:
    import torch
    import torchvision

    torch.manual_seed(0)
    network = torchvision.models.get_model(name, **options).eval()
    calibrate(network, torch.from_numpy(photographs(16)))
    _export(network, images(1), ["logits"], path)


def seeded_network(name: str, size: int | None, outputs: Sequence[str], path: Path) -> None:
    """One of bench.networks, which takes images of `size`, or else sequences."""
    import torch

    from bench import networks

    torch.manual_seed(0)
    network = getattr(networks, name)().eval()
    if size:
        calibrate(network, torch.from_numpy(photographs(4, size)))
    _export(network, images(1, size) if size else noise("x", 1, 8, 40), outputs, path)


def pretrained_transformer(
    kind: str, repository: str, inputs: Sequence[str], output: str, path: Path
) -> None:
    import torch
    import transformers

    class Positional(torch.nn.Module):  # type: ignore[misc]
        def __init__(self, network: Any) -> None:
            super().__init__()
            self.network = network.get_encoder() if network.config.is_encoder_decoder else network

        def forward(self, *tensors: Any) -> Any:
            return self.network(**dict(zip(inputs, tensors, strict=True)))[output]

    examples = {
        **tokens(2, 8, padded=True),
        **noise("input_features", 1, 80, 3000),
        "pixel_values": photographs(1),
    }
    network = Positional(getattr(transformers, kind).from_pretrained(repository))
    _export(network, {name: examples[name] for name in inputs}, [output], path)


def _export(network: Any, example: Arrays, outputs: Sequence[str], path: Path) -> None:
    """Leaves the batch open, and the length of a sequence."""
    import torch

    axes = {name: {0: "batch"} for name in [*example, *outputs]}
    axes |= {name: {0: "batch", 1: "length"} for name in example if name in _SEQUENCES}
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            network.eval(),
            tuple(torch.tensor(array) for array in example.values()),
            str(path),
            input_names=list(example),
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
