"""Seeded random nodes, against ONNX Runtime or NumPy."""

import numpy as np
import pytest
from hypothesis import settings
from onnx import helper

import random_layers
import random_tensor_nodes
from oracle import assert_agrees, oracle
from random_nodes import MAKERS, Dice
from single_node import Fixed, ints, run_both_ways, single_node


def einsum(d):
    sizes = {label: d.pick(1, 2, 3, 4, 4, 0) for label in "abcD"}
    batch = d.shape(0, 2)
    terms = ["".join(d.pick(*sizes) for _ in range(d.int(0, 3))) for _ in range(d.int(1, 3))]
    dtype = d.pick(np.float32, np.float32, np.int64)
    operands = [d.data(d.narrowed(batch) + [sizes[c] for c in term], dtype) for term in terms]
    used = sorted(set("".join(terms)))
    result = "".join(d.rng.permutation(used)[: d.int(0, len(used))])
    dots = "..." if batch else ""
    equation = ", ".join(dots + term for term in terms) + d.pick("", f"->{dots}{result}")
    expected = np.asarray(np.einsum(equation, *operands))
    given = operands[0], *(d.pick(x, Fixed(x)) for x in operands[1:])
    return single_node("Einsum", *given, equation=equation), expected


def dft(d):
    shape = d.shape(1, 3)
    axis, length = d.int(0, len(shape) - 1), d.pick(1, 2, 7, 16, 30, 400)
    shape[axis] = d.pick(length, length + 3, length // 2 + 1)
    inverse, onesided = d.int(0, 1), d.int(0, 1)
    x = d.data([*shape, 1 + inverse if onesided else d.int(1, 2)], np.float64)
    transform = [[np.fft.fft, np.fft.rfft], [np.fft.ifft, np.fft.irfft]][inverse][onesided]
    z = transform(x[..., 0] + 1j * x[..., 1] if x.shape[-1] == 2 else x[..., 0], length, axis)
    expected = np.stack([z.real, z.imag] if np.iscomplexobj(z) else [z], -1)
    attributes = {"inverse": inverse, "onesided": onesided}
    if d.int(0, 1):
        return single_node("DFT", x, ints(length), axis=axis, opset=17, **attributes), expected
    return single_node("DFT", x, ints(length), ints(axis), **attributes), expected


def det(d):
    x = d.data(d.shape(0, 2, smallest=0) + [d.int(0, 7)] * 2, np.float64)
    return single_node("Det", x), np.asarray(np.linalg.det(x))


def pad(d):
    x = d.data(d.shape(1)).astype(d.pick(np.float32, np.int8, np.complex128))
    pads = np.array([[d.pick(0, 0, 1, 70), d.pick(0, 0, 2)] for _ in x.shape[:2]])
    pads = d.rng.permutation(np.pad(pads, [(0, x.ndim - len(pads)), (0, 0)]))
    mode = d.pick("constant", "edge", "wrap")
    return single_node("Pad", x, ints(pads.T.ravel()), mode=mode), np.pad(x, pads, mode)


def check(make, expect):
    for seed in range(settings().max_examples):
        (model, inputs), expected = expect(make(Dice(seed)))
        try:
            for outputs in run_both_ways(model, inputs):
                assert_agrees(outputs, expected)
        except Exception as error:
            shapes = {name: array.shape for name, array in inputs.items()}
            error.add_note(f"seed {seed}: {helper.printable_node(model.graph.node[0])} on {shapes}")
            raise


@pytest.mark.parametrize("make", MAKERS + random_tensor_nodes.MAKERS + random_layers.MAKERS)
def test_random_nodes_agree_with_onnx_runtime(make):
    check(make, lambda case: (case, oracle(case[0])(case[1])))


@pytest.mark.parametrize("make", [einsum, dft, det, pad])
def test_random_nodes_agree_with_numpy(make):
    check(make, lambda made: (made[0], {"y0": made[1]}))
