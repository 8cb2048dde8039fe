"""ResNet-18 and MobileNetV2, layer for layer, with seeded weights and with no need of PyTorch."""

import numpy as np

from graphs import Writer, floats, make_model, node
from oracle import oracle

SIZE, CLASSES = 64, 1000


class _Writer(Writer):
    """Runs each node on a sample as it is added, so that BatchNorm gets that sample's statistics.

    With any others the signal would die out or explode, and any output would agree.
    """

    def __init__(self):
        super().__init__()
        self.sample = {"image": floats(8, 3, SIZE, SIZE)}

    def op(self, operator, *operands, **attributes):
        y = super().op(operator, *operands, **attributes)
        given = {x: self.sample.get(x, self.constants.get(x)) for x in self.nodes[-1].input}
        self.sample |= oracle(make_model(self.nodes[-1:], given, y))(given)
        return y

    def channels(self, x):
        return self.sample[x].shape[1]

    def conv(self, x, filters, kernel, stride=1, group=1):
        seed = len(self.nodes)
        weights = floats(filters, self.channels(x) // group, kernel, kernel, seed=seed)
        y = self.op("Conv", x, weights, strides=[stride] * 2, pads=[kernel // 2] * 4, group=group)
        scale, shift = (
            0.75 + floats(filters, seed=seed) / 8,
            0.5 + floats(filters, seed=seed + 1) / 4,
        )
        mean, variance = self.sample[y].mean((0, 2, 3)), self.sample[y].var((0, 2, 3))
        return self.op("BatchNormalization", y, scale, shift, mean, variance)

    def relu6(self, x):
        return self.op("Clip", x, np.array(0, np.float32), np.array(6, np.float32))

    def classifier(self, x):
        weights = floats(CLASSES, self.channels(x)) / np.float32(np.sqrt(self.channels(x)))
        features = self.op("Flatten", self.op("GlobalAveragePool", x))
        operands = [features, self.constant(weights), self.constant(floats(CLASSES) / 10)]
        self.nodes.append(node("Gemm", operands, "logits", transB=1))
        image = {"image": (np.float32, ["batch", 3, SIZE, SIZE])}
        return make_model(self.nodes, image, "logits", self.constants)


def resnet18():
    w = _Writer()
    x = w.op("Relu", w.conv("image", 64, 7, stride=2))
    x = w.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for filters in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = filters // w.channels(x)
        y = w.conv(w.op("Relu", w.conv(x, filters, 3, stride)), filters, 3)
        x = w.op("Relu", w.op("Add", y, x if stride == 1 else w.conv(x, filters, 1, stride)))
    return w.classifier(x)


def mobilenet_v2():
    w = _Writer()
    x = w.relu6(w.conv("image", 32, 3, stride=2))
    # Expansion, filters, blocks, and the first block's stride.
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2)]
    stages += [(6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]
    for expansion, filters, blocks, stride in stages:
        for block in range(blocks):
            wide = expansion * w.channels(x)
            y = x if expansion == 1 else w.relu6(w.conv(x, wide, 1))
            y = w.relu6(w.conv(y, wide, 3, stride if block == 0 else 1, group=wide))
            y = w.conv(y, filters, 1)
            x = y if block == 0 else w.op("Add", x, y)
    return w.classifier(w.relu6(w.conv(x, 1280, 1)))
