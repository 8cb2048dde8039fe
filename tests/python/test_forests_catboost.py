"""CatBoost's files and objects, against CatBoost."""

import catboost
import numpy as np
import pandas as pd
import pytest

import sprat
from forests import CATEGORICAL, NUMERIC, assert_predicts, classes, hard_rows, table

QUIET = {"verbose": False, "thread_count": 1, "allow_writing_files": False, "iterations": 15}
X, SIGNAL = table()
POSITIVE = np.exp(SIGNAL / 4)
PAIR = np.stack([SIGNAL, X[:, 1]], 1)
REGRESSIONS = {
    **dict.fromkeys(["RMSE", "MAE", "RMSEWithUncertainty", "MultiQuantile:alpha=0.1,0.8"], SIGNAL),
    **dict.fromkeys(["Poisson", "Tweedie:variance_power=1.5"], POSITIVE),
    "MultiRMSE": PAIR,
}
CLASSIFICATIONS = {
    "Logloss": np.array(["no", "yes"])[classes(SIGNAL, 2)],
    "CrossEntropy": POSITIVE / POSITIVE.max(),
    "MultiClass": np.array([7, 3, 5])[classes(SIGNAL, 3)],
    "MultiClassOneVsAll": np.array(["b", "c", "a"])[classes(SIGNAL, 3)],
    "MultiLogloss": (PAIR > 0).astype(int),
}


def rows_for(fitted):
    borders = [(feature, border) for feature, own in fitted.get_borders().items() for border in own]
    return hard_rows(X, borders)


def assert_matches(fitted, rows, folder, pool=None):
    """For the object and for both its files."""
    expected = {"margin": fitted.predict(rows, prediction_type="RawFormulaVal", thread_count=1)}
    if isinstance(fitted, catboost.CatBoostClassifier):
        label = fitted.predict(rows, thread_count=1)
        expected["prediction"] = fitted.predict_proba(rows, thread_count=1)
        expected["label"] = label[:, 0] if label.shape[1:] == (1,) else label
    else:
        expected["prediction"] = fitted.predict(rows, thread_count=1)
    assert_predicts(fitted, rows, **expected, leaves=fitted.calc_leaf_indexes(rows, thread_count=1))
    fitted.save_model(folder / "model.json", format="json", pool=pool)
    assert_predicts(folder / "model.json", rows, **expected)


@pytest.mark.parametrize("loss", [*REGRESSIONS, *CLASSIFICATIONS])
def test_loss(loss, tmp_path):
    kind = catboost.CatBoostRegressor if loss in REGRESSIONS else catboost.CatBoostClassifier
    fitted = kind(loss_function=loss, depth=4, **QUIET).fit(
        X, (REGRESSIONS | CLASSIFICATIONS)[loss]
    )
    assert_matches(fitted, rows_for(fitted), tmp_path)


@pytest.mark.parametrize(
    "options",
    [
        {"depth": 1, "nan_mode": "Max"},
        {"depth": 8},
        {"depth": 10, "border_count": 32, "nan_mode": "Max"},
        {"depth": 6, "border_count": 1024, "iterations": 40},
        {"grow_policy": "Depthwise", "nan_mode": "Max"},
        {"grow_policy": "Lossguide", "max_leaves": 40},
    ],
    ids=str,
)
def test_shapes_of_trees(options, tmp_path):
    fitted = catboost.CatBoostRegressor(**QUIET | options).fit(X, SIGNAL)
    fitted.set_scale_and_bias(0.7, 3.0)
    assert_matches(fitted, rows_for(fitted), tmp_path)


