"""Builds models that have functions of their own."""

import numpy as np
from onnx import AttributeProto, helper

from graphs import make_model, node

X = {"x": np.float32([-1, 2])}


def function(name, inputs, outputs, nodes, opset=17, **options):
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("local", 1)]
    return helper.make_function(
        "local", name, inputs.split(), outputs.split(), nodes, opsets, **options
    )


def call(name, inputs, outputs, **attributes):
    return node(name, inputs, outputs, domain="local", **attributes)


def referring(step, name, reference, kind=AttributeProto.FLOAT):
    step.attribute.add(name=name, ref_attr_name=reference, type=kind)
    return step


def with_functions(nodes, functions, inputs=X):
    model = make_model(nodes, inputs, "y")
    model.functions.extend(functions)
    return model
