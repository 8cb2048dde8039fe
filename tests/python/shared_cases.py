"""The cases that C, Python, Ruby and Rust must all answer alike, on binding_models.py's files.

A value is an array, a list (a sequence), a dict (a map), None (an empty optional) or a Table.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from binding_models import NUMBER_TYPES, PEOPLE, PEOPLE_AS_CODES, scores_of_people
from graphs import floats
from loops import FOR_EVER
from samples import AFFINE_OF_ROWS, ROWS, WEIGHTS


class Table(NamedTuple):
    columns: dict


class Refusal(NamedTuple):
    kind: str
    pattern: str


@dataclass
class Case:
    path: str
    inputs: dict
    expected: dict | Refusal
    device: str = "cpu"
    memory_limit: int = 0
    load_outputs: tuple = ()
    shapes: dict = field(default_factory=dict)
    timeout: float = 0
    outputs: tuple = ()


def passed_on(name, value):
    return Case(f"{name}.onnx", {"x": value}, {"y": value})


def converted(dtype, given):
    return Case(f"{dtype}.onnx", {"x": given}, {"y": given.astype(dtype)})


def refused(name, given, pattern, **options):
    return Case(f"{name}.onnx", {"x": given}, Refusal("Input", pattern), **options)


def every_kind_of(dtype):
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return np.array([[limits.min, 0], [limits.max, 1]], dtype)
    if dtype.kind == "c":
        return np.array([[1 + 2j, -0.25j], [np.inf, 3]], dtype)
    if dtype.name in ("float16", "bfloat16", "float32", "float64"):
        return np.array([[0.1, -0.0, 1e-7], [np.inf, -np.inf, np.nan]]).astype(dtype)
    return np.array([[1, 1], [1, 2 if dtype.name.startswith("float") else 0]], np.float32).astype(
        dtype
    )


A, B = floats(5, seed=1), floats(5, seed=2)
BOTH = {"a": A, "b": B}
AFFINE = {"y": AFFINE_OF_ROWS}
BATCHES = {"x": [(1, 2, 2), None]}
SCORES = {"prediction": scores_of_people()}
TEXTS = np.array([["", "naïve 🐟"], ["two words", "zero\0inside"]], object)

CASES = {
    **{dtype.name: passed_on(dtype.name, every_kind_of(dtype)) for dtype in NUMBER_TYPES},
    "strings": passed_on("string", TEXTS),
    "scalar": passed_on("float32", np.array(2.5, np.float32)),
    "no elements": passed_on("float32", np.zeros((0, 3), np.float32)),
    "sequence": passed_on("sequence", [A, floats(2, 2)]),
    "empty sequence": passed_on("sequence", []),
    "map": passed_on("map", {"a": 0.5, "é": -2.0}),
    "optional": passed_on("optional", A),
    "empty optional": passed_on("optional", None),
    "sequence of maps": Case(
        "classes.onnx",
        {"x": np.float32([[0.25, 0.75], [1, 0]])},
        {"y": [{"cat": 0.25, "dog": 0.75}, {"cat": 1.0, "dog": 0.0}]},
    ),
    "affine": Case("model.onnx", {"x": ROWS}, AFFINE),
    "external weights": Case("external.onnx", {"x": ROWS}, AFFINE),
    "inputs in any order": Case("two.onnx", {"b": B, "a": A}, {"sum": A + B, "difference": A - B}),
    "chosen output": Case("two.onnx", BOTH, {"difference": A - B}, outputs=("difference",)),
    "inner tensor": Case(
        "model.onnx", {"x": ROWS}, {"product": ROWS @ WEIGHTS}, load_outputs=("product",)
    ),
    "inside a range": Case("model.onnx", {"x": ROWS}, AFFINE, shapes=BATCHES),
    "loop": Case("loop.onnx", {"x": ROWS, "trips": np.array(3)}, {"y": 4 * ROWS}),
    "double is rounded": converted("float32", np.array([0.1, 1e-50, 2**24 + 1])),
    "double is rounded to half": converted("float16", np.array([0.1, 2049])),
    "whole float is an integer": converted("int8", np.array([-128.0, 127.0])),
    "integer is a float": converted("float32", np.array([2**24, -(2**62)])),
    "integer is a bool": converted("bool", np.array([0, 1])),
    "bool is a number": converted("float32", np.array([True, False])),
    "forest on a matrix": Case("forest.json", {"data": PEOPLE_AS_CODES}, SCORES),
    "forest on names": Case("forest.json", {"data": Table(dict(reversed(PEOPLE.items())))}, SCORES),
    "fraction": refused("int64", np.array([1, 1.5]), "float64.*int64, which cannot hold 1.5"),
    "inexact integer": refused("float32", np.array([2**24 + 1]), "cannot hold 16777217"),
    "too large": refused("int64", np.array([2**63], np.uint64), "cannot hold 9223372036854775808"),
    "negative": refused("uint8", np.array([-1]), "uint8, which cannot hold -1"),
    "not a bool": refused("bool", np.array([2]), "bool, which cannot hold 2"),
    "rank": refused("model", ROWS[0], r'"x" has shape \[4\], but the model takes \[batch, 4\]'),
    "outside a range": refused("model", floats(3, 4), r"has shape \[3, 4\]", shapes=BATCHES),
    "bad range": refused("model", ROWS, "min is above max", shapes={"x": [(4, 2, 1), None]}),
    "unknown output": refused("model", ROWS, '"z"', outputs=("z",)),
    "unknown input": Case("model.onnx", {"größe": ROWS}, Refusal("Input", 'no input "größe".*"x"')),
    "missing input": Case("two.onnx", {"a": A}, Refusal("Input", 'input "b" is missing')),
    "missing column": Case(
        "forest.json", {"data": Table({"age": PEOPLE["age"]})}, Refusal("Input", '"city"')
    ),
    "new category": Case(
        "forest.json",
        {"data": Table(PEOPLE | {"city": np.array(["Zug", "Rome", "Oslo"], object)})},
        Refusal("Input", 'row 1 of column "city" has "Rome"'),
    ),
    "absent file": Case("absent.onnx", {}, Refusal("Model", "absent.onnx")),
    "not a model": Case("notes.txt", {}, Refusal("Model", "notes.txt")),
    "unsupported": Case("unsupported.onnx", {}, Refusal("Model", "(?s)Frobnicate.*Twiddle")),
    "absent device": Case("model.onnx", {}, Refusal("Device", "cuda"), device="cuda:99"),
    "unknown device": Case("model.onnx", {}, Refusal("Device", "abacus"), device="abacus"),
    "memory limit": Case("model.onnx", {"x": ROWS}, Refusal("Limit", "limit"), memory_limit=8),
    "endless loop": Case(
        "loop.onnx",
        {"x": A, "trips": np.array(FOR_EVER)},
        Refusal("Cancelled", "timeout of 0.05 seconds"),
        timeout=0.05,
    ),
}
