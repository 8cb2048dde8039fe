"""A small detector in the manner of YOLOv8, with seeded weights."""

import numpy as np

from graphs import Writer, floats, make_model, node

CLASSES, BINS, SIZE = 8, 16, 160


class _Writer(Writer):
    def conv(self, x, channels, filters, kernel=3, stride=1, active=True):
        seed = len(self.nodes)
        gain = np.float32(np.sqrt(2.2 / (channels * kernel**2)))
        weights = floats(filters, channels, kernel, kernel, seed=seed) * gain
        bias = floats(filters, seed=seed) * np.float32(0.2)
        y = self.op("Conv", x, weights, bias, strides=[stride] * 2, pads=[kernel // 2] * 4)
        return self.op("Mul", y, self.op("Sigmoid", y)) if active else y

    def split_block(self, x, channels, filters):
        half = filters // 2
        a, b = self.op("Split", self.conv(x, channels, filters, 1), results=2, axis=1)
        c = self.op("Add", b, self.conv(self.conv(b, half, half), half, half))
        return self.conv(self.op("Concat", a, b, c, axis=1), 3 * half, filters, 1)

    def pyramid_pool(self, x, channels):
        levels = [self.conv(x, channels, channels // 2, 1)]
        for _ in range(3):
            levels.append(self.op("MaxPool", levels[-1], kernel_shape=[5, 5], pads=[2] * 4))
        return self.conv(self.op("Concat", *levels, axis=1), 2 * channels, channels, 1)

    def head(self, x, channels):
        y = self.conv(self.conv(x, channels, 32), 32, 4 * BINS + CLASSES, 1, active=False)
        return self.op("Reshape", y, np.int64([0, 4 * BINS + CLASSES, -1]))


def detector():
    """Takes "image" [batch, 3, SIZE, SIZE], and gives "boxes" in pixels and "scores"."""
    w = _Writer()
    x = w.conv(w.conv(w.conv("image", 3, 16, stride=2), 16, 32, stride=2), 32, 32, stride=2)
    fine = w.split_block(x, 32, 32)
    coarse = w.pyramid_pool(w.split_block(w.conv(fine, 32, 64, stride=2), 64, 64), 64)
    enlarged = w.op("Resize", coarse, "", np.float32([1, 1, 2, 2]), mode="nearest")
    fine = w.split_block(w.op("Concat", enlarged, fine, axis=1), 96, 32)
    heads = w.op("Concat", w.head(fine, 32), w.head(coarse, 64), axis=2)
    bins, logits = w.op("Split", heads, np.int64([4 * BINS, CLASSES]), results=2, axis=1)

    # Each side's distance from its cell is the mean of a distribution over BINS.
    bins = w.op("Transpose", w.op("Reshape", bins, np.int64([0, 4, BINS, -1])), perm=[0, 2, 1, 3])
    steps = np.arange(BINS, dtype=np.float32).reshape(1, BINS, 1, 1)
    sides = w.op(
        "Reshape", w.op("Conv", w.op("Softmax", bins, axis=1), steps), np.int64([0, 4, -1])
    )
    before, after = w.op("Split", sides, results=2, axis=1)
    cells = [np.indices((SIZE // s, SIZE // s), np.float32).reshape(2, -1) + 0.5 for s in (8, 16)]
    strides = np.repeat(np.float32([8, 16]), [grid.shape[1] for grid in cells])
    centres = np.concatenate(cells, axis=1)
    corners = w.op("Concat", w.op("Sub", centres, before), w.op("Add", centres, after), axis=1)
    w.nodes += [
        node("Mul", [corners, w.constant(strides)], "boxes"),
        node("Sigmoid", logits, "scores"),
    ]
    inputs = {"image": (np.float32, ["batch", 3, SIZE, SIZE])}
    return make_model(w.nodes, inputs, "boxes scores", w.constants)
