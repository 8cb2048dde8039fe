"""What is timed: one row for each case."""

from collections.abc import Callable
from typing import NamedTuple

from bench.agreement import Arrays
from bench.inputs import images, noise, tokens


class Case(NamedTuple):
    family: str
    model: str  # A name from bench.models.
    size: str
    inputs: Callable[[], Arrays]

    @property
    def name(self) -> str:
        return f"{self.model}/{self.size}"


CASES = [
    Case("3x3 convolutions", "resnet18", "1", lambda: images(1)),
    Case("3x3 convolutions", "resnet18", "8", lambda: images(8)),
    Case("1x1 convolutions", "resnet50", "1", lambda: images(1)),
    Case("1x1 convolutions", "resnet50", "8", lambda: images(8)),
    Case("mobile", "mobilenet_v2", "1", lambda: images(1)),
    Case("mobile", "mobilenet_v2", "8", lambda: images(8)),
    Case("mobile", "efficientnet_b0", "1", lambda: images(1)),
    Case("mobile", "efficientnet_b0", "8", lambda: images(8)),
    Case("transformers", "minilm", "1x16", lambda: tokens(1, 16)),
    Case("transformers", "minilm", "1x128", lambda: tokens(1, 128)),
    Case("transformers", "minilm", "1x512", lambda: tokens(1, 512)),
    Case("transformers", "minilm", "8x128", lambda: tokens(8, 128)),
    Case("transformers", "minilm", "32x64-padded", lambda: tokens(32, 64, padded=True)),
    Case("small", "perceptron", "1", lambda: noise("x", 1, 32)),
]
