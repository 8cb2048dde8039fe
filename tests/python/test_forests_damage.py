"""A damaged forest's file gives an error that names the cause."""

import json
import pickle
import re
from contextlib import suppress

import catboost
import joblib
import lightgbm as lgb
import numpy as np
import pytest
import scipy.sparse
import treelite
import xgboost as xgb
from onnx import numpy_helper

import sprat
from forest_excesses import catboost_file, ensemble, xgboost_file
from forests import named_frame
from promptness import promptly

FRAME, SIGNAL = named_frame(rows=200)
SMALL = {"n_estimators": 3, "max_depth": 3}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    boosted = xgb.XGBRegressor(enable_categorical=True, n_jobs=1, **SMALL).fit(FRAME, SIGNAL)
    light = lgb.LGBMRegressor(verbose=-1, n_jobs=1, min_data_per_group=2, **SMALL).fit(
        FRAME, SIGNAL
    )
    folder = tmp_path_factory.mktemp("forests")
    pool = catboost.Pool(FRAME, SIGNAL, cat_features=["city", "shop"])
    cat = catboost.CatBoostRegressor(
        verbose=False, thread_count=1, allow_writing_files=False, **SMALL
    )
    for kind in ("cbm", "json"):
        cat.fit(pool).save_model(folder / kind, format=kind, pool=pool)
    return {
        "xgboost json": bytes(boosted.get_booster().save_raw("json")),
        "xgboost ubj": bytes(boosted.get_booster().save_raw("ubj")),
        "lightgbm": light.booster_.model_to_string().encode(),
        "catboost cbm": (folder / "cbm").read_bytes(),
        "catboost json": (folder / "json").read_bytes(),
        "treelite": treelite.frontend.from_lightgbm(light.booster_).serialize_bytes(),
    }


FORMATS = ["xgboost json", "xgboost ubj", "lightgbm", "catboost cbm", "catboost json", "treelite"]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_that_is_cut_short(files, kind):
    for share in (0.1, 0.3, 0.5, 0.7, 0.9, 0.999):
        with pytest.raises(sprat.ModelError, match="cut short"):
            sprat.load(files[kind][: int(len(files[kind]) * share)])


@pytest.mark.parametrize("kind", FORMATS)
def test_changed_bytes_give_a_result_or_an_error(files, kind):
    rng, refused = np.random.default_rng(0), 0
    rows = np.tile(np.arange(8.0), (130, 1))
    for _ in range(400):
        data = np.frombuffer(files[kind], np.uint8).copy()
        is_text = "json" in kind or kind == "lightgbm"
        pool = np.frombuffer(b"0123456789-" if is_text else b"\0\1\2\x7f\x80\xff", np.uint8)
        places = np.flatnonzero(np.isin(data, pool) | (not is_text))
        data[rng.choice(places, 3)] = rng.choice(pool, 3)
        refused += 1
        with suppress(sprat.ModelError, sprat.InputError, sprat.LimitError):
            model = sprat.load(data.tobytes(), outputs=["prediction", "leaves"], memory_limit=2**28)
            model.run(rows), model.run(rows[:1])
            refused -= 1
    assert 0 < refused < 400


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("left_children", 0, "tree 1: it reaches node 0 twice, so it has a cycle"),
        ("right_children", 99, "tree 1: it leads to node 99, but has"),
        ("split_indices", 8, "tree 1: it tests feature 8, but there are 8 features"),
        ("default_left", "yes", 'tree 1: "default_left" has "yes"'),
    ],
)
def test_a_damaged_xgboost_tree(files, field, value, message):
    file = json.loads(files["xgboost json"])
    file["learner"]["gradient_booster"]["model"]["trees"][1][field][0] = value
    with pytest.raises(sprat.ModelError, match=message):
        sprat.load(json.dumps(file).encode())


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        (rb"left_child=\S+", b"left_child=0", "tree 0: it reaches node 0 twice, so it has a cycle"),
        (rb"left_child=\S+", b"left_child=50", "tree 0: it leads to split 50"),
        (rb"left_child=\S+", b"left_child=-50", "tree 0: it leads to leaf 49"),
        (rb"split_feature=\S+", b"split_feature=-1", "tree 0: it tests feature -1"),
        (
            rb"leaf_value=\S+",
            b"leaf_value=",
            r'tree 0: "leaf_value" has \d+ entries, but must have',
        ),
        (rb"(?s)Tree=1.*?(?=Tree=2)", b"", '"tree_sizes" has 3 entries, but must have 2'),
    ],
)
def test_a_damaged_lightgbm_tree(files, pattern, replacement, message):
    with pytest.raises(sprat.ModelError, match=message):
        sprat.load(re.sub(pattern, replacement, files["lightgbm"], count=1))


