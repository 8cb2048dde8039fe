"""The files that the tests and the docs of the Ruby and Rust bindings run."""

import functools
import json

import numpy as np
import onnx
import pandas as pd
import xgboost
from onnx import TensorProto, helper

import samples
from graphs import importing, make_model, node
from loops import looping

NUMBER_TYPES = [
    np.dtype(helper.tensor_dtype_to_np_dtype(element))
    for element in sorted(set(TensorProto.DataType.values()) - {0, TensorProto.STRING})
]
CITIES = ["Lima", "Oslo", "Zug"]
PEOPLE = {"age": np.array([20, np.nan, 65.5]), "city": np.array(["Zug", "Lima", "Oslo"], object)}
PEOPLE_AS_CODES = np.array([[20, 2], [np.nan, 0], [65.5, 1]])

_FLOATS = helper.make_tensor_type_proto(TensorProto.FLOAT, None)


def _frame(age, city):
    return pd.DataFrame({"age": age, "city": pd.Categorical(city, CITIES)})


@functools.cache
def _forest():
    rng = np.random.default_rng(0)
    age, city = rng.uniform(18, 80, 200), rng.integers(0, 3, 200)
    frame = _frame(age, np.array(CITIES)[city])
    forest = xgboost.XGBRegressor(n_estimators=5, max_depth=3, enable_categorical=True, n_jobs=1)
    return forest.fit(frame, age / 10 + 3 * (city == 1))


def scores_of_people():
    return _forest().predict(_frame(**PEOPLE))


def _custom(operator, dtype, **attributes):
    call = node(operator, "x", "y", name="mine", domain="ai.onnx.contrib", **attributes)
    return importing(make_model([call], {"x": (dtype, ["n"])}, "y"), "ai.onnx.contrib")


def _classes():
    zipped = node("ZipMap", "x", "y", domain="ai.onnx.ml", classlabels_strings=["cat", "dog"])
    return importing(make_model([zipped], {"x": (np.float32, ["n", 2])}, "y"), "ai.onnx.ml")


def _vision(shape, axes):
    """The mean of each channel."""
    return make_model(
        [node("ReduceMean", "images", "scores", axes=axes, keepdims=0)],
        {"images": (np.float32, shape)},
        {"scores": (np.float32, ["batch", 3])},
        metadata={"names": "{0: 'red', 1: 'green', 2: 'blue'}", "version": "8.1"},
    )


def save_all(folder):
    scalar = helper.make_tensor_type_proto(TensorProto.FLOAT, [])
    models = {
        "model": samples.affine(),
        "two": samples.sum_and_difference(),
        "unsupported": samples.unsupported(),
        "loop": looping([node("Add", "h x", "next")]),
        "string": samples.identity(object),
        "sequence": samples.passing_on(helper.make_sequence_type_proto(_FLOATS)),
        "optional": samples.passing_on(helper.make_optional_type_proto(_FLOATS)),
        "map": samples.passing_on(helper.make_map_type_proto(TensorProto.STRING, scalar)),
        "classes": _classes(),
        "detector": _vision(["batch", 3, "height", "width"], [2, 3]),
        "channels_last": _vision(["batch", 8, 6, 3], [1, 2]),
        "scale": _custom("Scale", np.float32, by=2.5),
        "shout": _custom("Shout", object, ending="!"),
        **{dtype.name: samples.identity(dtype) for dtype in NUMBER_TYPES},
    }
    for name, model in models.items():
        onnx.save(model, folder / f"{name}.onnx")
    samples.save(samples.affine(), folder, "external.onnx", external="weights.bin")
    (folder / "notes.txt").write_bytes(samples.BAD_FILES["text"][0])
    _forest().save_model(folder / "forest.json")
    (folder / "scores.json").write_text(json.dumps(scores_of_people().tolist()))
    return folder
