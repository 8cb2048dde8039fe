"""XGBoost's files and objects, against XGBoost."""

import json

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb

import sprat
from forests import CATEGORICAL, FEATURES, assert_predicts, classes, hard_rows, table

TYPES = ["c" if feature in CATEGORICAL else "q" for feature in range(FEATURES)]
X, SIGNAL = table()
POSITIVE = np.exp(SIGNAL / 4)
OBJECTIVES = {
    "binary:hinge": SIGNAL > 0,
    "binary:logistic": SIGNAL > 1,
    "binary:logitraw": SIGNAL > 1,
    "count:poisson": POSITIVE,
    "multi:softmax": classes(SIGNAL, 3),
    "multi:softprob": classes(POSITIVE, 5) % 3,
    "rank:map": SIGNAL > 0,
    "rank:ndcg": classes(SIGNAL, 3),
    "rank:pairwise": classes(SIGNAL, 3),
    "reg:absoluteerror": SIGNAL,
    "reg:gamma": POSITIVE,
    "reg:logistic": POSITIVE / POSITIVE.max(),
    "reg:pseudohubererror": SIGNAL,
    "reg:quantileerror": SIGNAL,
    "reg:squarederror": SIGNAL,
    "reg:squaredlogerror": POSITIVE,
    "reg:tweedie": POSITIVE,
    "survival:aft": POSITIVE,
    "survival:cox": POSITIVE,
}


def matrix(x, y=None, types=TYPES):
    return xgb.DMatrix(x, y, feature_types=types, enable_categorical=True, nthread=1)


def train(parameters, x=X, y=SIGNAL, rounds=12, types=TYPES):
    rows = matrix(x, y, types)
    if parameters.get("objective") == "survival:aft":
        rows.set_info(label_lower_bound=y, label_upper_bound=y)
    return xgb.train({"nthread": 1, "max_depth": 4, **parameters}, rows, rounds)


def rows_for(booster, x=X, seed=0):
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    thresholds = [
        (feature, float(np.float32(value)))
        for tree in model.get("gbtree", model)["model"]["trees"]
        for feature, value in zip(tree["split_indices"], tree["split_conditions"], strict=True)
    ]
    return hard_rows(x, thresholds, seed, categorical=CATEGORICAL)


def assert_matches(booster, x=X, seed=0):
    rows = rows_for(booster, x, seed)
    for source in (booster.save_raw("json"), booster.save_raw("ubj")):
        assert_predicts(
            source,
            rows,
            prediction=booster.inplace_predict(rows),
            margin=booster.inplace_predict(rows, predict_type="margin"),
            # A DMatrix takes no infinity, and no threshold lies beyond these.
            leaves=booster.predict(
                matrix(np.clip(rows, -1e38, 1e38), types=booster.feature_types), pred_leaf=True
            ),
        )


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_objective(objective):
    extra = {"multi": {"num_class": 3}, "reg:quantile": {"quantile_alpha": [0.2, 0.9]}}
    parameters = {k: v for key in extra if objective.startswith(key) for k, v in extra[key].items()}
    assert_matches(train({"objective": objective, **parameters}, y=OBJECTIVES[objective]))


@pytest.mark.parametrize("seed", range(12))
def test_seeded_options(seed):
    rng = np.random.default_rng(seed)
    x, signal = table(seed, rows=int(rng.choice([200, 1500])), missing=seed % 4 > 0)
    method = str(rng.choice(["hist", "approx", "exact"]))
    parameters = {
        "tree_method": method,
        "max_depth": int(rng.choice([1, 3, 6, 14])),
        "min_child_weight": 0,
        "gamma": float(rng.choice([0, 0, 2])),  # Pruning leaves nodes that no row reaches.
        "max_bin": int(rng.choice([16, 256, 2000])),
        "max_cat_to_onehot": int(rng.choice([1, 5, 100])),
        "num_parallel_tree": int(rng.choice([1, 3])),
        "subsample": 0.8,
        "eta": 0.1,
        "seed": seed,
    }
    y = np.stack([signal, x[:, 1]], 1) if seed % 3 == 0 else signal
    assert_matches(train(parameters, x, y, types=None if method == "exact" else TYPES), x, seed)


@pytest.mark.parametrize("objective", ["reg:squarederror", "multi:softprob"])
def test_vector_leaves(objective):
    parameters = {"objective": objective, "multi_strategy": "multi_output_tree"}
    y = np.stack([SIGNAL, X[:, 1], X[:, 3]], 1)
    if objective == "multi:softprob":
        parameters, y = parameters | {"num_class": 11}, classes(SIGNAL, 11)
    assert_matches(train(parameters, y=y, types=None))


def test_dart_scales_each_tree():
    booster = train({"booster": "dart", "rate_drop": 0.4})
    assert_matches(booster)

    # From 3.3 on, the weights sit in a booster named gbtree.
    file = json.loads(booster.save_raw("json"))
    dart = file["learner"]["gradient_booster"]
    dart["gbtree"]["model"]["weight_drop"] = dart["weight_drop"]
    file["learner"]["gradient_booster"] = dart["gbtree"]
    assert_predicts(json.dumps(file).encode(), X, prediction=booster.inplace_predict(X))


