"""scikit-learn's fitted trees, against scikit-learn."""

import copy

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from sklearn import ensemble, linear_model, tree

import sprat
from forests import (
    CATEGORICAL,
    assert_close,
    assert_predicts,
    classes,
    hard_rows,
    named_frame,
    rows_for_trees,
    table,
)

X, SIGNAL = table(rows=600)
WHOLE = table(rows=600, missing=False)[0]
NAMES = np.array(["low", "mid", "top"])[classes(SIGNAL, 3)]
FEW = {"n_estimators": 12, "random_state": 0}


def expected_of(fitted, rows):
    if hasattr(fitted, "classes_"):
        return {"prediction": fitted.predict_proba(rows), "label": fitted.predict(rows)}
    return {"prediction": fitted.predict(rows)}


@pytest.mark.parametrize("x", [X, WHOLE], ids=["missing", "whole"])
@pytest.mark.parametrize(
    ("fitted", "y"),
    [
        (tree.DecisionTreeRegressor(random_state=0), SIGNAL),
        (tree.DecisionTreeClassifier(random_state=0), NAMES),
        (tree.ExtraTreeRegressor(max_depth=5, random_state=0), SIGNAL),
        (ensemble.RandomForestRegressor(**FEW), SIGNAL),
        (ensemble.RandomForestRegressor(max_depth=7, **FEW), np.stack([SIGNAL, X[:, 1]], 1)),
        (ensemble.RandomForestClassifier(**FEW), SIGNAL > 0),
        (ensemble.RandomForestClassifier(max_depth=4, class_weight="balanced", **FEW), NAMES),
        (ensemble.RandomForestClassifier(**FEW), np.zeros(len(X), int)),
        (ensemble.ExtraTreesRegressor(max_leaf_nodes=200, **FEW), SIGNAL),
        (ensemble.ExtraTreesClassifier(**FEW), NAMES),
    ],
    ids=lambda value: type(value).__name__,
)
def test_trees_and_forests(fitted, y, x):
    fitted.fit(x, y)
    trees = np.empty(len(getattr(fitted, "estimators_", [0])), object)
    trees[:] = getattr(fitted, "estimators_", [fitted])
    rows = rows_for_trees(trees, x)
    assert_predicts(fitted, rows, **expected_of(fitted, rows), leaves=fitted.apply(rows))


def test_one_tree_gives_its_training_targets_exactly():
    fitted = tree.DecisionTreeRegressor(random_state=0).fit(WHOLE, SIGNAL * 1e6)
    assert sprat.load(fitted).run(WHOLE)["prediction"].tolist() == fitted.predict(WHOLE).tolist()


@pytest.mark.parametrize("depth", [None, 4])
def test_rounding_breaks_a_forest_s_ties_as_in_scikit_learn(depth):
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 3, (60, 4)), rng.integers(0, 3, 60)
    fitted = ensemble.RandomForestClassifier(20, max_depth=depth, random_state=0).fit(x, y)
    # Each tree has a twin that swaps the first two classes, so only rounding parts them.
    twins = copy.deepcopy(fitted.estimators_[::-1])
    for twin in twins:
        twin.tree_.value[..., :2] = twin.tree_.value[..., 1::-1].copy()
    fitted.estimators_ += twins
    rows = rng.integers(0, 3, (300, 4)).astype(np.float32)
    assert {0, 1} <= set(fitted.predict(rows))
    assert_predicts(fitted, rows, **expected_of(fitted, rows))


def test_a_field_of_a_later_version_s_nodes_is_refused():
    fitted = ensemble.HistGradientBoostingRegressor(max_iter=1).fit(X, SIGNAL)
    (predictor,) = fitted._predictors[0]
    predictor.nodes = np.zeros(1, [*predictor.nodes.dtype.descr, ("is_oblique", "u1")])
    with pytest.raises(sprat.ModelError, match="nodes with is_oblique"):
        sprat.load(fitted)


