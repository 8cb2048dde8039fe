"""Treelite's checkpoints, against Treelite."""

import lightgbm as lgb
import numpy as np
import pytest
import treelite
import xgboost as xgb
from sklearn import ensemble
from treelite import model_builder as tb

from forests import CATEGORICAL, assert_predicts, classes, hard_rows, rows_for_trees, table

X, SIGNAL = table(rows=600)
FEW = {"n_estimators": 12, "random_state": 0}


def assert_matches_treelite(model, rows):
    assert_predicts(
        model.serialize_bytes(),
        rows,
        prediction=treelite.gtil.predict(model, rows, nthread=1),
        margin=treelite.gtil.predict(model, rows, pred_margin=True, nthread=1),
        leaves=treelite.gtil.predict_leaf(model, rows, nthread=1),
    )


def test_treelite_checkpoints_of_each_library():
    forest = ensemble.RandomForestClassifier(**FEW).fit(
        X, np.stack([classes(SIGNAL, 3), SIGNAL > 0], 1)
    )
    boosted = xgb.XGBClassifier(n_estimators=5, n_jobs=1).fit(X, classes(SIGNAL, 3))
    light = lgb.LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1, min_data_per_group=2)
    light.fit(X, SIGNAL > 0, categorical_feature=CATEGORICAL)
    rows = rows_for_trees(np.fromiter(forest.estimators_, object), X, (np.nan, np.inf, -np.inf))
    for model in (
        treelite.sklearn.import_model(forest),
        treelite.sklearn.import_model(ensemble.IsolationForest(**FEW).fit(X)),
        treelite.frontend.from_xgboost(boosted.get_booster()),
        treelite.frontend.from_lightgbm(light.booster_),
    ):
        assert_matches_treelite(model, rows)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "postprocessor", ["signed_square", "hinge", "sigmoid", "exponential", "logarithm_one_plus_exp"]
)
def test_every_kind_of_treelite_test(postprocessor, dtype):
    tests = ["==", "<", "<=", ">", ">=", False, True]
    count = 2 * len(tests)
    builder = tb.ModelBuilder(
        threshold_type=dtype,
        leaf_output_type=dtype,
        metadata=tb.Metadata(8, "kRegressor", True, 2, [1, 1], (1, 1)),
        tree_annotation=tb.TreeAnnotation(
            count, [int(i % 3 == 0) for i in range(count)], [0] * count
        ),
        postprocessor=tb.PostProcessorFunc(postprocessor, sigmoid_alpha=0.5),
        base_scores=[0.25, -0.5],
    )
    for index, test in enumerate(tests * 2):
        builder.start_tree()
        builder.start_node(0)
        sides = {"default_left": index < len(tests), "left_child_key": 1, "right_child_key": 2}
        if isinstance(test, str):
            builder.numerical_test(3, 1.0, opname=test, **sides)
        else:
            builder.categorical_test(
                6, category_list=[0, 2], category_list_right_child=test, **sides
            )
        builder.end_node()
        for key in (1, 2):
            builder.start_node(key)
            builder.leaf((index + 1.0) * (-1) ** (key + index))
            builder.end_node()
        builder.end_tree()
    assert_matches_treelite(builder.commit(), hard_rows(X, [(3, 1.0)], categorical=CATEGORICAL))
