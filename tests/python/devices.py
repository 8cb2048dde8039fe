"""The harness that compares a device with the plain CPU path."""

import os

import numpy as np
import pytest

import sprat
from bench.agreement import TOLERANCE, disagreements

# `make gpu-check` names its device here.
CHOSEN = os.environ.get("SPRAT_TEST_DEVICE")
KINDS = [CHOSEN] if CHOSEN else ["opencl", "cuda"]

# Without this one the tests fail, and are not skipped. `make test` installs PoCL.
REQUIRED = KINDS[0]

# float16 has eleven bits, and a case rounds to it several times.
HALF_TOLERANCE = 5e-3


def usable(kind):
    """The kind of device, unless this machine has none; then the test is skipped."""
    if kind != REQUIRED:
        for device in sprat.devices(kind):
            if not device.available:
                pytest.skip(f"{kind}: {device.reason}")
    return kind


def assert_matches_plain(source, inputs, device, *, precision="fp32", on_cpu=(), tolerance=None):
    """Runs a model on the device as it is first bound, recorded, and replayed. Returns the model.

    `on_cpu` lists the operators that are expected to be left there; None allows any.
    """
    expected = sprat.load(source, optimize=False).run(inputs)
    model = sprat.load(source, device=device, precision=precision, cache=False)
    first = model.run(inputs)
    tolerance = tolerance or (HALF_TOLERANCE if precision == "fp16" else TOLERANCE)
    assert disagreements(first, expected, tolerance) == []
    for _ in range(2):
        for name, array in model.run(inputs).items():
            np.testing.assert_array_equal(array, first[name], err_msg=f"{name} changed in a rerun")
    if on_cpu is not None:
        left = sorted(entry.name.rpartition("(")[2].rstrip(")") for entry in model.placement)
        assert left == sorted(on_cpu), model.placement
    return model