def test_links_of_later_versions():
    """As the source of XGBoost 3.4 has them, which needs a later Python."""
    booster = train({"objective": "reg:quantileerror", "quantile_alpha": [0.4, 0.5], "eta": 1})
    margins, file = booster.inplace_predict(X), json.loads(booster.save_raw("json"))
    assert np.any(margins[:, 0] > margins[:, 1])
    file["version"] = [3, 4, 0]
    assert_predicts(json.dumps(file).encode(), X, prediction=np.sort(margins))

    file["learner"]["objective"]["name"] = "reg:expectileerror"
    low, high = json.loads(file["learner"]["learner_model_param"]["base_score"])
    rise = np.logaddexp(0, margins[:, 1] - high + np.log(np.expm1(high - low - 1e-6))) + 1e-6
    expected = np.stack([margins[:, 0], margins[:, 0] + rise], 1)
    assert_predicts(json.dumps(file).encode(), X, prediction=expected)


def test_names_that_xgboost_has_cut_wrongly():
    names = np.array(["北京", "上海", "广州", "深圳"])
    frame = pd.DataFrame({"city": pd.Categorical(names[X[:, 6].astype(int)])})
    fitted = xgb.XGBRegressor(n_estimators=3, enable_categorical=True, n_jobs=1).fit(frame, SIGNAL)
    assert_predicts(fitted, frame, prediction=fitted.predict(frame))
    with pytest.raises(sprat.InputError, match=r"XGBoost before 3\.4 has lost"):
        sprat.load(fitted).run(frame.astype(str))


def test_a_model_of_no_trees_gives_its_base_score():
    booster = train({"base_score": 3}, rounds=0)
    assert_predicts(booster, X, prediction=booster.inplace_predict(X))


def test_early_stopping_follows_what_saved_the_file(tmp_path):
    wrapper = xgb.XGBRegressor(n_estimators=50, learning_rate=1, early_stopping_rounds=3, n_jobs=1)
    wrapper.fit(X[:200], SIGNAL[:200], eval_set=[(X[200:], SIGNAL[200:])], verbose=False)
    stopped, whole = wrapper.predict(X), wrapper.get_booster().inplace_predict(X)
    assert not np.allclose(stopped, whole)

    wrapper.save_model(tmp_path / "wrapper.ubj")
    wrapper.get_booster().save_model(tmp_path / "booster.ubj")
    assert_predicts(wrapper, X, prediction=stopped)
    assert_predicts(tmp_path / "wrapper.ubj", X, prediction=stopped)
    assert_predicts(tmp_path / "booster.ubj", X, prediction=whole)
    assert_predicts(xgb.Booster(model_file=tmp_path / "wrapper.ubj"), X, prediction=whole)


@pytest.mark.parametrize(
    ("kind", "options", "y"),
    [
        (xgb.XGBClassifier, {}, SIGNAL > 0),
        (xgb.XGBClassifier, {"objective": "binary:logitraw"}, SIGNAL > 0),
        (xgb.XGBClassifier, {}, classes(SIGNAL, 4)),
        (xgb.XGBClassifier, {"objective": "multi:softmax"}, classes(SIGNAL, 4)),
        (xgb.XGBClassifier, {}, np.stack([SIGNAL > 0, X[:, 1] > 0], 1)),
        (xgb.XGBRFClassifier, {}, SIGNAL > 0),
    ],
)
def test_a_classifier_gives_its_probabilities_and_labels(kind, options, y):
    fitted = kind(n_estimators=6, n_jobs=1, **options).fit(X, y)
    assert_predicts(fitted, X, prediction=fitted.predict_proba(X), label=fitted.predict(X))


def test_a_wrapper_s_own_mark_for_missing_values():
    x = np.nan_to_num(X, nan=-999.1)
    fitted = xgb.XGBRegressor(n_estimators=8, missing=-999.1, n_jobs=1).fit(x, SIGNAL)
    rows = rows_for(fitted.get_booster(), x)
    assert_predicts(fitted, rows, prediction=fitted.predict(rows))


def test_nan_and_infinity_in_json():
    booster = train({}, types=None)
    file = json.loads(booster.save_raw("json"))
    for tree, value in zip(
        file["learner"]["gradient_booster"]["model"]["trees"],
        [np.nan, np.inf, -np.inf],
        strict=False,
    ):
        tree["split_conditions"][0] = value
    text = bytearray(json.dumps(file).encode())
    assert b"-Infinity" in text
    rows = rows_for(booster)
    assert_predicts(text, rows, prediction=xgb.Booster(model_file=text).inplace_predict(rows))


def test_a_linear_booster_is_refused_by_name():
    booster = xgb.train({"booster": "gblinear", "nthread": 1}, matrix(X[:, :4], SIGNAL, None), 2)
    assert sprat.inspect(booster).unsupported == ['the booster "gblinear", which has no trees']
    with pytest.raises(sprat.ModelError, match="gblinear"):
        sprat.load(booster)
