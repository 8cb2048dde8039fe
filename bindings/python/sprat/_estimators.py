"""Turns a fitted object into the bytes of a file that the library reads.

The file is the one that the object's own library writes, with a note of what the object knows and
its file does not, such as its classes.
"""

import json
import math
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sprat._errors import ModelError

NOTE = "sprat_estimator"


def save(estimator: Any) -> bytes | None:
    """None unless the object is of a library that trains forests."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(estimator).__mro__}
    if "xgboost" in libraries:
        return _save_xgboost(estimator)
    if "lightgbm" in libraries:
        return _save_lightgbm(estimator)
    if "catboost" in libraries:
        return _save_catboost(estimator)
    if "treelite" in libraries and hasattr(estimator, "serialize_bytes"):
        return bytes(estimator.serialize_bytes())
    if "sklearn" in libraries:
        from sprat._sklearn import save_sklearn

        return save_sklearn(estimator)
    return None


def is_a(estimator: Any, *names: str) -> bool:
    return any(kind.__name__ in names for kind in type(estimator).__mro__)


def unfitted(estimator: Any) -> ModelError:
    return ModelError(f"the {type(estimator).__name__} has not been fitted")


def labels(classes: Any) -> list[Any]:
    """Classes or categories as JSON can hold them."""
    items = [item.item() if hasattr(item, "item") else item for item in classes]
    return [item if isinstance(item, str | int | float) else str(item) for item in items]


def _booster(estimator: Any, attribute: str) -> Any:
    if is_a(estimator, "Booster"):
        return estimator
    if not hasattr(estimator, "__sklearn_is_fitted__"):
        raise ModelError(f"{type(estimator).__name__} is not a model")
    if not estimator.__sklearn_is_fitted__():
        raise unfitted(estimator)
    return getattr(estimator, attribute)


def _save_xgboost(estimator: Any) -> bytes:
    booster = _booster(estimator, "_Booster")
    note: dict[str, Any] = {"stops_early": booster is not estimator}
    missing = getattr(estimator, "missing", None)
    if missing is not None and not math.isnan(missing):
        note["missing"] = float(missing)
    if is_a(estimator, "XGBClassifier"):
        objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
        note["both_probabilities"] = True
        if objective == "multi:softmax":
            note["link"] = "softmax"
        elif objective != "multi:softprob":
            is_linked = objective in ("binary:logistic", "reg:logistic", "binary:hinge")
            note |= {"classes": [[0, 1]], "label_threshold": 0 if is_linked else 0.5}
    key, value = (_ubjson_text(text) for text in (NOTE, json.dumps(note)))
    return b"".join([memoryview(booster.save_raw("ubj"))[:-1], key, b"S", value, b"}"])


def _ubjson_text(text: str) -> bytes:
    return b"L" + len(text).to_bytes(8, "big") + text.encode("ascii")


def _save_lightgbm(estimator: Any) -> bytes:
    booster = _booster(estimator, "booster_")
    note: dict[str, Any] = {}
    if booster is not estimator and estimator.get_params().get("pred_early_stop"):
        raise ModelError('Sprat does not support LightGBM\'s "pred_early_stop"')
    if is_a(estimator, "LGBMClassifier"):
        note["classes"] = [labels(estimator.classes_)]
        note["both_probabilities"] = not callable(estimator.objective_)
        if estimator.n_classes_ == 1:
            note["classes"][0] *= 2
    return f"{booster.model_to_string()}\n{NOTE}:{json.dumps(note)}\n".encode()


def _save_catboost(estimator: Any) -> bytes:
    if not hasattr(estimator, "is_fitted"):
        raise ModelError(f"{type(estimator).__name__} is not a model")
    if not estimator.is_fitted():
        raise unfitted(estimator)
    if not is_a(estimator, "CatBoostClassifier", "CatBoostRegressor"):
        estimator = estimator.copy()
        estimator.get_metadata()[NOTE] = json.dumps({"link": "identity"})
    with TemporaryDirectory(prefix="sprat-") as folder:
        path = Path(folder, "model.cbm")
        estimator.save_model(str(path))
        return path.read_bytes()
