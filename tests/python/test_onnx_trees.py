"""ONNX's three tree-ensemble operators, against ONNX Runtime and scikit-learn."""

from collections import defaultdict

import numpy as np
import pytest
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator
from skl2onnx import to_onnx
from sklearn import datasets, ensemble

import sprat
from graphs import make_model, node
from oracle import assert_agrees, assert_same_bits, oracle

MODES = ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"]
FEATURES = 5
VALUES = np.array([-np.inf, -2.5, -1, -0.0, 1e-45, 0.1, 1, 2, 3, 1e38, np.inf], np.float32)


def tree_model(op_type, dtype, outputs="y", version=3, **attributes):
    tree = node(op_type, "x", outputs, domain="ai.onnx.ml", **attributes)
    model = make_model([tree], {"x": (dtype, ["rows", FEATURES])}, outputs)
    model.opset_import.add(domain="ai.onnx.ml", version=version)
    return model


def rows_near(values, dtype, rng):
    with np.errstate(over="ignore"):
        values = values.astype(dtype)
        near = [values, np.nextafter(values, dtype(np.inf)), np.nextafter(values, dtype(-np.inf))]
    return rng.choice(np.concatenate([*near, [dtype(np.nan)] * 3]), (300, FEATURES))


def numbered_trees(rng, prefix, targets):
    """The lists of seeded trees, in which each leaf adds to some of `targets`."""
    lists = defaultdict(list)

    def add(tree, ids, depth):
        own, is_leaf = next(ids), depth == 0 or rng.random() < 0.15
        place = len(lists["nodes_treeids"])
        entry = {
            "treeids": tree,
            "nodeids": own,
            "modes": "LEAF" if is_leaf else f"BRANCH_{rng.choice(MODES, p=[0.2] * 4 + [0.1] * 2)}",
            "featureids": int(rng.integers(FEATURES)),
            "values": float(rng.choice(VALUES)),
            "missing_value_tracks_true": int(rng.integers(2)),
            "truenodeids": 0,
            "falsenodeids": 0,
        }
        for name, value in entry.items():
            lists[f"nodes_{name}"].append(value)
        if is_leaf:
            for target in targets(tree):
                weight = {"treeids": tree, "nodeids": own, "ids": target, "weights": rng.normal()}
                for name, value in weight.items():
                    lists[f"{prefix}_{name}"].append(value)
        else:
            for side in ("true", "false"):
                lists[f"nodes_{side}nodeids"][place] = add(tree, ids, depth - 1)
        return own

    for tree in range(40):
        add(tree, iter(range(10_000)), rng.choice([0, 3, 6, 11], p=[0.05, 0.45, 0.45, 0.05]))
    return lists


def assert_matches_peer(model, x, expected=None):
    expected = expected or oracle(model)({"x": x})
    assert_agrees(sprat.load(model, optimize=False).run(x), expected)
    tuned = sprat.load(model)
    batch = tuned.run(x)
    assert_agrees(batch, expected)
    for row in range(0, len(x), 29):
        assert_same_bits(tuned.run(x[row : row + 1]), {k: v[[row]] for k, v in batch.items()})


TARGETS = {"one each": lambda tree: [tree % 3], "several": lambda tree: [tree % 2, 2]}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("targets", TARGETS)
@pytest.mark.parametrize("function", ["SUM", "AVERAGE", "MIN", "MAX"])
def test_regressor(function, targets, dtype):
    rng = np.random.default_rng(len(function + targets))
    lists = numbered_trees(rng, "target", TARGETS[targets])
    options = {"n_targets": 3, "aggregate_function": function, "base_values": [1.0, 2.0, 3.0]}
    model = tree_model("TreeEnsembleRegressor", dtype, **lists, **options)
    assert_matches_peer(model, rows_near(VALUES, dtype, rng))


@pytest.mark.parametrize("transform", ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"])
def test_classifier(transform):
    rng = np.random.default_rng(len(transform))
    lists = numbered_trees(rng, "class", TARGETS["one each"])
    options = {"classlabels_int64s": [7, 3, 5], "post_transform": transform}
    model = tree_model("TreeEnsembleClassifier", np.float32, "label y", **lists, **options)
    assert_matches_peer(model, rows_near(VALUES, np.float32, rng))


@pytest.mark.parametrize("transform", ["NONE", "LOGISTIC"])
@pytest.mark.parametrize("base", [{}, {"base_values": [0.7]}])
def test_two_classes_that_share_a_margin(transform, base):
    rng = np.random.default_rng(1)
    lists = numbered_trees(rng, "class", lambda _: [0])
    options = {"classlabels_int64s": [4, 9], "post_transform": transform, **base}
    model = tree_model("TreeEnsembleClassifier", np.float32, "label y", **lists, **options)
    assert_matches_peer(model, rows_near(VALUES, np.float32, rng))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "kind", [ensemble.RandomForestClassifier, ensemble.GradientBoostingClassifier]
)
def test_converted_classifier_gives_what_scikit_learn_does(kind, classes):
    x, y = datasets.load_wine(return_X_y=True)
    x, names = x.astype(np.float32), np.array(["red", "rosé", "white"])[y % classes]
    fitted = kind(n_estimators=15, random_state=0).fit(x[::2], names[::2])
    label, scores = sprat.load(to_onnx(fitted, x, options={"zipmap": False})).run(x).values()
    assert label.tolist() == fitted.predict(x).tolist()
    np.testing.assert_allclose(scores, fitted.predict_proba(x), atol=1e-6)


