"""The examples in the README and docs/, and the files that they speak of."""

import re
import tarfile
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

import samples
from graphs import floats, make_model, node
from processes import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]


class Example(NamedTuple):
    page: str
    code: str


def examples(*languages):
    blocks = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
    return [
        Example(page.name, code)
        for page in PAGES
        for language, code in blocks.findall(page.read_text())
        if language in languages
    ]


def classifier(name="image", side=224):
    """[batch, 3, side, side] -> logits [batch, 1000], by way of a tensor of ResNet-50's."""
    inner = "/layer3/layer3.5/act3/Relu_output_0"
    nodes = [
        node("Relu", name, inner),
        node("ReduceMean", inner, "means", axes=[2, 3], keepdims=0),
        node("MatMul", "means weights", "logits"),
    ]
    inputs = {name: (np.float32, ["batch", 3, side, side])}
    outputs = {"logits": (np.float32, ["batch", 1000])}
    return make_model(nodes, inputs, outputs, {"weights": floats(3, 1000)})


def write_forests(folder):
    import lightgbm
    import xgboost

    frame = pd.DataFrame(floats(100, 3), columns=["age", "income", "debt"])
    target = frame.sum(axis=1)
    xgboost.XGBRegressor(n_estimators=2, n_jobs=1).fit(frame, target).save_model(
        folder / "model.ubj"
    )
    settings = {"verbose": -1, "num_threads": 1}
    lightgbm.train(settings, lightgbm.Dataset(frame, target), 2).save_model(folder / "model.txt")
    frame.to_csv(folder / "rows.csv", index_label="id")
    (folder / "rows").mkdir()
    frame.reset_index(names="id").to_parquet(folder / "rows/all.parquet")


def write_networks(folder):
    """Small stand-ins, with the inputs and outputs that the examples name."""
    from extension_graphs import custom, with_domains

    samples.save(classifier(side="side"), folder)
    samples.save(classifier(), folder, "resnet50.onnx")
    samples.save(samples.affine(), folder, "perceptron.onnx")
    tokens = dict.fromkeys(["input_ids", "attention_mask"], (np.int64, ["batch", "tokens"]))
    samples.save(make_model([node("Mul", tokens, "y")], tokens, "y"), folder, "encoder.onnx")
    scaling = make_model([custom("Scale", "x", "y", by=2.0)], {"x": (np.float32, None)}, "y")
    samples.save(with_domains(scaling), folder, "scaling.onnx")
    for name in ("model_folder", "resnet_compiled"):
        (folder / name).mkdir()
        path = samples.save(classifier("data"), folder / name)
    with tarfile.open(folder / "model.tar.gz", "w:gz") as archive:
        archive.add(path, path.name)

    np.save(folder / "x.npy", floats(1, 3, 224, 224))
    np.save(folder / "ids.npy", [[101, 7, 102]])
    np.save(folder / "mask.npy", [[1, 1, 1]])
    Image.new("RGB", (320, 300), "grey").save(folder / "cat.jpg")
    (folder / "imagenet.txt").write_text("".join(f"class {i}\n" for i in range(1000)))