@pytest.mark.parametrize(
    ("kind", "old", "new", "reason"),
    [
        ("xgboost json", b"reg:squarederror", b"reg:newer", 'the objective "reg:newer"'),
        ("xgboost json", b'"parents"', b'"leaf_slopes"', 'the unknown field "leaf_slopes"'),
        ("lightgbm", b"objective=regression", b"objective=newer", 'the objective "newer"'),
        ("lightgbm", b"shrinkage=", b"twist=", 'the unknown field "twist"'),
        ("treelite", b"identity", b"identitz", 'the postprocessor "identitz"'),
    ],
)
def test_an_unknown_setting_is_refused_by_name(files, kind, old, new, reason):
    data = files[kind].replace(old, new)
    assert sprat.inspect(data).unsupported == [reason]
    with pytest.raises(sprat.ModelError, match=reason):
        sprat.load(data)


def test_xgboost_s_split_type_says_which_splits_have_sets(files):
    file = json.loads(files["xgboost json"])
    trees = file["learner"]["gradient_booster"]["model"]["trees"]
    tree = next(tree for tree in trees if tree["categories_nodes"])
    tree["categories_nodes"][0] -= 1
    with pytest.raises(sprat.ModelError, match='tests categories, but "categories_nodes" lacks it'):
        sprat.load(json.dumps(file).encode())
    del tree["categories_nodes"]
    with pytest.raises(sprat.ModelError, match='lacks "categories_nodes"'):
        sprat.load(json.dumps(file).encode())


def test_nameless_features_cost_nothing():
    count = 2**31 - 1
    row = scipy.sparse.csr_array(([1.0], [count - 1], [0, 1]), shape=(1, count))
    for file, expected in ((catboost_file(count - 1), 2), (xgboost_file(features=count), 7)):
        assert sprat.inspect(file).forest["features"] == []
        assert sprat.load(file).run(row)["prediction"].tolist() == [expected]
        assert sprat.load(file).run(np.empty((0, count), object))["prediction"].size == 0


@promptly()
def test_categories_that_were_chosen_to_collide():
    """They share the first slot of HashIndex under the factor that it starts with."""
    keys = np.arange(1, 300_000, dtype=np.uint64) * np.uint64(pow(0x9E3779B97F4A7C15, -1, 2**64))
    values = (keys ^ keys >> np.uint64(32)).view(np.float64)
    values = values[np.isfinite(values)]
    attributes = {
        "membership_values": numpy_helper.from_array(np.append(values[::2], np.nan)),
        "nodes_falsenodeids": [1],
        "leaf_targetids": [0, 0],
        "leaf_weights": numpy_helper.from_array(np.float64([1, 0])),
    }
    model, inputs = ensemble(1, 1, values[:1000, None], mode=6, **attributes)
    assert sprat.load(model).run(inputs)["y0"].ravel().tolist() == [1, 0] * 500


def test_a_pickle_is_never_opened(tmp_path):
    fitted = xgb.XGBRegressor(n_jobs=1, **SMALL).fit(FRAME[["age"]], SIGNAL)
    (tmp_path / "plain").write_bytes(pickle.dumps(fitted))
    joblib.dump(fitted, tmp_path / "compressed", compress=3)
    for name in ("plain", "compressed"):
        with pytest.raises(sprat.ModelError, match=r"pickle.*pass a forest to sprat\.load"):
            sprat.load(tmp_path / name)
