"""The networks of the GPU benchmark, with seeded weights, so that nothing is downloaded."""

import warnings
from pathlib import Path
from typing import Any

import torch
import torchvision
from torch import nn
from torch.nn import functional

from bench.inputs import tokens

_WIDTH, _HEADS, _LAYERS, _VOCABULARY, _POSITIONS, _LENGTH = 768, 12, 12, 30522, 512, 128


class _Layer(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.qkv = nn.Linear(_WIDTH, 3 * _WIDTH)
        self.mix = nn.Linear(_WIDTH, _WIDTH)
        self.up = nn.Linear(_WIDTH, 4 * _WIDTH)
        self.down = nn.Linear(4 * _WIDTH, _WIDTH)
        self.norms = nn.ModuleList(nn.LayerNorm(_WIDTH, eps=1e-12) for _ in range(2))

    def forward(self, x: Any, mask: Any) -> Any:
        batch, length, _ = x.shape
        q, k, v = (
            part.view(batch, length, _HEADS, _WIDTH // _HEADS).transpose(1, 2)
            for part in self.qkv(x).split(_WIDTH, dim=-1)
        )
        heads = functional.scaled_dot_product_attention(q, k, v, attn_mask=mask)
        x = self.norms[0](x + self.mix(heads.transpose(1, 2).reshape(batch, length, _WIDTH)))
        return self.norms[1](x + self.down(functional.gelu(self.up(x))))


class _Bert(nn.Module):  # type: ignore[misc]
    """BERT-base as PyTorch runs it best: one product for Q, K and V, and its fused attention."""

    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(_VOCABULARY, _WIDTH)
        self.types = nn.Embedding(2, _WIDTH)
        self.positions = nn.Parameter(torch.randn(_POSITIONS, _WIDTH))
        self.norm = nn.LayerNorm(_WIDTH, eps=1e-12)
        self.layers = nn.ModuleList(_Layer() for _ in range(_LAYERS))

    def forward(self, input_ids: Any, attention_mask: Any, token_type_ids: Any) -> Any:
        x = self.words(input_ids) + self.types(token_type_ids)
        x = self.norm(x + self.positions[: input_ids.shape[1]])
        mask = (1 - attention_mask[:, None, None, :].to(x.dtype)) * torch.finfo(x.dtype).min
        for layer in self.layers:
            x = layer(x, mask)
        return x


def _resnet50() -> Any:
    network = torchvision.models.resnet50()
    # With its initial statistics the signal dies out or explodes, and any output would agree.
    for name, module in network.named_modules():
        if isinstance(module, nn.BatchNorm2d):
            nn.init.constant_(module.weight, 0.25 if name.endswith("bn3") else 1.0)
            nn.init.normal_(module.bias, 0, 0.25)
            module.momentum = 1.0
    with torch.no_grad():
        network.train()(*make_inputs("resnet50", 8).values())
    return network


NETWORKS = {"resnet50": _resnet50, "bert-base": _Bert}


def make_network(name: str) -> Any:
    torch.manual_seed(0)
    return NETWORKS[name]().eval()


def make_inputs(name: str, batch: int) -> dict[str, Any]:
    if name == "resnet50":
        seeded = torch.Generator().manual_seed(batch)
        return {"image": torch.randn(batch, 3, 224, 224, generator=seeded)}
    return {key: torch.from_numpy(v) for key, v in tokens(batch, _LENGTH, padded=True).items()}


def export(name: str, network: Any, path: Path) -> None:
    inputs = make_inputs(name, 2)
    varying = {0: "batch"} if name == "resnet50" else {0: "batch", 1: "length"}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            tuple(inputs.values()),
            str(path),
            input_names=list(inputs),
            output_names=["y"],
            dynamic_axes=dict.fromkeys(inputs, varying),
            opset_version=17,
            dynamo=False,
        )
