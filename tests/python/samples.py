"""Small models, with their expected results, for the tests of the interfaces."""

import numpy as np
import onnx

from graphs import floats, make_model, node

WEIGHTS = np.array([[1, 0], [0, 1], [2, 0], [0, -1]], np.float32)
BIAS = np.array([0.5, 10], np.float32)
ROWS = np.array([[1, 2, 3, 4], [5, 6, 7, 8]], np.float32)
AFFINE_OF_ROWS = np.array([[7.5, 8], [19.5, 8]], np.float32)


def affine():
    """x [batch, 4] -> y [batch, 2]."""
    return make_model(
        [node("MatMul", "x weights", "product", name="multiply"), node("Add", "product bias", "y")],
        {"x": (np.float32, ["batch", 4])},
        {"y": (np.float32, ["batch", 2])},
        {"weights": WEIGHTS, "bias": BIAS},
        metadata={"author": "Zoë", "classes": "2"},
    )


def sum_and_difference():
    """a [n], b [n] -> sum, difference."""
    vector = (np.float32, ["n"])
    nodes = [node("Add", "a b", "sum"), node("Sub", "a b", "difference")]
    return make_model(nodes, {"a": vector, "b": vector}, {"sum": vector, "difference": vector})


def identity(dtype, shape=None):
    """x -> y, of any shape unless one is given."""
    return make_model([node("Identity", "x", "y")], {"x": (dtype, shape)}, {"y": (dtype, shape)})


def passing_on(kind):
    """x -> y, where `kind` is any TypeProto."""
    model = make_model([node("Identity", "x", "y")], {}, "y")
    model.graph.input.add(name="x", type=kind)
    return model


def layers(count):
    """x [rows, 128] -> y, through that many dense layers."""
    nodes, value = [], "x"
    for layer in range(count):
        nodes.append(node("MatMul", [value, "weights"], f"product{layer}"))
        value = "y" if layer == count - 1 else f"active{layer}"
        nodes.append(node("Sigmoid", f"product{layer}", value))
    matrix = (np.float32, ["rows", 128])
    return make_model(nodes, {"x": matrix}, {"y": matrix}, {"weights": floats(128, 128) / 4})


def endless():
    """A model and an input that take 10^13 operations, in short steps. One row is quick."""
    return layers(4000), np.zeros((80_000, 128), np.float32)


def unsupported():
    nodes = [node("Frobnicate", "x", "h"), node("Relu", "h", "r"), node("Twiddle", "r", "y")]
    return make_model(nodes, {"x": (np.float32, [2])}, {"y": (np.float32, [2])})


def save(model, folder, name="model.onnx", *, external=None):
    """Writes the model, with its weights in the file named by `external` if that is given."""
    path = folder / name
    onnx.save(
        model, path, save_as_external_data=bool(external), location=external, size_threshold=0
    )
    return path


# A model file's content, and a pattern for what its error must say.
BAD_FILES = {
    "empty": (b"", "is empty"),
    "truncated": (layers(1).SerializeToString()[:30_000], "truncated|cut short"),
    "lfs": (
        b"version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 9\n" % (b"0" * 64),
        "Git LFS",
    ),
    "html": (b"<!DOCTYPE html>\n<html><body>Sign in</body></html>\n", "HTML|web page"),
    "text": (b"just some notes about a model\n", "not an? .*model|not ONNX"),
    "unsupported": (unsupported().SerializeToString(), "(?s)Frobnicate.*Twiddle"),
}

# An input for `affine`, and what its error must say.
BAD_INPUTS = {
    "name": ("image", ROWS, r'no input "image".*"x"'),
    "rank": ("x", ROWS[0], r'"x" has shape \[4\], but the model takes \[batch, 4\]'),
    "size": ("x", ROWS[:, :3], r'"x" has shape \[2, 3\], but the model takes \[batch, 4\]'),
    "type": ("x", ROWS.astype(np.complex64), r'"x" is complex64, but the model takes float32'),
    "value": ("x", np.full((1, 4), 2**24 + 1), r'"x" is int64.*float32.*16777217'),
}
