"""Turns a fitted object into the bytes of a file that the library reads.

The file is the one that the object's own library writes, with a note of what the object knows and
its file does not, such as its classes.
"""

import json
import math
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sprat._errors import ModelError
from sprat._fitted import NOTE, is_a, labels, unfitted
from sprat._sklearn import save_sklearn

# A wrapper takes the second class where the prediction passes a half. These are the margins there,
# for the objectives whose link is not the identity.
_HALFWAY = {
    **dict.fromkeys(["binary:logistic", "reg:logistic", "binary:hinge"], 0.0),
    **dict.fromkeys(["binary", "cross_entropy"], 0.0),
    **dict.fromkeys(["count:poisson", "reg:tweedie", "poisson", "tweedie"], math.log(0.5)),
    "cross_entropy_lambda": math.log(math.expm1(0.5)),
}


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
        return save_sklearn(estimator)
    return None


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
            note |= {"classes": [[0, 1]], "label_threshold": _HALFWAY.get(objective, 0.5)}
    key, value = (_ubjson_text(text) for text in (NOTE, json.dumps(note)))
    return b"".join([memoryview(booster.save_raw("ubj"))[:-1], key, b"S", value, b"}"])


def _ubjson_text(text: str) -> bytes:
    return b"L" + len(text).to_bytes(8, "big") + text.encode("ascii")


def _save_lightgbm(estimator: Any) -> bytes:
    booster = _booster(estimator, "booster_")
    text = booster.model_to_string()
    note: dict[str, Any] = {}
    if booster is not estimator and estimator.get_params().get("pred_early_stop"):
        raise ModelError('Sprat does not support LightGBM\'s "pred_early_stop"')
    if is_a(estimator, "LGBMClassifier"):
        note["classes"] = [labels(estimator.classes_)]
        note["both_probabilities"] = not callable(estimator.objective_)
        if objective := re.search(r"^objective=(\w+)", text, re.MULTILINE):
            note["label_threshold"] = _HALFWAY.get(objective[1], 0.5)
        if estimator.n_classes_ == 1:
            note["classes"][0] *= 2
    return f"{text}\n{NOTE}:{json.dumps(note)}\n".encode()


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
