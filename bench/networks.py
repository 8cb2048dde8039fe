"""Architectures that no pinned package has, with the layer sizes of the published ones."""

from typing import Any

import torch
from torch import nn


def _conv(channels: int, filters: int, kernel: int, stride: int = 1, active: Any = nn.SiLU) -> Any:
    conv = nn.Conv2d(channels, filters, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(filters), active())


class _SplitBlock(nn.Module):  # type: ignore[misc]
    """Half the channels go through a row of bottlenecks, and every result is joined at the end."""

    def __init__(self, channels: int, filters: int, depth: int = 1, residual: bool = False) -> None:
        super().__init__()
        half = filters // 2
        self.residual = residual
        self.enter = _conv(channels, filters, 1)
        self.steps = nn.ModuleList(
            nn.Sequential(_conv(half, half, 3), _conv(half, half, 3)) for _ in range(depth)
        )
        self.leave = _conv((2 + depth) * half, filters, 1)

    def forward(self, x: Any) -> Any:
        parts = list(self.enter(x).chunk(2, 1))
        for step in self.steps:
            parts.append(parts[-1] + step(parts[-1]) if self.residual else step(parts[-1]))
        return self.leave(torch.cat(parts, 1))


class Detector(nn.Module):  # type: ignore[misc]
    """Shaped as YOLOv8n. Gives boxes in pixels, and a score for each of 80 classes."""

    BINS, CLASSES = 16, 80

    def __init__(self) -> None:
        super().__init__()
        self.stem = _conv(3, 16, 3, 2)
        self.stages = nn.ModuleList(
            nn.Sequential(_conv(width // 2, width, 3, 2), _SplitBlock(width, width, depth, True))
            for width, depth in [(32, 1), (64, 2), (128, 2), (256, 1)]
        )
        self.before_pools, self.after_pools = _conv(256, 128, 1), _conv(512, 256, 1)
        self.up = nn.ModuleList([_SplitBlock(384, 128), _SplitBlock(192, 64)])
        self.shrink = nn.ModuleList([_conv(64, 64, 3, 2), _conv(128, 128, 3, 2)])
        self.down = nn.ModuleList([_SplitBlock(192, 128), _SplitBlock(384, 256)])
        self.box_heads, self.class_heads = (
            nn.ModuleList(
                nn.Sequential(_conv(width, size, 3), _conv(size, size, 3), nn.Conv2d(size, size, 1))
                for width in (64, 128, 256)
            )
            for size in (4 * self.BINS, self.CLASSES)
        )

    def _levels(self, image: Any) -> list[Any]:
        levels = [self.stem(image)]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        pooled = [self.before_pools(levels[-1])]
        for _ in range(3):
            pooled.append(nn.functional.max_pool2d(pooled[-1], 5, 1, 2))
        coarse = [self.after_pools(torch.cat(pooled, 1))]
        for block, finer in zip(self.up, (levels[3], levels[2]), strict=True):
            enlarged = nn.functional.interpolate(coarse[-1], scale_factor=2)
            coarse.append(block(torch.cat([enlarged, finer], 1)))
        levels = [coarse.pop()]
        for shrink, block in zip(self.shrink, self.down, strict=True):
            levels.append(block(torch.cat([shrink(levels[-1]), coarse.pop()], 1)))
        return levels

    def forward(self, image: Any) -> tuple[Any, Any]:
        heads = zip(self._levels(image), self.box_heads, self.class_heads, strict=True)
        cells = torch.cat([torch.cat([box(x), kind(x)], 1).flatten(2) for x, box, kind in heads], 2)
        bins, logits = cells.split([4 * self.BINS, self.CLASSES], 1)
        shares = bins.unflatten(1, (4, self.BINS)).transpose(1, 2).softmax(1)
        steps = torch.arange(self.BINS, dtype=torch.float32).view(1, -1, 1, 1)
        before, after = nn.functional.conv2d(shares, steps).squeeze(1).chunk(2, 1)
        grids = [torch.cartesian_prod(*[torch.arange(640 // s) + 0.5] * 2) for s in (8, 16, 32)]
        centres = torch.cat(grids).T
        strides = torch.cat([torch.full([(640 // s) ** 2], float(s)) for s in (8, 16, 32)])
        return torch.cat([centres - before, centres + after], 1) * strides, logits.sigmoid()


class UNet(nn.Module):  # type: ignore[misc]
    """Five levels of 32 to 512 channels."""

    def __init__(self) -> None:
        super().__init__()

        def pair(channels: int, filters: int) -> Any:
            return nn.Sequential(*(_conv(c, filters, 3, 1, nn.ReLU) for c in (channels, filters)))

        widths = [32, 64, 128, 256]
        self.first = pair(3, 32)
        self.down = nn.ModuleList(nn.Sequential(nn.MaxPool2d(2), pair(w, 2 * w)) for w in widths)
        self.enlarge = nn.ModuleList(nn.ConvTranspose2d(2 * w, w, 2, 2) for w in widths[::-1])
        self.up = nn.ModuleList(pair(2 * w, w) for w in widths[::-1])
        self.last = nn.Conv2d(32, 1, 1)

    def forward(self, image: Any) -> Any:
        levels = [self.first(image)]
        for step in self.down:
            levels.append(step(levels[-1]))
        x = levels.pop()
        for enlarge, step in zip(self.enlarge, self.up, strict=True):
            x = step(torch.cat([enlarge(x), levels.pop()], 1))
        return self.last(x)


class Recurrent(nn.Module):  # type: ignore[misc]
    """Classifies a sequence of 40 features with two LSTM layers of 128."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(40, 128, 2, batch_first=True)
        self.last = nn.Linear(128, 12)

    def forward(self, x: Any) -> Any:
        return self.last(self.lstm(x)[0][:, -1])