def three_splits(**changes):
    """Tests for 1, 2 and 3 that share their true branch, as converters spell a set."""
    lists = {
        "nodes_treeids": [0] * 5,
        "nodes_nodeids": [0, 1, 2, 3, 4],
        "nodes_modes": ["BRANCH_EQ"] * 3 + ["BRANCH_LT"] + ["LEAF"],
        "nodes_featureids": [0, 0, 0, 1, 0],
        "nodes_values": [1.0, 2.0, 3.0, 0.5, 0.0],
        "nodes_truenodeids": [3, 3, 3, 5, 0],
        "nodes_falsenodeids": [1, 2, 4, 6, 0],
    }
    for name, values in lists.items():
        values += [5, 6] if name == "nodes_nodeids" else values[-1:] * 2
    weights = {"treeids": [0] * 3, "nodeids": [4, 5, 6], "ids": [0] * 3, "weights": [1.0, 2.0, 4.0]}
    lists |= {f"target_{name}": values for name, values in weights.items()}
    return tree_model("TreeEnsembleRegressor", np.float32, n_targets=1, **(lists | changes))


def test_a_chain_of_equalities_may_share_a_branch():
    x = rows_near(VALUES, np.float32, np.random.default_rng(0))
    assert_matches_peer(three_splits(), x)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"nodes_truenodeids": [3, 3, 3, 0, 0, 0, 0]}, "cycle"),
        ({"nodes_falsenodeids": [1, 2, 0, 6, 0, 0, 0]}, "cycle"),
        ({"nodes_truenodeids": [3, 3, 3, 9, 0, 0, 0]}, "tree 0 has no node 9"),
        ({"nodes_featureids": [0, 0, 0, -1, 0, 0, 0]}, "feature -1"),
        ({"nodes_values": [1.0]}, '"nodes_values" has 1 entries'),
        ({"target_ids": [0, 0, 1]}, "target 1"),
        ({"nodes_modes": ["BRANCH_ODD"] * 7}, "BRANCH_ODD"),
    ],
)
def test_damaged_trees_are_refused(changes, message):
    with pytest.raises(sprat.ModelError, match=message):
        sprat.load(three_splits(**changes))


def test_a_feature_that_the_rows_lack_is_refused():
    model = sprat.load(three_splits(nodes_featureids=[0, 0, 0, 7, 0, 0, 0]))
    with pytest.raises(sprat.InputError, match="8 or more features"):
        model.run(np.zeros((2, FEATURES), np.float32))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("function", range(4))
def test_tree_ensemble_with_sets(function, dtype):
    rng = np.random.default_rng(function)
    trees, splits = 20, 7
    count = trees * splits
    place = np.arange(count) % splits
    is_last = place >= splits // 2
    first_child = np.where(is_last, 2 * np.arange(count), np.arange(count) + place + 1)
    # The reference hands sets out depth first, which for these places is also the listed order.
    modes = np.where(np.isin(place, [0, 3, 6]), 6, rng.integers(0, 6, count)).astype(np.uint8)
    sets = [
        [*rng.choice([-2.5, -1, 1, 3], 2, replace=False), np.nan] for _ in range(sum(modes == 6))
    ]
    model = tree_model(
        "TreeEnsemble",
        dtype,
        version=5,
        n_targets=2,
        aggregate_function=function,
        tree_roots=range(0, count, splits),
        nodes_modes=numpy_helper.from_array(modes),
        nodes_featureids=rng.integers(0, FEATURES, count).tolist(),
        nodes_splits=numpy_helper.from_array(rng.choice(VALUES, count).astype(dtype)),
        nodes_missing_value_tracks_true=rng.integers(0, 2, count).tolist(),
        nodes_truenodeids=first_child.tolist(),
        nodes_falsenodeids=(first_child + 1).tolist(),
        nodes_trueleafs=is_last.astype(int).tolist(),
        nodes_falseleafs=is_last.astype(int).tolist(),
        membership_values=numpy_helper.from_array(np.ravel(sets).astype(dtype)),
        leaf_targetids=rng.integers(0, 2, 2 * count).tolist(),
        leaf_weights=numpy_helper.from_array(rng.normal(size=2 * count).astype(dtype)),
    )
    x = rows_near(VALUES, dtype, rng)
    # ONNX Runtime takes only sets of integers.
    assert_matches_peer(model, x, {"y": ReferenceEvaluator(model).run(None, {"x": x})[0]})
