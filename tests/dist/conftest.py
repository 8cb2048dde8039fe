"""Each test is a user in an empty folder. `make test-dist` runs them, after `make dist`."""

import numpy as np
import pytest
import xgboost

import samples
from user import ROW, User


@pytest.fixture
def user(tmp_path):
    """The folder has model.onnx and forest.ubj, which both take a row of four numbers."""
    samples.save(samples.affine(), tmp_path)
    x = np.random.default_rng(0).uniform(0, 5, (200, 4))
    forest = xgboost.XGBRegressor(n_estimators=10, n_jobs=1).fit(x, x @ [1, -2, 3, 4])
    forest.save_model(tmp_path / "forest.ubj")
    expected = {"model.onnx": samples.AFFINE_OF_ROWS[0], "forest.ubj": forest.predict([ROW])}
    return User(tmp_path, expected)
