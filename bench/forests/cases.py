"""The models, each trained once on seeded data and then kept."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import catboost
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier

from bench.models import CACHE

MOST_ROWS = 100_000
_CATEGORIES = 40


class Case(NamedTuple):
    name: str
    library: str
    features: int
    options: dict[str, Any]
    classes: int = 0  # Zero for regression.
    missing: float = 0
    categorical: int = 0  # How many of the last features are.
    training_rows: int = 5_000

    @property
    def folder(self) -> Path:
        return CACHE / "forests" / self.name

    @property
    def file(self) -> Path:
        """As the library saves a model unless told otherwise."""
        suffix = {"xgboost": "ubj", "lightgbm": "txt", "catboost": "cbm", "sklearn": "pickle"}
        return self.folder / f"model.{suffix[self.library]}"

    @property
    def categorical_features(self) -> list[int]:
        return list(range(self.features - self.categorical, self.features))


def _xgboost(rounds: int, depth: int) -> dict[str, Any]:
    return {"rounds": rounds, "max_depth": depth, "eta": 0.05}


def _lightgbm(rounds: int, leaves: int) -> dict[str, Any]:
    return {"rounds": rounds, "num_leaves": leaves, "learning_rate": 0.03, "min_data_in_leaf": 5}


CASES = [
    Case("xgboost-small", "xgboost", 10, _xgboost(100, 4)),
    Case("xgboost-missing", "xgboost", 50, _xgboost(500, 6), classes=2, missing=0.1),
    Case("xgboost-classes", "xgboost", 30, _xgboost(60, 10), classes=7),
    Case("xgboost-wide", "xgboost", 500, _xgboost(200, 5) | {"colsample_bytree": 0.1}),
    Case("lightgbm-long", "lightgbm", 40, _lightgbm(2000, 15)),
    Case("lightgbm-categories", "lightgbm", 30, _lightgbm(200, 127), 2, missing=0.1, categorical=8),
    Case("sklearn-forest", "sklearn", 20, {"max_features": 3}, classes=2, training_rows=20_000),
    Case("sklearn-boosting", "sklearn", 30, {"max_iter": 300}, missing=0.1),
    Case("catboost", "catboost", 50, {"iterations": 1000}, classes=2),
    Case("catboost-categories", "catboost", 20, {"iterations": 300}, classes=2, categorical=6),
]


def _table(case: Case, rows: int, seed: int) -> tuple[Any, NDArray[Any]]:
    """Rows, and a target that depends on all their features and on pairs of them."""
    rng, truth = np.random.default_rng(seed), np.random.default_rng(0)
    x = rng.standard_normal((rows, case.features), np.float32)
    effects = np.sin(x * truth.uniform(0.5, 2, case.features).astype(np.float32))
    for feature in case.categorical_features:
        codes = rng.integers(0, _CATEGORIES, rows)
        x[:, feature], effects[:, feature] = codes, truth.normal(0, 0.7, _CATEGORIES)[codes]
    weights = truth.normal(size=(case.features, max(case.classes, 1))).astype(np.float32)
    scores = (effects + effects * np.roll(effects, 1, axis=1)) @ weights
    scores += rng.normal(0, 0.3 * scores.std(), scores.shape)
    if case.missing:
        x[rng.random(x.shape) < case.missing] = np.nan
    target = scores.argmax(axis=1) if case.classes else scores[:, 0]
    if case.library == "catboost" and case.categorical:
        return pd.DataFrame(x).astype(dict.fromkeys(case.categorical_features, int)), target
    return x, target


def rows_to_score(case: Case) -> Any:
    return _table(case, MOST_ROWS, seed=2)[0]


def _train_xgboost(case: Case, x: Any, y: NDArray[Any]) -> None:
    options = case.options.copy()
    if case.classes == 2:
        options["objective"] = "binary:logistic"
    elif case.classes:
        options |= {"objective": "multi:softprob", "num_class": case.classes}
    rounds = options.pop("rounds")
    xgboost.train(options, xgboost.DMatrix(x, y), rounds).save_model(case.file)


def _train_lightgbm(case: Case, x: Any, y: NDArray[Any]) -> None:
    options = case.options | {"objective": "binary" if case.classes else "l2", "verbose": -1}
    rounds = options.pop("rounds")
    rows = lightgbm.Dataset(x, y, categorical_feature=case.categorical_features)
    lightgbm.train(options, rows, rounds).save_model(case.file)


def _train_sklearn(case: Case, x: Any, y: NDArray[Any]) -> None:
    kind = RandomForestClassifier if case.classes else HistGradientBoostingRegressor
    case.file.write_bytes(pickle.dumps(kind(random_state=0, **case.options).fit(x, y)))


def _train_catboost(case: Case, x: Any, y: NDArray[Any]) -> None:
    model = catboost.CatBoostClassifier(verbose=False, allow_writing_files=False, **case.options)
    model.fit(x, y, cat_features=case.categorical_features).save_model(str(case.file))


def train(case: Case) -> None:
    if not case.file.exists():
        case.folder.mkdir(parents=True, exist_ok=True)
        trainers = {
            "xgboost": _train_xgboost,
            "lightgbm": _train_lightgbm,
            "sklearn": _train_sklearn,
            "catboost": _train_catboost,
        }
        trainers[case.library](case, *_table(case, case.training_rows, seed=1))


def load_in_library(case: Case) -> Any:
    loaders: dict[str, Callable[[Path], Any]] = {
        "xgboost": lambda path: xgboost.Booster(model_file=path),
        "lightgbm": lambda path: lightgbm.Booster(model_file=path),
        "catboost": lambda path: catboost.CatBoostClassifier().load_model(str(path)),
        "sklearn": lambda path: pickle.loads(path.read_bytes()),
    }
    return loaders[case.library](case.file)
