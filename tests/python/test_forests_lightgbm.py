"""LightGBM's files and objects, against LightGBM."""

import re

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest

import sprat
from forests import CATEGORICAL, assert_predicts, classes, hard_rows, table

QUIET = {"verbose": -1, "num_threads": 1, "min_data_in_leaf": 3, "min_data_per_group": 2}
X, SIGNAL = table()
POSITIVE = np.exp(SIGNAL / 4)
OBJECTIVES = {
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "quantile", "mape"], SIGNAL),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], POSITIVE),
    **dict.fromkeys(["cross_entropy", "cross_entropy_lambda"], POSITIVE / POSITIVE.max()),
    **dict.fromkeys(
        ["multiclass", "multiclassova", "lambdarank", "rank_xendcg"], classes(SIGNAL, 3)
    ),
    "binary": SIGNAL > 0,
}


def train(parameters, x=X, y=SIGNAL, rounds=12):
    rows = lgb.Dataset(
        x, y, categorical_feature=CATEGORICAL, group=[len(x)], params=QUIET | parameters
    )
    return lgb.train(QUIET | parameters, rows, rounds)


def rows_for(booster, x=X, seed=0):
    text = booster.model_to_string()
    features, values = (
        " ".join(re.findall(f"^{key}=(.*)", text, re.M)).split()
        for key in ("split_feature", "threshold")
    )
    thresholds = list(zip(map(int, features), map(float, values), strict=True))
    return hard_rows(x, thresholds, seed, categorical=CATEGORICAL)


def assert_matches(booster, x=X, seed=0):
    for dtype in (np.float64, np.float32):
        rows = rows_for(booster, x, seed).astype(dtype)
        assert_predicts(
            booster.model_to_string().encode(),
            rows,
            prediction=booster.predict(rows, num_threads=1),
            margin=booster.predict(rows, raw_score=True, num_threads=1),
            leaves=booster.predict(rows, pred_leaf=True, num_threads=1),
        )


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_objective(objective):
    parameters = {"objective": objective, "sigmoid": 0.7, "reg_sqrt": True}
    if objective.startswith("multi"):
        parameters["num_class"] = 3
    assert_matches(train(parameters, y=OBJECTIVES[objective]))


@pytest.mark.parametrize("seed", range(12))
def test_seeded_options(seed):
    rng = np.random.default_rng(seed)
    x, signal = table(seed, rows=int(rng.choice([200, 2000])), missing=seed % 4 > 0)
    parameters = {
        "objective": "binary" if seed % 2 else "regression",
        "boosting": ["gbdt", "dart", "rf"][seed % 3],
        "num_leaves": int(rng.choice([2, 31, 200, 400])),
        "max_bin": int(rng.choice([15, 255, 1500])),
        "min_data_in_bin": 1,
        "use_missing": bool(rng.random() < 0.8),
        "max_cat_to_onehot": int(rng.choice([2, 100])),
        "bagging_fraction": 0.8,
        "bagging_freq": 1,
        "seed": seed,
    }
    assert_matches(train(parameters, x, signal > 0 if seed % 2 else signal), x, seed)


def test_zero_as_missing_takes_the_default_side():
    assert_matches(train({"zero_as_missing": True}))


def test_linear_leaves_fall_back_on_their_plain_values():
    x = X.copy()
    x[:, 4] -= 1.7e9
    booster = train({"linear_tree": True, "min_data_in_leaf": 20}, x)
    assert re.search(r"^leaf_coeff=.*\d", booster.model_to_string(), re.M)
    assert_matches(booster, x)


def test_hundreds_of_categories():
    rng = np.random.default_rng(0)
    x, signal = table(rows=4000)
    x[:, 7] = rng.integers(0, 700, len(x))
    signal += 3 * rng.normal(size=700)[x[:, 7].astype(int)]
    parameters = {"max_cat_threshold": 300, "cat_smooth": 1, "min_data_in_bin": 1, "max_bin": 800}
    assert_matches(train(parameters, x, signal), x)


def test_a_category_that_is_both_a_number_and_text_is_refused():
    frame = pd.DataFrame({"kind": pd.Categorical([1, "1", "a"] * 20)})
    booster = lgb.train(QUIET, lgb.Dataset(frame, [0.0, 1.0, 2.0] * 20), 2)
    with pytest.raises(sprat.ModelError, match="category 1 both as a number and as text"):
        sprat.load(booster)


def test_trees_of_one_leaf():
    assert_matches(train({}, y=np.full(len(X), 2.5)))


def test_a_large_mean_costs_no_digits():
    booster = train({}, y=SIGNAL + 1e6)
    assert np.abs(sprat.load(booster).run(X)["prediction"] - booster.predict(X)).max() < 1e-5


def test_an_array_of_integers_is_rounded_to_float32_as_lightgbm_does():
    booster, rows = train({}), np.nan_to_num(X).astype(np.int64)
    assert not np.allclose(booster.predict(rows), booster.predict(rows.astype(np.float64)))
    assert_predicts(booster, rows, prediction=booster.predict(rows))


def test_early_stopping():
    fitted = lgb.LGBMRegressor(n_estimators=50, learning_rate=1, **QUIET)
    stop = lgb.early_stopping(3, verbose=False)
    fitted.fit(X[:200], SIGNAL[:200], eval_X=X[200:], eval_y=SIGNAL[200:], callbacks=[stop])
    assert fitted.best_iteration_ < 47
    assert_predicts(fitted, X, prediction=fitted.predict(X))


@pytest.mark.parametrize("names", [["no", "yes"], [False, True], [10, 20, 35], [1.0, 2.0, 3.0]])
def test_a_classifier_gives_its_probabilities_and_labels(names):
    fitted = lgb.LGBMClassifier(n_estimators=6, **QUIET)
    fitted.fit(X, np.array(names)[classes(SIGNAL, len(names))])
    assert_predicts(fitted, X, prediction=fitted.predict_proba(X), label=fitted.predict(X))
    assert_predicts(fitted.booster_, X, prediction=fitted.booster_.predict(X))


@pytest.mark.parametrize("objective", ["regression", "poisson", "cross_entropy_lambda"])
def test_a_classifier_s_label_follows_any_link(objective):
    fitted = lgb.LGBMClassifier(n_estimators=6, objective=objective, **QUIET).fit(X, SIGNAL > 0)
    assert_predicts(fitted, X, prediction=fitted.predict_proba(X), label=fitted.predict(X))


def test_an_objective_of_the_user_s_gives_margins():
    def squared(truth, guess):
        return guess - truth, np.ones_like(guess)

    fitted = lgb.LGBMRegressor(n_estimators=6, objective=squared, **QUIET).fit(X, SIGNAL)
    assert_predicts(fitted, X, prediction=fitted.predict(X))


def test_a_file_saved_on_windows():
    booster = train({})
    text = "\ufeff" + booster.model_to_string().replace("\n", "\r\n")
    assert_predicts(text.encode(), X, prediction=booster.predict(X))