def with_names(x):
    """Categories as integers, and as names of every length that their hash tells apart."""
    frame = pd.DataFrame(x[:, NUMERIC])
    frame[6] = np.nan_to_num(x[:, 6]).astype(np.int64) * 2**60 + 1
    frame[7] = [("é" + str(code) * 99)[: int(code) // 2] for code in np.nan_to_num(x[:, 7])]
    return frame


@pytest.mark.parametrize(
    ("y", "options"),
    [
        (SIGNAL, {"one_hot_max_size": 100}),
        (SIGNAL > 0, {"one_hot_max_size": 4, "iterations": 40, "learning_rate": 0.5}),
        (classes(SIGNAL, 3), {"max_ctr_complexity": 3, "model_size_reg": 0}),
        (SIGNAL > 0, {"grow_policy": "Depthwise"}),
        (
            SIGNAL,
            {
                "simple_ctr": ["Buckets:TargetBorderCount=3", "BinarizedTargetMeanValue"],
                "combinations_ctr": ["Borders:TargetBorderCount=3", "Counter"],
                "max_ctr_complexity": 4,
                "model_size_reg": 0,
                "nan_mode": "Max",
                "iterations": 30,
            },
        ),
    ],
)
def test_categories(y, options, tmp_path):
    kind = catboost.CatBoostRegressor if y.dtype.kind == "f" else catboost.CatBoostClassifier
    pool = catboost.Pool(with_names(X), y, cat_features=CATEGORICAL)
    fitted = kind(**QUIET | options).fit(pool)
    rows = rows_for(fitted)
    rows[:, CATEGORICAL] = X[np.arange(len(rows)) % len(X)][:, CATEGORICAL]
    rows[::9, CATEGORICAL] += 1  # Categories that training did not see.
    assert_matches(fitted, with_names(rows), tmp_path, pool)

    objects = with_names(rows).astype(object).to_numpy()
    for given in (objects, objects.tolist()):
        assert sprat.load(fitted).run(given)["prediction"].tolist() == (
            sprat.load(fitted).run(with_names(rows))["prediction"].tolist()
        )


def test_a_category_must_be_a_text_or_a_whole_number():
    fitted = catboost.CatBoostRegressor(**QUIET).fit(
        with_names(X), SIGNAL, cat_features=CATEGORICAL
    )
    model = sprat.load(fitted)
    with pytest.raises(
        sprat.InputError, match=r"row 0 of column 6 has 0\.5, but a CatBoost category"
    ):
        model.run(np.full((1, 8), 0.5))


def test_classes_that_training_did_not_see(tmp_path):
    fitted = catboost.CatBoostClassifier(loss_function="MultiClass", classes_count=6, **QUIET)
    fitted.fit(X, np.array([4, 0, 2])[classes(SIGNAL, 3)])
    assert_matches(fitted, X, tmp_path)


def test_a_threshold_of_the_user_s_decides_the_label(tmp_path):
    fitted = catboost.CatBoostClassifier(**QUIET).fit(X, SIGNAL > 0)
    fitted.set_probability_threshold(0.55)
    assert_matches(fitted, X, tmp_path)


def test_a_sum_of_models_keeps_their_loss(tmp_path):
    parts = [catboost.CatBoostRegressor(loss_function="Poisson", **QUIET) for _ in range(2)]
    whole = catboost.sum_models([part.fit(X, POSITIVE) for part in parts], [0.5, 0.5])
    whole.save_model(tmp_path / "sum.cbm")
    assert_predicts(tmp_path / "sum.cbm", X, prediction=whole.predict(X, "Exponent"))


def test_the_plain_class_and_the_ranker_give_margins():
    plain = catboost.CatBoost(QUIET | {"loss_function": "Logloss"}).fit(X, SIGNAL > 0)
    assert_predicts(plain, X, prediction=plain.predict(X))
    ranker = catboost.CatBoostRanker(**QUIET).fit(
        X, classes(SIGNAL, 3), group_id=np.arange(400) // 20
    )
    assert_predicts(ranker, X, prediction=ranker.predict(X))


def test_text_features_are_refused_by_name():
    frame = pd.DataFrame({"size": X[:, 1], "review": np.where(SIGNAL > 0, "so good", "too bad")})
    fitted = catboost.CatBoostClassifier(**QUIET).fit(frame, SIGNAL > 0, text_features=["review"])
    with pytest.raises(sprat.ModelError, match='text feature "review"'):
        sprat.load(fitted)
