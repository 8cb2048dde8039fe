"""Each device against the plain CPU path, on random nodes and on whole networks."""

import numpy as np
import pytest

import classifiers
import sprat
from bench.inputs import images, tokens
from bench.models import model_path
from detector import SIZE, detector
from devices import KINDS, assert_matches_plain, usable
from graphs import floats
from oracle import assert_agrees
from random_graphs import random_graph
from random_nodes import MAKERS, Dice

# Nearly every seed needs a kernel of its own, which takes PoCL most of a second.
SEEDS = [
    pytest.param(range(1), id="few"),
    pytest.param(range(1, 20), id="many", marks=pytest.mark.slow),
]


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("kind", KINDS)
def test_random_nodes(kind, make, seeds):
    for seed in seeds:
        try:
            assert_matches_plain(*make(Dice(seed)), usable(kind), on_cpu=None)
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 150))]
)
@pytest.mark.parametrize("kind", KINDS)
def test_random_graphs(kind, seed):
    source, feeds = random_graph(seed)
    plain = sprat.load(source, optimize=False)
    model = sprat.load(source, device=usable(kind), cache=False)
    for inputs in feeds * 2:
        try:
            expected = plain.run(inputs)
        except sprat.InputError:
            with pytest.raises(sprat.InputError):
                model.run(inputs)
        else:
            assert_agrees(model.run(inputs), expected)


@pytest.mark.parametrize(
    ("precision", "tolerance"), [("fp32", 1e-4), pytest.param("fp16", 2e-2, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("kind", KINDS)
def test_detector_runs_wholly_on_the_device(kind, precision, tolerance):
    inputs = {"image": floats(2, 3, SIZE, SIZE)}
    model = assert_matches_plain(
        detector(), inputs, usable(kind), precision=precision, tolerance=tolerance
    )
    detected = model.run(inputs)["scores"] > 0.7
    assert 0 < detected.mean() < 0.5
    assert not np.array_equal(*detected)


@pytest.mark.parametrize(
    ("make", "parameters"),
    [(classifiers.resnet18, 11_689_512), (classifiers.mobilenet_v2, 3_504_872)],
)
@pytest.mark.parametrize("kind", KINDS)
def test_classifier_runs_wholly_on_the_device(kind, make, parameters):
    device, source = usable(kind), make()
    statistics = {
        x
        for n in source.graph.node
        if n.op_type in ("BatchNormalization", "Clip")
        for x in n.input[-2:]
    }
    trained = [np.prod(w.dims) for w in source.graph.initializer if w.name not in statistics]
    assert sum(trained) == parameters  # As torchvision's have.
    inputs = {"image": floats(2, 3, classifiers.SIZE, classifiers.SIZE, seed=1)}
    logits = assert_matches_plain(source, inputs, device).run(inputs)["logits"]
    assert np.abs(logits[0] - logits[1]).max() > 0.05 * np.abs(logits).max()


@pytest.mark.parametrize(
    "name",
    [
        "minilm",
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("resnet18", "mobilenet_v2")),
    ],
)
@pytest.mark.parametrize("kind", KINDS)
def test_published_network_runs_wholly_on_the_device(kind, name):
    inputs = tokens(3, 70, padded=True) if name == "minilm" else images(2)
    assert_matches_plain(model_path(name), inputs, usable(kind))