def test_a_classifier_of_several_targets_gives_a_list():
    y = np.stack([classes(SIGNAL, 3) * 5, X[:, 1] > 0], 1)
    fitted = ensemble.RandomForestClassifier(**FEW).fit(X, y)
    results = sprat.load(fitted, outputs=["prediction", "label"]).run(X)
    for actual, expected in zip(results["prediction"], fitted.predict_proba(X), strict=True):
        assert_close(actual, expected)
    assert results["label"].tolist() == fitted.predict(X).tolist()


@pytest.mark.parametrize(
    ("fitted", "y"),
    [
        (ensemble.GradientBoostingRegressor(**FEW), SIGNAL),
        (ensemble.GradientBoostingRegressor(loss="quantile", init="zero", **FEW), SIGNAL),
        (ensemble.GradientBoostingClassifier(**FEW), SIGNAL > 1),
        (ensemble.GradientBoostingClassifier(loss="exponential", **FEW), SIGNAL > 1),
        (ensemble.GradientBoostingClassifier(**FEW), NAMES),
    ],
)
def test_gradient_boosting(fitted, y):
    rows = rows_for_trees(fitted.fit(WHOLE, y).estimators_, WHOLE, specials=())
    assert_predicts(fitted, rows, **expected_of(fitted, rows), leaves=fitted.apply(rows))


@pytest.mark.parametrize("categorical", [None, CATEGORICAL])
@pytest.mark.parametrize(
    ("kind", "options", "y"),
    [
        (ensemble.HistGradientBoostingRegressor, {}, SIGNAL),
        (ensemble.HistGradientBoostingRegressor, {"loss": "poisson"}, np.exp(SIGNAL / 4)),
        (ensemble.HistGradientBoostingClassifier, {}, SIGNAL > 1),
        (ensemble.HistGradientBoostingClassifier, {}, NAMES),
    ],
)
def test_histogram_boosting(kind, options, y, categorical):
    fitted = kind(max_iter=10, min_samples_leaf=5, categorical_features=categorical, **options)
    nodes = np.concatenate([p.nodes for stage in fitted.fit(X, y)._predictors for p in stage])
    shift = len(categorical or [])  # Categorical features come first in its trees.
    pairs = list(zip(nodes["feature_idx"] - shift, nodes["num_threshold"], strict=True))
    specials = (np.nan,) if categorical else (np.nan, np.inf, -np.inf)
    rows = hard_rows(X, pairs, specials=specials, categorical=CATEGORICAL)
    assert_predicts(fitted, rows, **expected_of(fitted, rows))


def test_histogram_boosting_on_a_frame_of_named_categories():
    frame, signal = named_frame()
    fitted = ensemble.HistGradientBoostingRegressor(max_iter=10).fit(frame, signal)
    rows = frame.assign(city=frame["city"].astype(str).replace("Oslo", "Bergen"))
    assert_predicts(fitted, rows[rows.columns[::-1]], prediction=fitted.predict(rows))


@pytest.mark.parametrize(
    "options", [{}, {"max_features": 0.5, "contamination": 0.1}, {"max_samples": 2}]
)
def test_isolation_forest(options):
    fitted = ensemble.IsolationForest(**FEW, **options).fit(X)
    rows = rows_for_trees(np.fromiter(fitted.estimators_, object), X)
    assert_predicts(fitted, rows, prediction=fitted.score_samples(rows), label=fitted.predict(rows))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (ensemble.RandomForestRegressor(), "has not been fitted"),
        (xgb.XGBRegressor(), "has not been fitted"),
        (lgb.LGBMRegressor(), "has not been fitted"),
        (linear_model.Ridge().fit(WHOLE[:, :3], SIGNAL), "Ridge is not one of .* skl2onnx"),
        (
            ensemble.GradientBoostingRegressor(init=linear_model.Ridge(), **FEW).fit(
                WHOLE[:, :3], SIGNAL
            ),
            r"init=Ridge\(\)",
        ),
    ],
)
def test_what_is_not_a_fitted_forest_is_refused(estimator, message):
    with pytest.raises(sprat.ModelError, match=message):
        sprat.load(estimator)
