"""Image classifiers, exported from PyTorch."""

import numpy as np
import onnx
import pytest

import sprat
from bench.features import TENSORS, cut_at
from bench.inputs import images
from bench.models import model_path
from oracle import assert_agrees, assert_same_bits, oracle

pytestmark = pytest.mark.slow

PRETRAINED = ["resnet18", "resnet50"]
NETWORKS = [*PRETRAINED, "mobilenet_v2", "efficientnet_b0"]

# ImageNet's classes: tabby, tiger and Egyptian cat; espresso.
STRIPED_CATS = {281, 282, 285}
ESPRESSO = 967


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("name", NETWORKS)
def test_agrees_with_onnx_runtime(name, optimize):
    model, expected = sprat.load(model_path(name), optimize=optimize), oracle(model_path(name))
    for batch in (1, 3, 8) if optimize else (2,):
        inputs = images(batch)
        result = model.run(inputs)
        assert_agrees(result, expected(inputs))

    # Agreement would mean little if the network ignored its input.
    logits = result["logits"]
    assert np.abs(logits[0] - logits[1]).max() > 0.05 * np.abs(logits).max()


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("name", PRETRAINED)
def test_recognises_photographs(name, optimize):
    logits = sprat.load(model_path(name), optimize=optimize).run(images(2))["logits"]
    cat, coffee = logits.argmax(axis=1)
    assert cat in STRIPED_CATS
    assert coffee == ESPRESSO


@pytest.mark.parametrize(("optimize", "batch"), [(True, 1), (True, 3), (False, 1)])
@pytest.mark.parametrize("name", NETWORKS)
def test_thread_count_changes_no_bit(name, optimize, batch):
    inputs = images(batch)
    first, *others = (
        sprat.load(model_path(name), threads=threads, optimize=optimize).run(inputs)
        for threads in (1, 2, 3, 7)
    )
    for other in others:
        assert_same_bits(other, first)


# Fusion removes the second.
@pytest.mark.parametrize("tensor", [TENSORS[1], "/layer3/layer3.0/conv3/Conv_output_0"])
def test_features_from_the_middle_match_a_graph_cut_there(tensor):
    inputs, cut = images(2), cut_at(onnx.load(model_path("resnet50")), tensor)
    model = sprat.load(model_path("resnet50"), outputs=[tensor])
    assert_agrees(model.run(inputs), oracle(cut)(inputs))
    ran = {name for step in model.profile(inputs).steps for name in step.nodes}
    assert ran == {node.name for node in cut.graph.node if node.op_type != "Identity"}


def test_takes_pytorch_tensors():
    import torch

    model = sprat.load(model_path("resnet18"))
    image = torch.from_numpy(images(1)["image"]).bfloat16()
    expected = model.run(image.float().numpy())
    assert_same_bits(model.run(image), expected)
    assert_same_bits(model.run(image.float().to(memory_format=torch.channels_last)), expected)
