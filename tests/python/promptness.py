"""For work so large that a quadratic algorithm, or a step that cannot be stopped, takes minutes."""

import os
from contextlib import contextmanager


@contextmanager
def promptly():
    """The bound is on the CPU's time outside the kernel, which a busy machine does not stretch."""
    start = os.times().user
    yield
    assert os.times().user - start < 5
