"""Forests of any number of trees: a few that a library has trained, over and over."""

import json
import re
import tempfile
from pathlib import Path

import numpy as np

FEATURES = 8
_TRAINED = 20
_ROWS = np.random.default_rng(0).standard_normal((2000, FEATURES))
_GOAL = np.sin(_ROWS).sum(axis=1)


def lightgbm_file(trees: int) -> bytes:
    import lightgbm

    settings = {"verbose": -1, "num_threads": 1}
    text = lightgbm.train(settings, lightgbm.Dataset(_ROWS, _GOAL), _TRAINED).model_to_string()
    start, end = text.index("Tree=0"), text.index("end of trees")
    header = re.sub("tree_sizes=.*\n", "", text[:start])
    return str(header + text[start:end] * (trees // _TRAINED) + text[end:]).encode()


def xgboost_file(trees: int) -> bytes:
    import xgboost

    booster = xgboost.train({"nthread": 1, "max_depth": 5}, xgboost.DMatrix(_ROWS, _GOAL), _TRAINED)
    file = json.loads(booster.save_raw("json"))
    model = file["learner"]["gradient_booster"]["model"]
    model["trees"] *= trees // _TRAINED
    model["tree_info"] *= trees // _TRAINED
    model["gbtree_model_param"]["num_trees"] = str(trees)
    return json.dumps(file).encode()


def catboost_file(trees: int) -> bytes:
    import catboost

    fitted = catboost.CatBoostRegressor(
        iterations=_TRAINED, thread_count=1, verbose=False, allow_writing_files=False
    ).fit(_ROWS, _GOAL)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.cbm"
        catboost.sum_models([fitted] * (trees // _TRAINED)).save_model(path)
        return path.read_bytes()


FORESTS = {"LightGBM": lightgbm_file, "XGBoost": xgboost_file, "CatBoost": catboost_file}
