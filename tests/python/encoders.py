"""Random transformer encoders, written in the ways that exporters write them, and odd masks."""

import numpy as np

from graphs import Writer, make_model

LOWEST = float(np.finfo(np.float32).min)
HEADS = 2
MASKS = ("right", "left", "holes", "one empty", "all empty", "full", "fractions")
READERS = ("first", "last", "mean", "query", "all", "first and all", "sum")


class Encoder(Writer):
    """Takes "x" [batch, length, width] and "mask" [batch, length], which is 0 at padding."""

    def __init__(self, seed, *, reader=None, fill=None, width=None):
        super().__init__()
        self.random = np.random.default_rng(seed)
        self.width = width or self.pick(8, 8, 12, 128)
        self.fill = fill or self.pick(LOWEST, LOWEST, LOWEST, -np.inf, -1e4, -3.0)
        self.reader = reader or self.pick(*READERS)
        self.style = self.pick("term", "square", "where", "causal", "biased")
        self.norms_first, self.flattens = self.pick(True, False), self.pick(True, False, False)

        x = "x"
        for _ in range(self.pick(2, 3)):
            x = self.residual(self.residual(x, lambda x: self.attend(x, x)), self.widen)
        inputs = {
            "x": (np.float32, ["batch", "length", self.width]),
            "mask": (np.int64, ["batch", "length"]),
        }
        self.model = make_model(self.nodes, inputs, self.read(x), self.constants)

    def pick(self, *options):
        return options[self.random.integers(len(options))]

    def constant(self, value):
        array = np.asarray(value)
        return super().constant(array.astype(np.float32) if array.dtype == np.float64 else array)

    def linear(self, x, depth, columns):
        weights = self.random.standard_normal((depth, columns)) / np.sqrt(depth)
        return self.op("Add", self.op("MatMul", x, weights), self.random.standard_normal(columns))

    def residual(self, x, branch):
        def norm(x):
            return self.op("LayerNormalization", x, *self.random.standard_normal((2, self.width)))

        if self.norms_first:
            return self.op("Add", x, branch(norm(x)))
        return norm(self.op("Add", branch(x), x))

    def widen(self, x):
        rows = self.op("Reshape", x, [-1, self.width]) if self.flattens else x
        wide = self.op(self.pick("Relu", "Tanh"), self.linear(rows, self.width, 2 * self.width))
        if self.pick(True, False):
            wide = self.op("Mul", wide, self.linear(rows, self.width, 2 * self.width))
        y = self.op("Mul", self.linear(wide, 2 * self.width, self.width), 0.5)
        return self.op("Reshape", y, self.op("Shape", x)) if self.flattens else y

    def masked(self, scores, is_self):
        keys = self.op("Unsqueeze", "mask", [1, 2])
        if self.style == "where":
            hidden = self.op("Expand", self.op("Equal", keys, 0), self.op("Shape", scores))
            return self.op("Where", hidden, self.fill, scores)
        if is_self and self.style == "square":
            keys = self.op("Mul", keys, self.op("Unsqueeze", "mask", [1, 3]))
        if is_self and self.style == "causal":
            keys = self.op("Trilu", self.op("Expand", keys, self.op("Shape", scores)), upper=0)
        shown = self.op("Log", self.op("CastLike", self.op("Max", keys, 1), 0.0))
        return self.op("Add", scores, self.op("Where", self.op("Equal", keys, 0), self.fill, shown))

    def attend(self, queries, x):
        def heads(x, *axes):
            shape = [0, 0, HEADS, self.width // HEADS]
            split = self.op("Reshape", self.linear(x, self.width, self.width), shape)
            return self.op("Transpose", split, perm=axes)

        def through_three_axes(k):
            shape = self.op("Shape", k)
            folded = self.op("Concat", [-1], self.op("Slice", shape, [2], [4]), axis=0)
            turned = self.op("Transpose", self.op("Reshape", k, folded), perm=[0, 2, 1])
            return self.op("Reshape", turned, self.op("Gather", shape, [0, 1, 3, 2]))

        k = through_three_axes(heads(x, 0, 2, 1, 3)) if self.flattens else heads(x, 0, 2, 3, 1)
        scores = self.op("MatMul", heads(queries, 0, 2, 1, 3), k)
        scores = self.op("Div", scores, float(self.width))
        if self.style == "biased":
            scores = self.op("Add", scores, self.random.standard_normal((HEADS, 1, 1)))
        scores = self.masked(scores, is_self=queries == x)
        y = self.op("MatMul", self.op("Softmax", scores, axis=-1), heads(x, 0, 2, 1, 3))
        y = self.op("Reshape", self.op("Transpose", y, perm=[0, 2, 1, 3]), [0, 0, self.width])
        return self.linear(y, self.width, self.width)

    def read(self, x):
        if self.reader == "mean":
            shown = self.op("Expand", self.op("Unsqueeze", "mask", [2]), self.op("Shape", x))
            return [self.op("ReduceSum", self.op("Mul", x, self.op("CastLike", shown, 0.0)), [1])]
        if self.reader == "query":
            return [self.attend(self.op("ReduceMax", "x", axes=[1]), x)]
        if self.reader == "sum":
            return [self.op("ReduceSum", x, [1])]
        if self.reader == "all":
            return [x]
        token = self.op("Gather", x, -1 if self.reader == "last" else 0, axis=1)
        return [self.linear(token, self.width, 3), *([x] if "all" in self.reader else [])]

    def inputs(self, batch, length, kind):
        ends = self.random.integers(1, length + 1, (batch, 1))
        mask = (np.arange(length) < ends).astype(np.int64)
        if kind == "left":
            mask = mask[:, ::-1].copy()
        if kind in ("holes", "fractions"):
            mask *= self.random.integers(0, 2 if kind == "holes" else 4, mask.shape)
        if kind in ("one empty", "all empty", "full"):
            mask[: 1 if kind == "one empty" else batch] = kind == "full"
        x = self.random.standard_normal((batch, length, self.width), np.float32)
        return {"x": x, "mask": mask}
