"""Models of one Loop."""

import numpy as np

from graphs import make_model, node

FOR_EVER = 2**63 - 1


def looping(nodes, *, before=(), start="x", steps=""):
    """x, trips -> y, where `nodes` make each "next" of the "h" before it.

    The first "h" is `start`, which the nodes `before` may make. A value named by `steps` is stacked
    as a further output.
    """
    inputs = {"i": (np.int64, []), "go": (bool, []), "h": None}
    body = make_model(nodes, inputs, f"go next {steps}").graph
    outputs = "y stacked" if steps else "y"
    loop = node("Loop", ["trips", "", start], outputs, body=body)
    return make_model(
        [*before, loop], {"x": (np.float32, None), "trips": (np.int64, [])}, outputs, opset=21
    )
