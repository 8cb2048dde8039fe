import os

import pytest
from hypothesis import settings

import bench  # noqa: F401  (turns off the peers' usage reporting before any of them is imported)

pytest.register_assert_rewrite("devices", "oracle")

# Seeded, so that a failure in CI is the change's fault and can be repeated.
settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=50)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=1000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
