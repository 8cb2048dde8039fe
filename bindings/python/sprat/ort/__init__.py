"""Stands in for `onnxruntime`: a program changes its import and nothing else.

>>> import sprat.ort as ort
>>> session = ort.InferenceSession("model.onnx")
>>> outputs = session.run(None, {"x": array})

For a package that imports `onnxruntime` itself, call `stand_in()` before importing that package.
"""

import sys

from sprat import UsageError
from sprat.ort import capi
from sprat.ort._binding import IOBinding
from sprat.ort._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from sprat.ort._providers import get_all_providers, get_available_providers, get_device
from sprat.ort._session import InferenceSession
from sprat.ort._values import ModelMetadata, NodeArg, OrtValue

# Programs compare this with the version that a feature came in, so it is the one followed here.
__version__ = "1.32.0"


def stand_in() -> None:
    """Makes every later `import onnxruntime` in this process give this module."""
    if sys.modules.setdefault("onnxruntime", sys.modules[__name__]) is not sys.modules[__name__]:
        raise UsageError("onnxruntime has been imported already; call stand_in() before that")


def set_default_logger_severity(severity: int) -> None:
    """Does nothing, since Sprat keeps no log."""


def set_default_logger_verbosity(verbosity: int) -> None:
    """Does nothing, since Sprat keeps no log."""


def disable_telemetry_events() -> None:
    """Does nothing, since Sprat reports nothing to anyone."""


def enable_telemetry_events() -> None:
    """Does nothing, since Sprat reports nothing to anyone."""


def preload_dlls(
    cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None
) -> None:
    """Does nothing, since Sprat finds the libraries that pip installed when it needs them."""


__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "capi",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "stand_in",
]
