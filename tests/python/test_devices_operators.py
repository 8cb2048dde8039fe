"""Each device against the plain CPU path, operator by operator."""

import itertools

import numpy as np
import pytest

import sprat
from device_cases import OTHERS, PRODUCTS, conv
from devices import KINDS, assert_matches_plain, usable
from graphs import floats

CASES = PRODUCTS | OTHERS


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("kind", KINDS)
def test_operator_matches_the_plain_path(kind, name):
    case = CASES[name]
    assert_matches_plain(case.model(), case.inputs, usable(kind), on_cpu=case.on_cpu)


@pytest.mark.parametrize("name", PRODUCTS)
@pytest.mark.parametrize("kind", KINDS)
def test_product_in_float16_is_close_to_the_plain_path(kind, name):
    case = CASES[name]
    assert_matches_plain(case.model(), case.inputs, usable(kind), precision="fp16")


@pytest.mark.parametrize("name", [name for name in PRODUCTS if name.startswith("attention")])
@pytest.mark.parametrize("kind", KINDS)
def test_attention_cases_reach_the_attention_kernel(kind, name):
    case = CASES[name]
    model = assert_matches_plain(case.model(), case.inputs, usable(kind))
    assert "FusedAttention" in [step.operator for step in model.profile(case.inputs).steps]


# NVIDIA's libraries choose among many kernels by size, and do not promise that a Relu keeps a NaN.
@pytest.mark.parametrize("precision", ["fp32", "fp16"])
@pytest.mark.parametrize("kernel", [1, 3])
@pytest.mark.parametrize("channels", [3, 4, 8, 20, 64, 256, 1024])
def test_no_library_kernel_turns_nan_into_a_number(channels, kernel, precision):
    for residual in (False, True):
        x = floats(1, channels, 1, 1)
        pads = [kernel // 2] * 4
        case = conv(x, channels, (kernel, kernel), activation="Relu", residual=residual, pads=pads)
        case.inputs = {"x": (np.float32, ["batch", channels, "rows", "columns"])}
        model = sprat.load(case.model(), device=usable("cuda"), precision=precision, cache=False)
        for batch, side in itertools.product([1, 4, 32], [1, 7, 14, 2048 // max(channels, 36)]):
            y = model.run(np.full((batch, channels, side, side), np.nan, np.float32))["y"]
            assert np.isnan(y).all(), (batch, side, residual)
