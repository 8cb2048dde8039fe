import os

import pytest
from hypothesis import settings

import bench  # noqa: F401  (turns off the peers' usage reporting before any of them is imported)
from bench.bindings.programs import build_rust

pytest.register_assert_rewrite("devices", "oracle")

# Seeded, so that a failure in CI is the change's fault and can be repeated.
settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=50)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=1000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(scope="session")
def binding_files(tmp_path_factory):
    """The folder of models in which the tests of Ruby and Rust run."""
    import binding_models  # It imports XGBoost, which few tests need.

    return binding_models.save_all(tmp_path_factory.mktemp("bindings"))


@pytest.fixture(scope="session")
def rust_programs():
    return build_rust("dev")
