"""scikit-learn has no file format, so its trees are written as a Treelite checkpoint."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sprat._checkpoint import Tree, checkpoint
from sprat._errors import ModelError
from sprat._fitted import is_a, labels, unfitted

# The postprocessor and its factor, for each link of a loss.
_LINKS = {
    "IdentityLink": ("identity", 1),
    "LogLink": ("exponential", 1),
    "LogitLink": ("sigmoid", 1),
    "HalfLogitLink": ("sigmoid", 2),
    "MultinomialLogit": ("softmax", 1),
}


def save_sklearn(estimator: Any) -> bytes:
    for kind, fitted_part, save in (
        ("IsolationForest", "estimators_", _save_isolation_forest),
        ("BaseDecisionTree", "tree_", _save_forest),
        ("ForestClassifier", "estimators_", _save_forest),
        ("ForestRegressor", "estimators_", _save_forest),
        ("BaseGradientBoosting", "estimators_", _save_boosting),
        ("BaseHistGradientBoosting", "_predictors", _save_histogram_boosting),
    ):
        if is_a(estimator, kind):
            if not hasattr(estimator, fitted_part):
                raise unfitted(estimator)
            return save(estimator)
    raise ModelError(
        f"{type(estimator).__name__} is not one of scikit-learn's trees, forests or gradient "
        "boosters; convert it to ONNX with skl2onnx"
    )


def _note(estimator: Any, **facts: Any) -> dict[str, Any]:
    note = {"library": "sklearn", "absent": 0, "flat": True, "rounds": True}
    if hasattr(estimator, "feature_names_in_"):
        note["features"] = estimator.feature_names_in_.tolist()
    if hasattr(estimator, "classes_"):
        lists = estimator.classes_ if isinstance(estimator.classes_, list) else [estimator.classes_]
        note["classes"] = [labels(classes) for classes in lists]
    return note | facts


def _tree(fitted: Any, values: NDArray[Any] | None = None, output: int = 0) -> Tree:
    state = fitted.tree_.__getstate__()
    return Tree(state["nodes"], state["values"] if values is None else values, output=output)


def _shares(counts: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(counts / counts.sum(-1, keepdims=True))


def _save_forest(estimator: Any) -> bytes:
    fitted = getattr(estimator, "estimators_", [estimator])
    note = _note(estimator)
    counts = [len(classes) for classes in note.get("classes", [])]
    # Before 1.4, a classifier's leaves held counts and not shares.
    has_counts = counts and fitted[0].tree_.value[0].sum() > 1.5 * len(counts)
    trees = [_tree(tree, _shares(tree.tree_.value) if has_counts else None) for tree in fitted]
    return checkpoint(
        trees,
        features=estimator.n_features_in_,
        class_counts=counts or [1] * estimator.n_outputs_,
        note=note,
        averages=True,
    )


def _mean_path_length(samples: NDArray[Any]) -> NDArray[Any]:
    """Of a search that fails, in a binary tree of so many samples."""
    many = np.maximum(samples, 3.0)
    harmonic = 2 * (np.log(many - 1) + np.euler_gamma) - 2 * (many - 1) / many
    return np.asarray(np.where(samples > 2, harmonic, np.maximum(samples - 1.0, 0)))


def _save_isolation_forest(estimator: Any) -> bytes:
    usual = float(_mean_path_length(np.array(estimator.max_samples_)))
    trees = []
    for fitted, features in zip(estimator.estimators_, estimator.estimators_features_, strict=True):
        depths = fitted.tree_.compute_node_depths() - 1
        lengths = depths + _mean_path_length(fitted.tree_.n_node_samples)
        tree = _tree(fitted, lengths / usual if usual else np.ones_like(lengths))
        if len(features) != estimator.n_features_in_:
            tree = tree._replace(features=features.astype(np.int64))
        trees.append(tree)
    least_inlier = -math.log2(-estimator.offset_)
    return checkpoint(
        trees,
        features=estimator.n_features_in_,
        class_counts=[1],
        note=_note(
            estimator,
            link="negated_exp",
            classes=[[-1, 1]],
            label_threshold=math.nextafter(least_inlier, -math.inf),
        ),
        averages=True,
        postprocessor="exponential_standard_ratio",
    )


def _boosted(estimator: Any, trees: list[Tree], base: NDArray[Any], **facts: Any) -> bytes:
    link = type(estimator._loss.link).__name__
    if link not in _LINKS:
        raise ModelError(f"Sprat does not support a loss with the link {link}")
    return checkpoint(
        trees,
        features=estimator.n_features_in_,
        class_counts=[base.size],
        note=_note(estimator, both_probabilities=hasattr(estimator, "classes_"), **facts),
        postprocessor=_LINKS[link][0],
        sigmoid_alpha=_LINKS[link][1],
        base=base.ravel().tolist(),
    )


def _save_boosting(estimator: Any) -> bytes:
    start = estimator.init_
    is_constant = is_a(start, "DummyRegressor") or (
        is_a(start, "DummyClassifier") and start.strategy != "stratified"
    )
    if not is_constant and not isinstance(start, str):
        raise ModelError(f"Sprat does not support boosting from init={start!r}")
    trees = [
        _tree(fitted, fitted.tree_.value * estimator.learning_rate, output)
        for stage in estimator.estimators_
        for output, fitted in enumerate(stage)
    ]
    base = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_), np.float32))
    # A margin of exactly zero has the second class.
    return _boosted(estimator, trees, base, label_threshold=math.nextafter(0, -1))


def _save_histogram_boosting(estimator: Any) -> bytes:
    order = None
    categories: list[Any] = [None] * estimator.n_features_in_
    # The trees see the categorical features first, as codes.
    if getattr(estimator, "_preprocessor", None) is not None:
        order = np.argsort(~estimator.is_categorical_, kind="stable").astype(np.int64)
        encoder = estimator._preprocessor.named_transformers_["encoder"]
        for feature, known in zip(order, encoder.categories_, strict=False):
            categories[feature] = labels(
                item for item in known if item == item and item is not None
            )
    elif estimator.is_categorical_ is not None:
        raise ModelError("Sprat supports categorical features from scikit-learn 1.4 on")
    trees = [
        Tree(predictor.nodes, None, order, predictor.raw_left_cat_bitsets, output)
        for stage in estimator._predictors
        for output, predictor in enumerate(stage)
    ]
    base = np.asarray(estimator._baseline_prediction)
    return _boosted(estimator, trees, base, rounds=False, categories=categories)
